"""teach: shows the live answer, and takes lessons from the keyboard."""

import math
import time
from typing import Any

from rclpy.clock import Clock, ClockType
from std_srvs.srv import Trigger

from oisvm_place import msg, srv
from oisvm_place.labels import HEALTHY, is_healthy
from oisvm_place.nodes.common.base import BaseNode, latched
from oisvm_place.nodes.common.process import Stop, Stopped
from oisvm_place.nodes.common.settings import SubjectSettings
from oisvm_place.nodes.common.terminal import Terminal
from oisvm_place.sensors.messages import stamp_of

HELP = """\
NAME          Teach NAME for the moment of your first keystroke.
/tour NAME    Everything seen is NAME, until the next /tour or /stop.
/stop         End the tour.
/undo         Take back the latest lesson.
/labels       List what has been taught.
/quit         Leave. Esc clears the line."""
SERVICES = {
    'correct': srv.Correct,
    'start_tour': srv.Label,
    'stop_tour': Trigger,
    'undo': srv.Undo,
    'labels': srv.ListLabels,
}
COMMANDS = {'/stop': 'stop_tour', '/undo': 'undo', '/labels': 'labels'}
STALE_SECONDS = 2.0


class Console(BaseNode[SubjectSettings]):
    def __init__(self, stop: Stop) -> None:
        super().__init__('teach', stop)
        self.declare(SubjectSettings().changed(self.given))
        subject = self.settings.subject
        self._terminal = self.cleanup.enter_context(Terminal())
        self._calls: dict[str, Any] = {
            name: self.create_client(kind, f'{subject}/{name}') for name, kind in SERVICES.items()
        }
        self._answer: Any = None
        self._answered_at = -math.inf
        self._findings: dict[int, float] = {}  # When each was last passed.
        self._line = ''
        self._moment: tuple[Any, int] = (None, -1)  # The answer and the finding at the first key.
        if subject == 'place':
            self._answers = self.create_subscription(msg.Room, 'place/room', self._on_answer, 1)
            self.create_subscription(msg.Room, 'place/label_request', self._on_request, 1)
        else:
            self._answers = self.create_subscription(
                msg.PipeState, 'pipe/state', self._on_answer, 1
            )
            self.create_subscription(msg.Finding, 'pipe/findings', self._on_finding, latched())
        self.create_timer(0.03, self._on_keys, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._terminal.say(HELP)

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
        return self._answer if time.monotonic() - self._answered_at < STALE_SECONDS else None

    def _latest_finding(self) -> int:
        now = stamp_of(self._answer) if self._answer else math.inf
        passed = [(stamp, number) for number, stamp in self._findings.items() if stamp <= now]
        return max(passed, default=(0, -1))[1]

    def _on_keys(self) -> None:
        for key in self._terminal.typed():
            self._press(key)
        self._terminal.prompt(f'[{self._status():^30}] > {self._line}')

    def _status(self) -> str:
        if not (answer := self._present()):
            return f'nothing on {self._answers.topic_name}'
        said = f'{answer.label} {answer.confidence:.0%}' if answer.label else 'unknown'
        return f'{said}, touring {answer.tour}' if answer.tour else said

    def _press(self, key: str) -> None:
        if key in '\r\n':
            line, self._line = self._line.strip(), ''
            if line:
                self._terminal.say(f'> {line}')
                self._execute(line)
        elif key in '\x7f\b':
            self._line = self._line[:-1]
        elif key in '\x1b\x15':  # Esc, Ctrl-U.
            self._line = ''
        elif key == '\x04':  # Ctrl-D.
            raise Stopped
        elif key.isprintable():
            if not self._line:
                self._moment = self._present(), self._latest_finding()
            self._line += key

    def _execute(self, line: str) -> None:
        command, _, label = line.partition(' ')
        if not line.startswith('/'):
            self._correct(line)
        elif command == '/tour':
            self._call('start_tour', label=label)
        elif line in COMMANDS:
            self._call(COMMANDS[line])
        elif line == '/quit':
            raise Stopped
        else:
            self._terminal.say(HELP)

    def _correct(self, label: str) -> None:
        answer, finding = self._moment
        if self.settings.subject == 'pipe' and not is_healthy(label):
            # A defect that is still under the sensor has not been published yet.
            passed = not answer or answer.label == HEALTHY
            self._call('correct', label=label, finding=finding if passed else -1)
        elif answer:
            self._call('correct', label=label, end=stamp_of(answer))
        else:
            self._terminal.say('Nothing was arriving when you began to type, so nothing is taught.')

    def _call(self, name: str, **fields: Any) -> None:
        client = self._calls[name]
        if client.service_is_ready():
            client.call_async(client.srv_type.Request(**fields)).add_done_callback(self._on_reply)
        else:
            self._terminal.say(f'No node offers {self.resolve_service_name(client.srv_name)}.')

    def _on_reply(self, future: Any) -> None:
        reply = future.result()
        if isinstance(reply, srv.ListLabels.Response):
            lines = [f'{count:6} {label}' for label, count in zip(reply.labels, reply.samples)]
            self._terminal.say('\n'.join(lines) or 'Nothing has been taught.')
        else:
            self._terminal.say(reply.message if reply.success else f'Refused: {reply.message}')
