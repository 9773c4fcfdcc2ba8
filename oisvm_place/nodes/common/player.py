"""player: publishes recordings, teaches their labels through the service, scores the answers."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from std_srvs.srv import Trigger

from oisvm_place import srv
from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Confusion
from oisvm_place.labels import label_key
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.settings import PlayerParameters
from oisvm_place.nodes.pipes.playback import LidarPlayback
from oisvm_place.nodes.rooms.playback import CameraPlayback
from oisvm_place.recordings.recording import Recording, open_recording
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.sensors.messages import stamp_of

LESSON_SECONDS = 20.0  # Well inside the learner's buffer.
ANSWER_TIMEOUT = 5.0  # Seconds. A message that the node skips gets no answer.
THINNED_ANSWER_TIMEOUT = 0.5
LONGEST_PAUSE_SECONDS = 3.0
DISCOVERY_SECONDS = 1.0
ROUNDING_SECONDS = 1e-6


@dataclass
class Stretch:
    """Consecutive items with one label."""

    label: str
    start: float
    end: float


class Player(BaseNode[PlayerParameters]):
    def __init__(self, stop: Stop) -> None:
        super().__init__('player', stop)
        self.declare(PlayerParameters().changed(self.given))
        if not (self.settings.teach or self.settings.bag):
            raise InputError('There is nothing to play. Give bag:=RECORDING or teach:=RECORDING.')
        subject = self.settings.subject
        self._playback = CameraPlayback(self) if subject == 'place' else LidarPlayback(self)
        self._to_teach, self._to_play = map(self._open, (self.settings.teach, self.settings.bag))
        kind, topic = self._playback.answers
        self._answers = self.create_subscription(kind, topic, self._on_answer, 100)
        self._correct = self.create_client(srv.Correct, f'{subject}/correct')
        self._sent: deque[tuple[float, str | None]] = deque(maxlen=1000)  # Not answered yet.
        self._lessons: list[Any] = []
        self._confusions: tuple[Confusion, ...] = ()  # Of the top and the published labels.
        self._said: str | None = None
        self._first_stamp = 0.0

    def _open(self, path: str) -> Recording | None:
        if not path:
            return None
        recording = open_recording(path, self.settings.topic or None)
        if next(self._playback.items(recording), None) is None:
            raise InputError(f'{path} has no {self._playback.noun}.')
        return recording

    def run(self) -> None:
        self._wait_for_the_nodes()
        if self._to_teach:
            self._teach(self._to_teach)
            if self._to_play and self._playback.restart_service:
                self._restart(self._playback.restart_service)
        while self._to_play:
            self._score(self._to_play)
            if not self.settings.loop:
                break

    def _wait_for_the_nodes(self) -> None:
        def ready() -> bool:
            # A node subscribes only once it has found the publisher.
            connected = all(map(self.count_subscribers, self._playback.inner_topics))
            heard = connected and self._playback.sensor.get_subscription_count()
            answering = self._answers.get_publisher_count() and self._correct.service_is_ready()
            return bool(heard and answering)

        while not self.spin_until(ready, 10):
            sensor, answers = self._playback.sensor.topic_name, self._answers.topic_name
            self.health.warn('waiting', f'Waiting for nodes to read {sensor} and write {answers}.')
        self.spin_until(lambda: False, DISCOVERY_SECONDS)  # For poses, which nobody may want.

    def _teach(self, recording: Recording) -> None:
        if not recording.intervals():
            raise InputError(f'{recording.path} has no labels to teach. Add a labels.csv.')
        self.get_logger().info(f'Teaching {recording.name}.')
        stretch: Stretch | None = None
        for item in self._paced(recording):
            if stretch and not continues(stretch, item):
                self._give_lesson(stretch)
                stretch = None
            if self._publish(item) and item.label:
                stretch = stretch or Stretch(item.label, item.stamp, item.stamp)
                stretch.end = item.stamp
        if stretch:
            self._give_lesson(stretch)
        self.spin_until(lambda: all(reply.done() for reply in self._lessons))
        replies = [reply.result() for reply in self._lessons]
        for reply in replies:
            if not reply.success:
                self.get_logger().warning(f'A lesson was refused: {reply.message}')
        learned = [reply.lesson for reply in replies if reply.success]
        self.get_logger().info(
            f'Taught {sum(lesson.samples for lesson in learned)} {self._playback.noun} in '
            f'{len(learned)} lessons: {", ".join(dict.fromkeys(each.label for each in learned))}.'
        )

    def _give_lesson(self, stretch: Stretch) -> None:
        """Ask once the node has seen the stretch, and play on while it trains."""
        self._await_answers()
        request = srv.Correct.Request(label=stretch.label, start=stretch.start, end=stretch.end)
        self._lessons.append(self._correct.call_async(request))

    def _restart(self, service: str) -> None:
        client = self.create_client(Trigger, service)
        self.spin_until(client.service_is_ready)
        self.spin_until(client.call_async(Trigger.Request()).done)

    def _score(self, recording: Recording) -> None:
        self.get_logger().info(f'Playing {recording.name}.')
        self._confusions, self._said = (Confusion(), Confusion()), None
        self._sent.clear()
        for item in self._paced(recording):
            self._publish(item)
        self._await_answers()
        top, published = self._confusions
        if published.samples:
            score = f'Score of {published.samples} answers: {self._playback.scores(top, published)}'
            self.get_logger().info(f'\n{published.table()}\n{score}.')
        else:
            self.get_logger().info(f'Played {recording.name}.')

    def _paced(self, recording: Recording) -> Iterator[Any]:
        """Yield each item when it is due."""
        limiter = RateLimiter(self.settings.max_rate if self._playback.rate_limited else 0)
        due, last = time.monotonic(), math.nan
        for item in self._playback.items(recording):
            if math.isnan(last):
                last = self._first_stamp = item.stamp
            if speed := self.settings.speed:
                step = min(max(item.stamp - last, 0) / speed, LONGEST_PAUSE_SECONDS)
                due = max(due + step, time.monotonic() + 0.001)
                self.spin_until(lambda: False, due - time.monotonic())
            elif not limiter.admit(item.stamp):
                continue
            last = item.stamp
            yield item

    def _publish(self, item: Any) -> bool:
        started = time.monotonic()
        try:
            self._playback.publish(item)
        except InputError as error:
            self.health.skip(error)
            return False
        self.health.count(time.monotonic() - started)
        self._sent.append((item.stamp, item.label))
        if not self.settings.speed:
            self._await_answers()
        return True

    def _await_answers(self) -> None:
        """At a set speed the node thins the frames, so the last may never be answered."""
        timeout = THINNED_ANSWER_TIMEOUT if self.settings.speed else ANSWER_TIMEOUT
        self.spin_until(lambda: not self._sent, timeout)
        self._sent.clear()

    def _on_answer(self, answer: Any) -> None:
        stamp = stamp_of(answer)
        places = (i for i, sent in enumerate(self._sent) if abs(sent[0] - stamp) < ROUNDING_SECONDS)
        if (place := next(places, None)) is None:
            return
        _, truth = [self._sent.popleft() for _ in range(place + 1)][-1]
        if not self._confusions:
            return
        if truth:
            for confusion, label in zip(self._confusions, (answer.top_label, answer.label)):
                confusion.add(label_key(truth), label and label_key(label))
        if answer.label != self._said:
            self._said = answer.label
            said = f'{answer.label} ({answer.confidence:.0%})' if answer.label else 'unknown'
            labeled = f'labeled {truth}' if truth else ''
            self.get_logger().info(f'{stamp - self._first_stamp:7.1f} s  {said:28} {labeled}')


def continues(stretch: Stretch, item: Any) -> bool:
    soon = stretch.end <= item.stamp <= stretch.start + LESSON_SECONDS
    return soon and item.label == stretch.label
