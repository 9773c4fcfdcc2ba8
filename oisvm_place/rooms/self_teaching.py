"""Lets the robot teach itself the views that its pose can name and its camera cannot."""

import math
from concurrent.futures import wait
from typing import NamedTuple

from oisvm_place.kernels.base import Kernel
from oisvm_place.rooms.filter import MOST_FAMILIARITY, RECENT_SECONDS, RISE, SPARE_FAMILIARITY
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.standing import SAME_VIEW, Gap
from oisvm_place.sensors.observation import Observation
from oisvm_place.teaching.teacher import Teacher

HOLD_SECONDS = 3.0  # A view waits for as long as a wrong pose takes to show.
LESSON_SECONDS = 10.0  # Of views in one lesson, since each lesson costs a write and a training.
MOST_VIEWS = 100  # That wait.
# Views that it has taught itself raise the limit for unknown, up to this. So once the camera has
# failed, the views that only just pass are taught too.
CLEAR_FAMILIARITY = RISE * (MOST_FAMILIARITY - SPARE_FAMILIARITY)


class _View(NamedTuple):
    seen: Observation
    stamp: float
    label: str


class SelfTeacher:
    """A `live` one never waits for training."""

    def __init__(self, teacher: Teacher, kernel: Kernel, live: bool) -> None:
        self._teacher, self._gap, self._live = teacher, Gap(kernel), live
        self._views: list[_View] = []
        self._stamp = self._failed_at = -math.inf
        self._said = teacher.store.contents
        self._erasures = teacher.store.erasures

    def notice(self, seen: Observation, room: Room, stamp: float) -> None:
        """Take a frame with its answer."""
        if self._overtaken() or self._teacher.tour:
            self.drop()
            return
        if stamp < self._stamp - HOLD_SECONDS:
            self.finish()
        self._stamp = stamp
        unclear = not room.camera_label or room.familiarity < CLEAR_FAMILIARITY
        if room.well_inside and not room.camera_label and seen.sample is not None:
            self._failed_at = stamp
        if room.well_inside and unclear and self._is_new(seen):
            self._views.append(_View(seen, stamp, room.label))
        if self._views and not self._teacher.backlog:
            first = self._views[0]
            count = self._in_first_lesson()
            ended = room.label != first.label or stamp > first.stamp + LESSON_SECONDS
            if ended and stamp >= self._views[count - 1].stamp + HOLD_SECONDS:
                self._teach(count)

    def finish(self) -> None:
        """Teach the views that still wait, because no frame will follow them."""
        while self._views and not self._overtaken():
            self._teach(self._in_first_lesson())
        self.drop()

    def drop(self) -> None:
        """Teach none of the views that wait, as when their poses may have been wrong."""
        self._views, self._failed_at = [], -math.inf

    def _overtaken(self) -> bool:
        """Say whether a person has taught or erased anything since the last call."""
        store = self._teacher.store
        said, self._said = self._said, store.contents
        erasures, self._erasures = self._erasures, store.erasures
        return erasures != self._erasures or not said.taught_alike(self._said)

    def _is_new(self, seen: Observation) -> bool:
        if seen.sample is None or len(self._views) >= MOST_VIEWS:
            return False
        last = [view.seen.sample for view in self._views if view.seen.sensor == seen.sensor][-1:]
        return not last or self._gap(last[0], seen.sample) >= SAME_VIEW

    def _in_first_lesson(self) -> int:
        first = self._views[0]
        later = (
            place
            for place, view in enumerate(self._views)
            if view.label != first.label or view.stamp > first.stamp + LESSON_SECONDS
        )
        return next(later, len(self._views))

    def _teach(self, count: int) -> None:
        views, self._views = self._views[:count], self._views[count:]
        if self._failed_at < views[0].stamp - RECENT_SECONDS:
            return
        lesson = self._teacher.teach_itself([view.seen for view in views], views[0].label)
        if not self._live:
            wait([lesson])
