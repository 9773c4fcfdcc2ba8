"""The rviz drawing of rooms: a label over the robot, and its trail colored by room."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from visualization_msgs.msg import Marker

from oisvm_place import msg
from oisvm_place.colors import color_of
from oisvm_place.nodes.base import BaseNode
from oisvm_place.nodes.markers import WHITE, Drawing, marker, point, text
from oisvm_place.recordings.items import Pose

CELL = 0.25  # Meters.
MAX_CELLS = 4000


class RoomMarkers(Drawing):
    def __init__(self, node: BaseNode, topic: str) -> None:
        super().__init__(node, topic)
        self._room: msg.Room | None = None
        self._label = ''
        self._pose: Pose | None = None
        self._trail: dict[tuple[int, int], str] = {}  # The least recently visited cell is first.

    def show(self, room: msg.Room, pose: Pose | None) -> None:
        if pose and self._pose and pose.frame != self._pose.frame:
            self._trail.clear()
        self._room, self._label, self._pose, self.stale = room, room.label, pose, True
        if pose:
            cell = round(pose.x / CELL), round(pose.y / CELL)
            before = self._trail.pop(cell, '')
            self._trail[cell] = room.tour or room.label or before
            if len(self._trail) > MAX_CELLS:
                del self._trail[next(iter(self._trail))]

    def show_unknown(self) -> None:
        self._label, self.stale = '', True

    def draw(self) -> Iterator[Marker]:
        if not self._room:
            return
        pose = self._pose or Pose(0, 0, 0, self._room.header.frame_id or 'map')
        color = color_of(self._label)
        yield marker(Marker.SPHERE, 'robot', pose.frame, color, 0.6, (pose.x, pose.y, 0.3))
        yield text(self._label or 'unknown', 'robot', pose.frame, WHITE, 0.7, (pose.x, pose.y, 1.8))
        yield from self._draw_trail(pose.frame, {*self._room.labels, self._room.tour})

    def _draw_trail(self, frame: str, known: set[str]) -> Iterator[Marker]:
        rooms = defaultdict(list)
        for (column, row), label in self._trail.items():
            rooms[label if label in known else ''].append((column * CELL, row * CELL))
        for label, places in rooms.items():
            color = color_of(label)
            points = [point(x, y, -CELL / 2) for x, y in places]
            yield marker(Marker.CUBE_LIST, 'trail', frame, color, CELL, points=points)
            if label:
                yield text(label, 'rooms', frame, color, 0.45, (*np.median(places, axis=0), 0.6))
