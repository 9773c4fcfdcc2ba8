"""Where rooms are, from the poses at which they were taught."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import scipy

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
WELL_INSIDE = 0.5  # Meters from any other floor.
TAUGHT_FLOOR = 1.5  # Meters from a room's spots. Beyond that, its outline is inferred.
UNSEEN_WALLS = 3.0  # Without a map, the meters from its spots within which a room's walls may be.
_AROUND = np.append(0, np.exp(2j * np.pi * np.arange(12) / 12))  # A point, and a ring about it.


class RoomMap(ABC):
    """The rooms in the coordinate frame `frame`. Frozen, so any thread may use it.

    `left_out` has the ids of the lessons whose poses lie in another map.
    """

    grid: OccupancyGrid | None = None

    def __init__(self, spots: Spots, frame: str, left_out: Sequence[int]) -> None:
        self.spots, self.frame, self.left_out = spots, frame, left_out
        self._names = ('', *spots.labels)
        self._tree = tree_of(spots.points)
        self._points = {name: spots.points[spots.rooms == n] for n, name in enumerate(spots.labels)}

    @cached_property
    def outlines(self) -> dict[str, Outline]:
        traced = enumerate(self.spots.labels)
        return {label: found for room, label in traced if (found := self._outline(room))}

    def geojson(self) -> dict[str, Any]:
        return geojson(self.outlines)

    def room_at(self, pose: Pose) -> str:
        """Return the room in which `pose` lies, or '' outside every room."""
        checked = checked_pose(pose)
        return self.room_and_share(checked, 0)[0] if checked and checked.frame == self.frame else ''

    def room_and_share(self, pose: Pose, meters: float) -> tuple[str, float]:
        """Return the room at `pose`, and the share of a ring about it that is in no other."""
        here, *around = self._rooms_at(complex(pose.x, pose.y) + meters * _AROUND).tolist()
        return self._names[here], (around.count(here) + around.count(0)) / len(around)

    def distance_to(self, label: str, pose: Pose) -> float:
        """Return the meters to the nearest spot of a room, straight through any wall."""
        points = self._points.get(label)
        return math.inf if points is None else float(abs(points - complex(pose.x, pose.y)).min())

    def is_well_inside(self, pose: Pose) -> bool:
        """Say whether `pose` is on taught floor, and clear of all floor that is not its room's."""
        points = complex(pose.x, pose.y) + WELL_INSIDE * _AROUND
        rooms = self._rooms_at(points)
        near = self.distance_to(self._names[rooms[0]], pose) <= TAUGHT_FLOOR
        return near and not self._floor_at(points[rooms != rooms[0]]).any()

    def is_floor(self, pose: Pose) -> bool:
        """Say whether a robot can be at `pose`, for all that is known."""
        return bool(self._floor_at(np.array([complex(pose.x, pose.y)]))[0])

    @abstractmethod
    def _floor_at(self, points: Array) -> Array: ...

    @abstractmethod
    def may_extend_to(self, label: str, pose: Pose) -> bool:
        """Say whether a pose outside the room's outline could be in the room all the same."""

    @abstractmethod
    def _rooms_at(self, points: Array) -> Array:
        """Return for each x + i y 1 + the number of its room, or 0."""

    @abstractmethod
    def _outline(self, room: int) -> Outline | None: ...

    def _center(self, room: int) -> Pose:
        return central_pose([self.spots.poses[n] for n in np.flatnonzero(self.spots.rooms == room)])


class WalledRooms(RoomMap):
    """Rooms that fill the free space of a map."""

    def __init__(self, spots: Spots, frame: str, left_out: Sequence[int], floor: Floor) -> None:
        super().__init__(spots, frame, left_out)
        self.grid, self._floor = floor.source, floor
        self._cells = floor.rooms(spots)
        self._boxes = [
            np.s_[low:high, left:right]
            for low, high, left, right in _regions.boxes(self._cells, len(spots.labels)).tolist()
        ]
        for room, box in enumerate(self._boxes):
            _fill_holes(self._cells[box], room + 1, FURNITURE / floor.grid.resolution**2)

    def _floor_at(self, points: Array) -> Array:
        return self._floor.spaces_at(points) > 0

    def may_extend_to(self, label: str, pose: Pose) -> bool:
        here, *theirs = self._floor.spaces_at(np.append(complex(*pose[:2]), self._points[label]))
        return bool(here) and here in theirs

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

    def _floor_at(self, points: Array) -> Array:
        return np.ones(len(points), bool)

    def may_extend_to(self, label: str, pose: Pose) -> bool:
        return self.distance_to(label, pose) <= UNSEEN_WALLS

    def _rooms_at(self, points: Array) -> Array:
        _, nearest = self._tree.query(as_rows(points), distance_upper_bound=RADIUS)
        return np.append(self.spots.rooms + 1, 0)[nearest]

    def _outline(self, room: int) -> Outline | None:
        points = self.spots.points[self.spots.rooms == room]
        tree = tree_of(points)
        near = tree.sparse_distance_matrix(tree, 2 * RADIUS)
        count, parts = scipy.sparse.csgraph.connected_components(near, False)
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
