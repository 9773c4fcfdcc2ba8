"""Whether a lesson's poses lie in the map that the robot has now.

ROS gives a map no name, and SLAM changes it all the time. So a lesson's `map_id` is a name of our
own, followed by some points on the map's walls. A map that has most of those walls is the same
one, however it has grown, and takes over the name.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.rooms.occupancy import LIKELY, OccupancyGrid, is_free, values_at
from oisvm_place.sensors.transforms import is_map
from oisvm_place.store.contents import Contents

WALL_POINTS = 64
WALL_METERS = 0.15  # By how much a wall may have moved, as when SLAM closes a loop.
SAME_WALLS = 0.75  # The share of the points that must still be on walls.
# A lesson without a map id is judged by its path, of which this share must be on the floor.
ON_FLOOR = 0.9
FITTING = 0.75  # Of such lessons. With fewer, those that fit do so by chance.
STEP_METERS = 1.0  # The robot is taken to have driven straight between poses this near.


class MapIdentity:
    def __init__(self, grid: OccupancyGrid) -> None:
        self._grid = grid
        self._matches: dict[str, bool] = {}
        walls = np.flatnonzero(grid.cells >= LIKELY)
        chosen = np.random.default_rng(0).choice(walls, min(WALL_POINTS, len(walls)), replace=False)
        rows, columns = np.divmod(chosen, grid.cells.shape[1])
        points = grid.to_points(columns + 1j * rows)
        self._walls = ' '.join(f'{point.real:.2f},{point.imag:.2f}' for point in points)

    def map_id(self, contents: Contents) -> str:
        """Return what to store with a new lesson. A map without walls cannot be told again."""
        new = hashlib.sha256(self._walls.encode()).hexdigest()[:8]
        name = min(self._names(contents), default=new)
        return f'{name} {self._walls}' if self._walls else ''

    def trusted(self, contents: Contents, paths: dict[int, Array]) -> set[int]:
        """Return the ids of the lessons, among those of `paths`, that were taught on this map."""
        names = self._names(contents)
        unnamed = [n for n in paths if not contents.lessons[n].map_id]
        fitting = {n for n in unnamed if self._fits(paths[n])}
        named = {n for n in paths if name_of(contents.lessons[n].map_id) in names}
        return named | fitting if len(fitting) >= FITTING * len(unnamed) else named

    def _names(self, contents: Contents) -> set[str]:
        ids = {lesson.map_id for lesson in contents.lessons.values() if lesson.map_id}
        for map_id in ids - self._matches.keys():
            points = [complex(*map(float, point.split(','))) for point in map_id.split()[1:]]
            reach = max(WALL_METERS, self._grid.resolution)
            on_walls = (self._grid.around(np.array(points, complex), reach) >= LIKELY).any(axis=1)
            self._matches[map_id] = on_walls.sum() >= SAME_WALLS * max(1, len(points))
        return {name_of(map_id) for map_id in ids if self._matches[map_id]}

    def _fits(self, path: Array) -> bool:
        grid, steps = self._grid, np.diff(path, append=path[-1])
        steps[abs(steps) > STEP_METERS] = 0
        shares = np.linspace(0, 1, round(STEP_METERS / grid.resolution) + 1)
        driven = values_at(grid.cells, grid.to_cells(path[:, None] + steps[:, None] * shares))
        return bool(is_free(driven.astype(np.int8)).all(axis=1).mean() >= ON_FLOOR)


def name_of(map_id: str) -> str:
    return map_id.partition(' ')[0]


def latest_map_frame(contents: Contents) -> str:
    """Return the frame of the newest pose that is in a map."""
    frames = (m.pose.frame for m in reversed(contents.training_set.members) if m.pose)
    return next(filter(is_map, frames), 'map')


def paths_in(contents: Contents, frame: str) -> dict[int, Array]:
    """Return each lesson's x + i y in `frame`. What the robot taught itself shapes no room."""
    paths = defaultdict(list)
    for member in contents.training_set.members:
        if member.pose and member.pose.frame == frame:
            paths[member.lesson].append(complex(member.pose.x, member.pose.y))
    return {n: np.array(path) for n, path in paths.items() if not contents.lessons[n].by_robot}


def trusted_without_a_map(contents: Contents, lessons: Iterable[int]) -> set[int]:
    """Return those of `lessons` that do not name another map than the newest one does."""
    names = {
        n: name_of(contents.lessons[n].map_id)
        for n in sorted(lessons, key=contents.places.__getitem__)
    }
    newest = next(filter(None, reversed(names.values())), '')
    return {n for n, name in names.items() if name in ('', newest)}
