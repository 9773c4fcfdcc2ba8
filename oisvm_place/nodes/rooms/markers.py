"""The rviz drawing of rooms: their outlines, a label over the robot, and its trail."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from oisvm_place import msg
from oisvm_place.colors import color_of
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.markers import WHITE, Drawing, marker, point, replacing, text
from oisvm_place.rooms.outlines import Outline
from oisvm_place.sensors.clock import jumped_back
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.pose import Pose
from oisvm_place.sensors.transforms import is_map

CELL = 0.25  # Meters.
MAX_CELLS = 4000
LINE_WIDTH = 0.08  # Meters.


class Visit(NamedTuple):
    stamp: float
    label: str


class RoomMarkers(Drawing):
    def __init__(self, node: BaseNode, topic: str, labels: Callable[[], Iterable[str]]) -> None:
        super().__init__(node, topic)
        self._labels = labels
        self._room: msg.Room | None = None
        self._label = ''
        self._pose: Pose | None = None
        self._trail: dict[tuple[int, int], Visit] = {}  # The least recently visited cell is first.

    def show(self, room: msg.Room, pose: Pose | None) -> None:
        rewound = self._room and jumped_back(stamp_of(room) - stamp_of(self._room))
        if rewound or (pose and self._pose and pose.frame != self._pose.frame):
            self._trail.clear()
        self._room, self._label, self._pose, self.stale = room, room.label, pose, True
        if pose:
            cell = round(pose.x / CELL), round(pose.y / CELL)
            before = self._trail.pop(cell, Visit(0, ''))
            self._trail[cell] = Visit(stamp_of(room), room.tour or room.label or before.label)
            if len(self._trail) > MAX_CELLS:
                del self._trail[next(iter(self._trail))]

    def relabel(self, lesson: msg.Lesson) -> None:
        for cell, visit in self._trail.items():
            if lesson.start <= visit.stamp <= lesson.end:
                self._trail[cell] = Visit(visit.stamp, lesson.label)
        self.stale = True

    def show_unknown(self) -> None:
        self._label, self.stale = '', True

    def draw(self) -> Iterator[Marker]:
        if not self._room:
            return
        pose = self._pose or Pose(0, 0, 0, self._room.header.frame_id or 'map')
        color = color_of(self._label)
        yield marker(Marker.SPHERE, 'robot', pose.frame, color, 0.6, (pose.x, pose.y, 0.3))
        yield text(self._label or 'unknown', 'robot', pose.frame, WHITE, 0.7, (pose.x, pose.y, 1.8))
        yield from self._draw_trail(pose.frame, {*self._labels()})

    def _draw_trail(self, frame: str, known: set[str]) -> Iterator[Marker]:
        rooms = defaultdict(list)
        for (column, row), (_, label) in self._trail.items():
            rooms[label if label in known else ''].append((column * CELL, row * CELL))
        for label, places in rooms.items():
            color = color_of(label)
            points = [point(x, y, -CELL / 2) for x, y in places]
            yield marker(Marker.CUBE_LIST, 'trail', frame, color, CELL, points=points)
            # The robot carries the name of its own room, and on a map the outlines have theirs.
            if label not in ('', self._label) and not is_map(frame):
                yield text(label, 'rooms', frame, WHITE, 0.4, (*np.median(places, axis=0), 0.8))


def outline_markers(outlines: Mapping[str, Outline], frame: str) -> MarkerArray:
    markers = []
    for label, (polygons, goal) in outlines.items():
        for ring in chain.from_iterable(polygons):
            points = [point(x, y, LINE_WIDTH / 2) for x, y in ring.tolist()]
            shape = Marker.LINE_STRIP, 'outlines', frame, color_of(label), LINE_WIDTH
            markers.append(marker(*shape, points=points))
        markers.append(text(label, 'names', frame, color_of(label), 0.5, (*goal[:2], 0.8)))
    return replacing(markers, frame)
