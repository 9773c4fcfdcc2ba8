"""Where rooms are, from the poses at which they were taught."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from oisvm_place.arrays import Array
from oisvm_place.rooms import _regions
from oisvm_place.rooms.occupancy import OccupancyGrid, values_at
from oisvm_place.rooms.outlines import Outline, Polygon, geojson, polygons_of
from oisvm_place.rooms.regions import CELL, Floor
from oisvm_place.rooms.spots import Spots, as_rows, tree_of
from oisvm_place.sensors.observation import checked_pose
from oisvm_place.sensors.pose import Pose

CENTER_METERS = 0.25  # Poses this near each other count once toward a room's center.
RADIUS = 1.0  # Without a map, a room reaches this many meters from its spots.
MOST_CELLS = 1000  # Without a map, along each side of a traced room.
GOAL_CLEARANCE = 1.0  # Meters, if the room has that much.
GOAL_SHARE = 0.8  # Otherwise this share of the most that it has.
FURNITURE = 4.0  # Square meters. A smaller hole in a room is part of it.
_AROUND = np.exp(2j * np.pi * np.arange(12) / 12)


class RoomMap(ABC):
    """The rooms in the coordinate frame `frame`. Frozen, so any thread may use it.

    `left_out` has the ids of the lessons whose poses lie in another map.
    """

    grid: OccupancyGrid | None = None

    def __init__(self, spots: Spots, frame: str, left_out: Sequence[int]) -> None:
        self.spots, self.frame, self.left_out = spots, frame, left_out
        self._names = ('', *spots.labels)
        self._tree = tree_of(spots.points)

    @cached_property
    def outlines(self) -> dict[str, Outline]:
        traced = enumerate(self.spots.labels)
        return {label: found for room, label in traced if (found := self._outline(room))}

    def geojson(self) -> dict[str, Any]:
        return geojson(self.outlines)

    def room_at(self, pose: Pose) -> str:
        """Return the room in which `pose` lies, or '' outside every room."""
        [label] = self.rooms_around(pose, 0)
        return label

    def rooms_around(self, pose: Pose, meters: float) -> list[str]:
        """Return the room at `pose`, and then any others, or '', that are `meters` away."""
        if not (checked := checked_pose(pose)) or checked.frame != self.frame:
            return ['']
        steps = np.append(0, meters * _AROUND) if meters else np.zeros(1)
        rooms = self._rooms_at(complex(checked.x, checked.y) + steps)
        return [self._names[room] for room in dict.fromkeys(rooms.tolist())]

    @abstractmethod
    def _rooms_at(self, points: Array) -> Array:
        """Return for each x + i y 1 + the number of its room, or 0."""

    @abstractmethod
    def _outline(self, room: int) -> Outline | None: ...

    def _center(self, room: int) -> Pose:
        return central_pose([self.spots.poses[n] for n in np.flatnonzero(self.spots.rooms == room)])


class WalledRooms(RoomMap):
    """Rooms that fill the free space of a map."""

    def __init__(self, spots: Spots, floor: Floor, left_out: Sequence[int] = ()) -> None:
        super().__init__(spots, floor.grid.origin.frame, left_out)
        self.grid, self._floor = floor.source, floor
        self._cells = floor.rooms(spots)
        self._boxes = [
            np.s_[low:high, left:right]
            for low, high, left, right in _regions.boxes(self._cells, len(spots.labels)).tolist()
        ]
        for room, box in enumerate(self._boxes):
            _fill_holes(self._cells[box], room + 1, FURNITURE / floor.grid.resolution**2)

    def _rooms_at(self, points: Array) -> Array:
        return values_at(self._cells, self._floor.grid.to_cells(points), outside=0)

    def _outline(self, room: int) -> Outline | None:
        grid, box = self._floor.grid, self._boxes[room]
        corner = complex(box[1].start, box[0].start)
        mask = (self._cells[box] == room + 1).view(np.uint8)
        if not (
            mask.size and (polygons := polygons_of(mask, lambda c: grid.to_points(c + corner)))
        ):
            return None
        center = self._center(room)
        start = grid.to_cells(complex(center.x, center.y)) - corner
        cell = _clear_cell(mask & self._floor.free[box], start, GOAL_CLEARANCE / grid.resolution)
        goal = complex(grid.to_points(cell + corner))
        return Outline(polygons, center._replace(x=goal.real, y=goal.imag))


class RoomsAroundSpots(RoomMap):
    """Without a map, a point belongs to the nearest spot, if that is near."""

    def _rooms_at(self, points: Array) -> Array:
        _, nearest = self._tree.query(as_rows(points), distance_upper_bound=RADIUS)
        return np.append(self.spots.rooms + 1, 0)[nearest]

    def _outline(self, room: int) -> Outline | None:
        points = self.spots.points[self.spots.rooms == room]
        tree = tree_of(points)
        count, parts = connected_components(tree.sparse_distance_matrix(tree, 2 * RADIUS), False)
        polygons = [each for n in range(count) for each in self._traced(points[parts == n], room)]
        return Outline(polygons, self._center(room)) if polygons else None

    def _traced(self, points: Array, room: int) -> Iterator[Polygon]:
        rows = as_rows(points)
        corner, size = complex(*rows.min(axis=0) - RADIUS), np.ptp(rows, axis=0) + 2 * RADIUS
        cell = max(CELL / 2, size.max() / MOST_CELLS)
        mask = np.zeros(np.ceil(size[::-1] / cell).astype(int) + 1, np.uint8)
        for middle in as_rows((points - corner) / cell).round().astype(int).tolist():
            cv2.circle(mask, middle, math.ceil(RADIUS / cell), (1,), cv2.FILLED)
        y, x = mask.nonzero()
        mask[y, x] = self._rooms_at(corner + cell * (x + 1j * y)) == room + 1
        yield from polygons_of(mask, lambda cells: corner + cell * cells)


def central_pose(poses: Sequence[Pose]) -> Pose:
    """Return the one of `poses` that is nearest to all the others.

    Their mean could lie in a wall or in the next room. Each spot counts once however long the
    robot stood on it. Poses in `map` are preferred, since odometry starts anew with the robot.
    """
    frame = 'map' if any(pose.frame == 'map' for pose in poses) else poses[-1].frame
    spots = list(
        {
            (round(pose.x / CENTER_METERS), round(pose.y / CENTER_METERS)): pose
            for pose in poses
            if pose.frame == frame
        }.values()
    )
    points = np.array([complex(pose.x, pose.y) for pose in spots])
    return spots[int(np.argmin([abs(points - point).sum() for point in points]))]


def _fill_holes(cells: Array, room: int, most_cells: float) -> None:
    if not cells.size:
        return
    mask = (cells == room).view(np.uint8)
    traces, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [trace for trace, (*_, parent) in zip(traces, nesting[0]) if parent >= 0]
    if small := [hole for hole in holes if cv2.contourArea(hole) <= most_cells]:
        cv2.drawContours(mask, small, -1, (1,), cv2.FILLED)
        cells[(cells == 0) & mask.view(bool)] = room


def _clear_cell(floor: Array, start: complex, wanted: float) -> complex:
    """Return the nearest cell to `start` that is well clear of all that is not `floor`."""
    rimmed = cv2.copyMakeBorder(floor, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    clearance = cv2.distanceTransform(rimmed, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    least = min(wanted + 1, GOAL_SHARE * clearance.max())
    if values_at(clearance, np.array([start]), outside=0)[0] >= least:
        return start
    rows, columns = np.nonzero(clearance >= least)
    nearest = ((columns - start.real) ** 2 + (rows - start.imag) ** 2).argmin()
    return complex(columns[nearest], rows[nearest])
