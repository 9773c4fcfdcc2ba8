"""teach: shows the live answer, and takes lessons from the keyboard or from a pipe."""

import math
import time
from typing import Any, NamedTuple

from rclpy.clock import Clock, ClockType
from std_srvs.srv import Trigger

from oisvm_place import msg, srv
from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY, is_healthy
from oisvm_place.nodes.common import commands
from oisvm_place.nodes.common.base import BaseNode, latched
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.settings import ConsoleSettings
from oisvm_place.nodes.common.terminal import Terminal
from oisvm_place.sensors.messages import stamp_of

DISCOVERY_SECONDS = 10.0


class Moment(NamedTuple):
    """What the robot was saying, and the finding that it had last passed."""

    answer: Any
    finding: int


class Console(BaseNode[ConsoleSettings]):
    """Does one line after another. From a pipe, it exits with 1 if any was refused."""

    def __init__(self, stop: Stop) -> None:
        super().__init__('teach', stop)
        self.declare(ConsoleSettings().changed(self.given))
        subject = self.settings.subject
        self._commands = commands.commands_for(subject)
        self._calls: dict[str, Any] = {
            name: self.create_client(getattr(srv, each.kind, Trigger), f'{subject}/{each.service}')
            for name, each in self._commands.items()
            if each.service
        }
        self._discovered_at = time.monotonic() + DISCOVERY_SECONDS
        self._answer: Any = None
        self._answered_at = -math.inf
        self._findings: dict[int, float] = {}  # When each was last passed.
        self._labels: list[str] = []
        self._listing: Any = None
        self._mending: dict[str, Any] | None = None  # The request that ! sends to relabel.
        self._question = ''
        if subject == 'place':
            self._answers = self.create_subscription(msg.Room, 'place/room', self._on_answer, 1)
            self.create_subscription(msg.Room, 'place/label_request', self._on_request, 1)
        else:
            self._answers = self.create_subscription(
                msg.PipeState, 'pipe/state', self._on_answer, 1
            )
            self.create_subscription(msg.Finding, 'pipe/findings', self._on_finding, latched())
        self._terminal = Terminal(
            self._moment, lambda text: commands.completions(text, self._commands, self._labels)
        )
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(0.03, self._show_status, clock=steady)
        if self._terminal.interactive:
            self._terminal.say(commands.help_text(self._commands))
            self.create_timer(1.0, self._list_labels, clock=steady)
        self.cleanup.enter_context(self._terminal)

    def run(self) -> None:
        while typed := self._next_line():
            try:
                if typed[0] and not self._execute(*typed):
                    return
            except InputError as error:
                self._terminal.say(f'Refused: {error}')
                self._stop.exit_code = int(not self._terminal.interactive)

    def _next_line(self) -> tuple[str, Moment | None] | None:
        self.spin_until(lambda: not self._terminal.lines.empty())
        return self._terminal.lines.get()

    def _on_answer(self, answer: Any) -> None:
        self._answer, self._answered_at = answer, time.monotonic()
        self.health.count(0)

    def _on_request(self, room: msg.Room) -> None:
        if not room.tour:
            self._terminal.say('The robot does not know this place. Type its name.')

    def _on_finding(self, finding: msg.Finding) -> None:
        if finding.label == HEALTHY:
            self._findings.pop(finding.id, None)
        else:
            self._findings[finding.id] = stamp_of(finding)
            where = f'{finding.start:.2f} {finding.unit}'
            self._terminal.say(f'Finding {finding.id}: {finding.label} at {where}.')

    def _present(self) -> Any:
        fresh = time.monotonic() - self._answered_at < self.settings.silence_seconds
        return self._answer if fresh else None

    def _moment(self) -> Moment:
        """The terminal's thread calls this."""
        now = stamp_of(self._answer) if self._answer else math.inf
        passed = [(stamp, n) for n, stamp in self._findings.copy().items() if stamp <= now]
        return Moment(self._present(), max(passed, default=(0, -1))[1])

    def _show_status(self) -> None:
        status = f'nothing on {self._answers.topic_name}'
        if answer := self._present():
            status = f'{answer.label} {answer.confidence:.0%}' if answer.label else 'unknown'
            status += f', touring {answer.tour}' if answer.tour else ''
        self._terminal.prompt(self._question or f'[{status:^30}] > ')

    def _list_labels(self) -> None:
        """Keep them for completion, also as others teach."""
        client = self._calls['labels']
        if self._listing and self._listing.done():
            self._labels = list(self._listing.result().labels)
        elif self._listing:
            client.remove_pending_request(self._listing)
        self._listing = client.call_async(srv.ListLabels.Request())

    def _execute(self, line: str, moment: Moment | None) -> bool:
        """Do what `line` says, and tell whether to go on."""
        if line != '!':
            name, fields = commands.parse(line, self._commands)
        elif self._mending:
            name, fields = 'relabel', self._mending
        else:
            raise InputError('The last correction contradicted no lesson, so ! has none to mend.')
        if line != '!' and 'label' in fields and (meant := self._confirmed(line)) != line:
            return not meant or self._execute(meant, moment)
        if name == 'help':
            self._terminal.say(commands.help_text(self._commands))
        elif name != 'quit':
            if name == 'correct':
                fields |= self._target(fields['label'], moment)
            self._show(name, self._call(name, **fields))
        return name != 'quit'

    def _confirmed(self, line: str) -> str:
        """Return the line to do, after asking about one that looks mistyped."""
        self._labels = list(self._call('labels').labels)
        if not (meant := commands.likely_meant(line, self._commands, self._labels)):
            return line
        if not self._terminal.interactive:
            raise InputError(f'Did you mean {meant}? To teach a new name, use /correct NAME.')
        self._terminal.say(f'Did you mean {meant}?')
        self._question = 'y: yes, n: no, it is a new name, Enter: cancel > '
        reply, self._question = self._next_line(), ''
        if reply is None:
            self._terminal.lines.put(None)
        word = reply[0].lower() if reply else ''
        if not (line := {'y': meant, 'yes': meant, 'n': line, 'no': line}.get(word, '')):
            self._terminal.say('Nothing was done.')
        return line

    def _target(self, label: str, moment: Moment | None) -> dict[str, Any]:
        """Return the fields that say what a correction is about. A piped line is about now."""
        if not moment:
            return {}
        answer, finding = moment
        if self.settings.subject == 'pipe' and not is_healthy(label):
            # A defect that is still under the sensor has not been published yet.
            return {'finding': finding if not answer or answer.label == HEALTHY else -1}
        if not answer:
            raise InputError('Nothing was arriving when you began to type, so nothing is taught.')
        return {'end': stamp_of(answer)}

    def _call(self, name: str, **fields: Any) -> Any:
        client = self._calls[name]
        if self.spin_until(client.service_is_ready, self._discovered_at - time.monotonic()):
            future = client.call_async(client.srv_type.Request(**fields))
            self.spin_until(lambda: future.done() or not client.service_is_ready())
            if future.done():
                return future.result()
        raise InputError(f'No node offers {self.resolve_service_name(client.srv_name)}.')

    def _show(self, name: str, reply: Any) -> None:
        if name == 'labels':
            lines = [f'{count:6} {label}' for label, count in zip(reply.labels, reply.samples)]
        elif name == 'lessons':
            lines = ['lesson samples disagreement label'] * bool(reply.lessons) + [
                f'{x.id:6} {x.samples:7} {x.disagreement:12.1%} {x.label}'
                + f' (contradicts lesson {x.conflict})' * (x.conflict >= 0)
                for x in reply.lessons
            ]
        elif not reply.success:
            raise InputError(reply.message)
        else:
            lines, self._mending = [reply.message], None
            if name == 'correct' and (lesson := reply.lesson).conflict >= 0:
                self._mending = {'id': lesson.conflict, 'label': lesson.label}
                lines.append(f'Press ! to make all of lesson {lesson.conflict} {lesson.label}.')
        self._terminal.say('\n'.join(lines) or 'Nothing has been taught.')
