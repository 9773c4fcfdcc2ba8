"""What the pages of rooms and of pipes share: the lessons, and changes to them."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from oisvm_place.colors import hex_color
from oisvm_place.errors import InputError
from oisvm_place.sensors.clock import jumped_back
from oisvm_place.store.lesson import Lesson
from oisvm_place.teaching.operations import Operations, Reply
from oisvm_place.teaching.teacher import Teacher
from oisvm_place.teaching.trainer import then
from oisvm_place.web.feed import BEAT_SECONDS, Feed

Json = Mapping[str, Any]


class TeachingPage:
    """For the teacher's calling thread. It does no work while nobody watches.

    Lessons go by their `uid`, so that a page that is behind cannot change the wrong one.
    `on_reply` hears of what was done, on any thread.
    """

    script: str

    def __init__(self, teacher: Teacher) -> None:
        self.feed = Feed()
        self.on_reply: Callable[[Reply], object] = lambda reply: None
        self.actions: dict[str, Callable[..., Any]] = {
            'undo': self._undo,
            'relabel': self._relabel,
            'rename': self._rename,
            'forget': self._forget,
            'backup': lambda: self._replied(self._do.backup()),
        }
        self.resources: dict[str, Callable[..., Any]] = {
            'lessons': lambda: _by_doubt(teacher.lessons(), {}),
            'compared_lessons': self._compared_lessons,
        }
        self._teacher, self._do = teacher, Operations(teacher)
        self._sources: dict[str, object] = {}  # By topic, what it was last made from.
        self._revision = 0
        self._stamps: dict[str, float] = {}  # The latest of each sensor.
        self._jumps = 0
        self._drawer = ThreadPoolExecutor(1, 'page')
        self._drawing: Future[None] | None = None

    @property
    def watched(self) -> bool:
        return bool(self.feed.viewers)

    def refresh(self) -> None:
        """Call this several times a second, after a reply, and when viewers come or go."""
        if self.watched:
            self._publish_changes()
        else:
            self.feed.clear()
            self._sources.clear()

    def close(self) -> None:
        self._drawer.shutdown(cancel_futures=True)

    def _publish_changes(self) -> None:
        teacher = self._teacher
        if self._is_new('model', teacher.store.contents):
            self._revision += 1
            labels = [
                {'label': label, 'color': hex_color(label), 'samples': samples}
                for label, samples in teacher.labels().items()
            ]
            given = [*teacher.store.contents.by_people.lessons.values()]
            latest = [_lesson_values(lesson) for lesson in given[-1:]]
            self.feed.publish('model', {'labels': labels, 'latest': latest, 'n': self._revision})
        if teacher.silent:
            self.feed.publish('view', {'silent': True})
        # The server's thread would go on beating for a node that hangs.
        pulse = time.monotonic() // BEAT_SECONDS
        self.feed.publish('status', {'tour': teacher.tour, 'failure': teacher.failure, 'n': pulse})

    def _is_new(self, topic: str, source: object) -> bool:
        new = self._sources.get(topic) is not source
        self._sources[topic] = source
        return new

    def _can_draw(self) -> bool:
        return not self._drawing or self._drawing.done()

    def _draw(self, work: Callable[[], None]) -> None:
        self._drawing = self._drawer.submit(work)

    def _note_stamp(self, stamp: float, sensor: str = '') -> None:
        if jumped_back(stamp - self._stamps.pop(sensor, stamp)):
            self._jumps += 1
            self._stamps.clear()
        self._stamps[sensor] = stamp

    def _moment(self, stamp: float) -> Json:
        """Return what a tap sends back, to say which frame or scan was on the screen."""
        return {'stamp': stamp, 'jumps': self._jumps}

    def _check_jumps(self, jumps: int) -> None:
        if jumps != self._jumps:
            raise InputError("The sensor's clock has started again since then. Tap once more.")

    def _replied(self, work: Future[Reply]) -> Future[Json]:
        def values(reply: Reply) -> Json:
            self.on_reply(reply)
            return {'message': reply.message}

        return then(work, values)

    def _corrected(self, correction: Future[Lesson]) -> Future[Json]:
        def with_conflict(values: Json) -> Json:
            lesson = correction.result()
            other = self._teacher.store.contents.lessons.get(lesson.conflict or 0)
            conflict = other and _lesson_values(other)
            return {**values, 'lesson': _lesson_values(lesson), 'conflict': conflict}

        return then(self._replied(self._do.correct(correction)), with_conflict)

    def _id_of(self, uid: str) -> int:
        if not (lesson := self._teacher.store.contents.by_uid.get(uid)):
            raise InputError('That lesson is gone already.')
        return lesson.id

    def _undo(self, uid: str) -> Future[Json]:
        return self._replied(self._do.undo(self._id_of(uid)))

    def _relabel(self, uid: str, label: str) -> Future[Json]:
        return self._replied(self._do.relabel(self._id_of(uid), label))

    def _rename(self, old: str, new: str) -> Future[Json]:
        return self._replied(self._do.rename(old, new))

    def _forget(self, label: str) -> Future[Json]:
        return self._replied(self._do.forget(label))

    def _compared_lessons(self) -> Future[list[Json]]:
        return then(self._teacher.disagreement(), partial(_by_doubt, self._teacher.lessons()))


def _lesson_values(lesson: Lesson) -> Json:
    names = 'uid', 'id', 'label', 'samples', 'taught_at', 'by_robot'
    return {name: getattr(lesson, name) for name in names} | {'color': hex_color(lesson.label)}


def _by_doubt(lessons: list[Lesson], doubts: Mapping[int, float]) -> list[Json]:
    """Return the most doubtful first, and among equals the latest."""
    rows = [{**_lesson_values(each), 'doubt': round(doubts.get(each.id, 0), 2)} for each in lessons]
    return sorted(rows, key=lambda row: (row['doubt'], row['id']), reverse=True)
