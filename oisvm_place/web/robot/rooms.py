"""The page of a robot that learns rooms."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from oisvm_place.errors import InputError
from oisvm_place.rooms.mapper import Mapped
from oisvm_place.rooms.recognizer import RoomRecognizer
from oisvm_place.rooms.room import Room
from oisvm_place.sensors.pose import Pose
from oisvm_place.teaching.operations import Reply
from oisvm_place.web.robot.room_map import grid_picture, outline_values
from oisvm_place.web.robot.teaching import Json, TeachingPage

UNPAIRED = 10  # Answers and pictures that wait for each other.
GUESSES = 3
PICTURE_SECONDS = 1.0  # After this long without a picture, answers are shown without.

Header = tuple[str, float]  # The frame id and the stamp, which a picture and its features share.


class RoomsPage(TeachingPage):
    """Shows each picture with its own answer. Of several cameras, it stays with one."""

    script = 'robot/rooms.js'

    def __init__(self, recognizer: RoomRecognizer, go_to: Callable[[str], Future[Reply]]) -> None:
        super().__init__(recognizer.teacher)
        self.actions |= {
            'correct': self._correct,
            'start_tour': self._start_tour,
            'stop_tour': lambda: self._replied(self._do.stop_tour()),
            'go_to': self._go_to,
        }
        self._mapper, self._send_goal = recognizer.mapper, go_to
        self._answers: deque[tuple[Header, tuple[str, Json]]] = deque(maxlen=UNPAIRED)
        self._pictures: deque[tuple[Header, bytes]] = deque(maxlen=UNPAIRED)
        self._camera: str | None = None
        self._unshown_since = math.inf  # When the first answer came that still lacks a picture.
        self._guide: tuple[int, str | None] | None = None  # A viewer, and the tour it began.

    def show(
        self, room: Room, pose: Pose | None, header: Header, camera: str, stamp: float
    ) -> None:
        """`stamp` is in the time that all cameras share, which corrections go by."""
        self._note_stamp(stamp, camera)
        if not self.watched:
            return
        values = {
            'moment': self._moment(stamp),
            'label': room.label,
            'confidence': room.confidence,
            'unsure': room.unsure,
            'lost': room.lost,
            'guesses': sorted(room.scores, key=room.scores.__getitem__, reverse=True)[:GUESSES],
            'pose': pose and {'x': pose.x, 'y': pose.y, 'yaw': pose.yaw, 'frame': pose.frame},
        }
        self._unshown_since = min(self._unshown_since, time.monotonic())
        self._answers.append((header, (camera, values)))
        if not self._pair(header) and self._overdue():
            self.feed.publish('view', values)

    def show_picture(self, jpeg: bytes, header: Header) -> None:
        self._pictures.append((header, jpeg))
        self._pair(header)

    def refresh(self) -> None:
        if self._guide and self._guide[0] not in self.feed.viewers:
            if self._teacher.tour and self._teacher.tour_uid == self._guide[1]:
                self._replied(self._do.stop_tour())
            self._guide = None
        if not self.watched or self._teacher.silent:
            self._answers.clear()
            self._pictures.clear()
            self._camera, self._unshown_since = None, math.inf
        super().refresh()

    def _overdue(self) -> bool:
        return time.monotonic() - self._unshown_since > PICTURE_SECONDS

    def _pair(self, header: Header) -> bool:
        answer, picture = dict(self._answers).get(header), dict(self._pictures).get(header)
        if not (answer and picture):
            return False
        camera, values = answer
        if self._camera not in (None, camera) and not self._overdue():
            return False
        self._camera, self._unshown_since = camera, math.inf
        self.feed.publish('view', values, picture)
        return True

    def _publish_changes(self) -> None:
        super()._publish_changes()
        mapped = self._mapper.latest
        if mapped and self._can_draw() and self._is_new('map', mapped):
            self._draw(partial(self._publish_map, mapped, self._is_new('grid', mapped.rooms.grid)))

    def _publish_map(self, mapped: Mapped, new_grid: bool) -> None:
        if new_grid and mapped.rooms.grid:
            self.feed.publish('grid', *grid_picture(mapped.rooms.grid))
        self.feed.publish('map', outline_values(mapped.rooms))

    def _correct(self, label: str, stamp: float, jumps: int) -> Future[Json]:
        self._check_jumps(jumps)
        return self._corrected(self._teacher.correct(label, end=stamp))

    def _start_tour(self, label: str, viewer: int) -> Future[Json]:
        self._check_present(viewer)
        before = self._teacher.tour_uid
        starting = self._do.start_tour(label)
        if self._teacher.tour_uid != before:
            self._guide = viewer, self._teacher.tour_uid
        return self._replied(starting)

    def _go_to(self, label: str, viewer: int) -> Future[Json]:
        self._check_present(viewer)
        return self._replied(self._send_goal(label))

    def _check_present(self, viewer: int) -> None:
        """A tap that was held up in the network must not start what nobody is watching."""
        if viewer not in self.feed.viewers:
            raise InputError('The connection dropped since that tap. Tap once more.')
