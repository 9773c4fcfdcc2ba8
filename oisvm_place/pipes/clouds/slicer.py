"""Turns the clouds of a drive into the scans that a 2D LiDAR would have taken.

Each cloud is unrolled about the pipe's axis and placed by the odometry. Every spot of the wall
keeps its nearest view, and each slice of pipe is handed on once as the robot passes it.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Mounting, Scan, Station
from oisvm_place.limits import MAX_POINTS, check_limit
from oisvm_place.pipes.clouds._grid import Grid
from oisvm_place.pipes.clouds.bends import AROUND_A_BEND, Bends
from oisvm_place.pipes.clouds.body import Body
from oisvm_place.pipes.clouds.schedule import SLICES, Schedule
from oisvm_place.pipes.clouds.tracker import Tracker
from oisvm_place.pipes.odometer import Odometer
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.items import Sweep

BEAMS = 360
_SLICES_A_RADIUS = 30
_WIDEST_WINDOW = 12.0  # Radii on each side of the sensor.
_LEAST_SEEN = 0.25  # Of a slice. With less, no ring of points fell there.
_NOTHING, _BENT = (np.full(BEAMS, np.nan, np.float32) for _ in range(2))
_NO_PIPE = 'The cloud shows no pipe around the sensor.'
_LAST_PERIOD = 1e-4  # Seconds between the slices that follow the last cloud.


class Slicer:
    """Takes the sweeps of one drive, in their order. Those of a 2D LiDAR pass through."""

    def __init__(self, settings: PipeSettings) -> None:
        self.settings = settings
        self._odometer, self._tracker = Odometer(), Tracker()
        self._wall: _Wall | None = None
        self._last: Sweep | None = None

    def add(self, sweep: Sweep) -> list[Sweep]:
        """Return a sweep for each slice that is due, at least one. The last has the same stamp."""
        cloud = sweep.scan
        if not isinstance(cloud, Cloud):
            return [sweep]
        if not math.isfinite(sweep.stamp):
            raise InputError(f'The stamp must be seconds, not {sweep.stamp}.')
        points, odometer = _rows(cloud.points), self._odometer
        odometer.update(sweep.stamp, sweep.pose)
        slices = self._leave() if odometer.rewound else []
        if not math.isfinite(roll := sweep.roll or 0.0):
            sweep, roll = replace(sweep, roll=None), 0.0
        window = self._wall.window if self._wall else math.inf
        backward = self.settings.sensor_faces == 'backward'
        robot = None if self.settings.up_angle or backward else cloud.rotation
        self._tracker.update(points, robot, backward, roll, odometer.advance, window)
        if self._tracker.frame is None:
            slices += [*self._leave(), (_NOTHING, odometer.distance)]
        else:
            self._wall = self._wall or _Wall(self._tracker)
            slices += self._wall.add(points, odometer)
        since = self._last.stamp if self._last else sweep.stamp
        period = max(sweep.stamp - since, 0) / max(len(slices), 1)
        self._last = sweep
        return self._sweeps(sweep, slices, sweep.stamp, period)

    def finish(self) -> list[Sweep]:
        """Return the slices that were seen but not yet passed, as when the drive is over."""
        if not self._last:
            return []
        slices = self._leave()
        end = self._last.stamp + _LAST_PERIOD * len(slices)
        return self._sweeps(self._last, slices, end, _LAST_PERIOD)

    def _leave(self) -> list[tuple[Array, float]]:
        wall, self._wall, self._tracker = self._wall, None, Tracker()
        return wall.rest() if wall else []

    def _sweeps(
        self, sweep: Sweep, slices: list[tuple[Array, float]], end: float, period: float
    ) -> list[Sweep]:
        """The slices are turned upright already, so their roll is 0 where it is known."""
        assert isinstance(sweep.scan, Cloud)
        sense = -1 if self.settings.sensor_faces == 'backward' else 1
        mounting = None if sweep.scan.rotation is None else Mounting(0.0, 1)
        roll, odometer = None if sweep.roll is None else 0.0, self._odometer
        sweeps = []
        for index, (ranges, distance) in enumerate(slices):
            step = sense * math.tau / len(ranges)
            station = Station(distance, odometer.lost) if odometer.unit == 'm' else None
            why = _NO_PIPE if ranges is _NOTHING else AROUND_A_BEND if ranges is _BENT else ''
            scan = Scan(ranges, step / 2, step, mounting=mounting, station=station, unmeasured=why)
            stamp = end - (len(slices) - 1 - index) * period
            sweeps.append(Sweep(stamp, scan, sweep.label, sweep.pose, roll))
        return sweeps


class _Wall:
    """The wall of one stretch of pipe. A slice is its ranges and its distance."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._radius = tracker, tracker.radius
        self.window = _WIDEST_WINDOW * self._radius
        self._grid = Grid(SLICES, BEAMS, self._radius / _SLICES_A_RADIUS)
        self._body, self._bends = Body(self._radius), Bends(self._radius)
        self._schedule: Schedule | None = None
        self._last_due: list[int] = []
        self._latest: tuple[Array, float] | None = None

    def add(self, points: Array, odometer: Odometer) -> list[tuple[Array, float]]:
        if self._tracker.flat or odometer.unit != 'm':
            return [(self._nearest_view(points, odometer.advance), odometer.distance)]
        width = self._grid.width
        window = min(self.window + 2 * odometer.advance, _WIDEST_WINDOW * self._radius)
        unrolled = self._tracker.unroll(points)
        self._bends.trim(unrolled[0], odometer.distance, self._tracker)
        where = unrolled, odometer.distance, window
        seen = self._enter(self._grid, BEAMS, points, where, odometer.advance)
        place = odometer.distance / width
        schedule = self._schedule = self._schedule or Schedule(place)
        due = schedule.due(place, seen / width, window / width)
        need = self._bends.usual(schedule.need * width, odometer.advance)
        self.window = 1.15 * need + 2 * self._radius
        if slices := self._slices(due):
            self._last_due = [round(slices[-1][1] / width)]
            return slices
        if schedule.unmoved or self._latest is None:
            self._latest = self._nearest_view(points, 0), odometer.distance
            return [self._latest]
        # Every cloud gets an answer, so the latest slice is looked at again.
        return self._slices(self._last_due) or [self._latest]

    def rest(self) -> list[tuple[Array, float]]:
        schedule = self._schedule
        return self._slices(schedule.rest(self.window / self._grid.width)) if schedule else []

    def _slices(self, numbers: list[int]) -> list[tuple[Array, float]]:
        slices = []
        for number in numbers:
            ranges = self._grid.section(number)
            if np.count_nonzero(ranges == ranges) >= _LEAST_SEEN * BEAMS:
                distance = number * self._grid.width
                slices.append((_BENT if self._bends.hides(distance) else ranges, distance))
                self._latest = slices[-1]
        return slices

    def _nearest_view(self, points: Array, advance: float) -> Array:
        """Return one section from one cloud, for when clouds cannot be joined."""
        window = _WIDEST_WINDOW * self._radius
        beams = min(max(int(0.8 * points.shape[1]), 32), BEAMS)
        grid = Grid(8, beams, 4 * window)
        self._enter(grid, beams, points, (self._tracker.unroll(points), 0, window), advance)
        return grid.section(0)

    def _enter(
        self,
        grid: Grid,
        beams: int,
        points: Array,
        where: tuple[Array, float, float],
        advance: float,
    ) -> Array:
        """`where` has the unrolled points, the sensor's distance and the window."""
        tracker, body = self._tracker, self._body
        seen = grid.add(points, *where, *tracker.wall(beams), body.mask, body.occupied, body.voxel)
        body.move(advance)
        return seen


def sections(sweeps: Iterable[Sweep], settings: PipeSettings) -> Iterator[Sweep]:
    """Yield the sweeps of one drive with its clouds as scans. An unusable cloud stays as it is."""
    slicer = Slicer(settings)
    for sweep in sweeps:
        try:
            yield from slicer.add(sweep)
        except InputError:
            yield sweep
    yield from slicer.finish()


def _rows(points: Array) -> Floats:
    """Return a row for each of x, y and z."""
    points = np.asarray(points)
    if points.ndim < 2 or points.shape[-1] != 3:
        raise InputError(f'A cloud has x, y and z for each point, not the shape {points.shape}.')
    check_limit('points in a cloud', points.size // 3, MAX_POINTS)
    return np.ascontiguousarray(points.reshape(-1, 3).T, np.float32)
