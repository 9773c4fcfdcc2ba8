"""A pipe as it is built and as it ages, and where a beam meets it.

A station is meters along the axis. Points in the cross-section are complex numbers, up + i right,
and angles are clockwise from the top.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.pipe_defects import Defect, fade

JOINT_WIDTH, JOINT_DEPTH, JOINT_STEP = 0.016, 0.010, 0.001
SHAFT_HEIGHT = 2.0  # Of a manhole, above the axis.
_AXLES = 0.15, 0.45  # Meters behind the sensor.
_HOP = 0.003  # Of a wheel at a joint.
_MIRRORED = math.cos(math.radians(6))  # Water returns only a beam that is this near to vertical.
_ANGLES = np.linspace(-math.pi, math.pi, 1441)
_LENGTHS = 4096  # Pipe lengths, after which their flaws repeat.


@dataclass(frozen=True)
class Stretch:
    """Something that goes on along the pipe.

    `size` is the level of 'silt' or 'water' and the thickness of a 'lining' or a 'wall loss' (of
    the upper half), in meters; the ovality of a 'deflection', in percent; and the turn of a 'bend'
    to the left, in degrees. A 'manhole' has none: its shaft is as wide as it is long.
    """

    kind: str
    start: float
    end: float
    size: float = 0.0
    ramp: float = 0.5  # Meters over which it grows to its size.


@dataclass(frozen=True)
class Pipework:
    """All about a pipe but its size and its local defects. Lengths are in meters."""

    shape: str = 'round'  # Or 'egg' (2:3), 'box' (5:4) or 'horseshoe'. The diameter is the width.
    joints: float = 0.0  # Their spacing. They lie at its multiples, and 0 is none.
    ribs: float = 0.0  # Their pitch. They are a fifth of it deep, outward.
    ovality: float = 0.0  # Percent. Each pipe length has from half of this to all of it.
    stretches: tuple[Stretch, ...] = ()

    def joint_stations(self, length: float) -> Array:
        return np.arange(self.joints, length, self.joints) if self.joints else np.empty(0)


class TrueProfile(NamedTuple):
    """A value for each station, in meters or percent."""

    width: Floats
    height: Floats
    diameter: Floats  # The mean.
    ovality: Floats
    level: Floats
    section_lost: Floats


class Wall:
    def __init__(
        self,
        diameter: float,
        pipework: Pipework,
        defects: Sequence[Defect],
        random: np.random.Generator,
    ) -> None:
        self._radius, self._pipework, self._defects = diameter / 2, pipework, defects
        self._outline = self._radius * _outline(pipework.shape)
        self._ovalities = pipework.ovality * random.uniform(0.5, 1, _LENGTHS)
        self._steps = JOINT_STEP * random.normal(size=(_LENGTHS, 2)) @ np.array([1, 1j])

    def profile(self, stations: Floats) -> TrueProfile:
        along, angles = np.meshgrid(stations, _ANGLES[:-1], indexing='ij')
        wall = self._reach(along, angles, along)
        level = np.maximum(self._size('silt', stations), self._size('water', stations))
        surface = (self._invert(stations) + level)[:, None] / np.minimum(np.cos(angles), -1e-9)
        kept = np.where(level[:, None], np.minimum(wall, surface), wall) ** 2
        return TrueProfile(
            np.ptp(wall * np.sin(angles), axis=1),
            np.ptp(wall * np.cos(angles), axis=1),
            2 * wall.mean(axis=1),
            self._ovality(stations),
            level,
            100 * np.maximum(1 - kept.mean(axis=1) / np.mean(self._outline[:-1] ** 2), 0),
        )

    def poses(self, stations: Floats) -> Iterator[Pose]:
        """Yield the odometry of a robot that follows the axis."""
        places, headings = stations + 0j, self._heading(stations)
        if headings.any():
            path = np.linspace(min(stations.min(), 0), stations.max(), 10_000)
            course = np.cumsum(np.exp(1j * self._heading(path))) * (path[1] - path[0])
            places = np.interp(stations, path, path[0] + course - course[0])
        for place, heading in zip(places, headings):
            yield Pose(float(place.real), float(place.imag), float(heading), 'odom')

    def ride(self, stations: Floats) -> tuple[Array, Array]:
        """Return how the floor and the bends move the sensor, and how they tilt it."""
        front, rear = (self._floor(stations - behind) for behind in _AXLES)
        pitch = (front - rear) / (_AXLES[1] - _AXLES[0])
        lag = self._heading(stations) - self._heading(stations - sum(_AXLES) / 2)
        return front + _AXLES[0] * (pitch + 0.5j * lag), pitch + 1j * lag

    def cast(
        self,
        station: float | Floats,
        sensor: complex | Array,
        along: Floats,
        across: Array,
        farthest: float,
        defects_at_origin: bool = False,
    ) -> Floats:
        """Return the range of each unit ray, whose parts are `along` and `across` the pipe."""
        shape = along.shape
        start, sensor, along, across = map(
            np.ravel, np.broadcast_arrays(station, sensor, along, across)
        )

        def room(rays: Array, ranges: Floats) -> tuple[Floats, Floats]:
            """Return how far the rays' ends are from the wall or the silt, and from the water."""
            stations = start[rays] + ranges * along[rays]
            points = sensor[rays] + ranges * across[rays]
            if self._stretches('bend'):
                points += self._swerve(start[rays], stations)
            return self._room(stations, points, start[rays] if defects_at_origin else stations)

        near, far = np.zeros((2, len(along)))
        rays: Array = np.arange(len(along))
        while len(rays):
            left = np.minimum(*room(rays, far[rays]))
            going = (left > 0) & (far[rays] < farthest)
            rays, left = rays[going], left[going]
            near[rays] = far[rays]
            # Short steps along the pipe, so that no beam passes through a defect.
            stride = (0.02 + 0.04 * near[rays]) / np.maximum(np.abs(along[rays]), 0.02)
            far[rays] += np.minimum((0.8 * left + 0.004) / (np.abs(across[rays]) + 1e-9), stride)
        rays = np.flatnonzero(far < farthest)
        near, far = near[rays], far[rays]
        for _ in range(8):
            middle = (near + far) / 2
            free = np.minimum(*room(rays, middle)) > 0
            near, far = np.where(free, middle, near), np.where(free, far, middle)
        mirrored = (room(rays, far)[1] <= 0) & (-across[rays].real < _MIRRORED)
        ranges = np.full(len(along), np.inf)
        ranges[rays] = np.where(mirrored, np.inf, (near + far) / 2)
        return ranges.reshape(shape)

    def _room(self, stations: Floats, points: Array, cuts: Floats) -> tuple[Floats, Floats]:
        if spacing := self._pipework.joints:
            points = points - self._steps.take(
                np.floor(stations / spacing).astype(int), mode='wrap'
            )
        solid = self._reach(stations, np.angle(points), cuts) - np.abs(points)
        for manhole in self._stretches('manhole'):
            middle, half = (manhole.start + manhole.end) / 2, (manhole.end - manhole.start) / 2
            shaft = half - np.hypot(stations - middle, points.imag)
            ends = np.minimum(points.real, SHAFT_HEIGHT - points.real)
            solid = np.maximum(solid, np.minimum(shaft, ends))
        return np.minimum(solid, self._above('silt', stations, points)), self._above(
            'water', stations, points
        )

    def _above(self, kind: str, stations: Floats, points: Array) -> Floats:
        if not self._stretches(kind):
            return np.full(len(stations), np.inf)
        level = self._size(kind, stations)
        return np.where(level > 0, points.real - self._invert(stations) - level, np.inf)

    def _reach(self, stations: Floats, angles: Array, cuts: Floats) -> Floats:
        """Return the wall's distance from the axis, with the defects as they are at `cuts`."""
        built = self._pipework
        if built.shape == 'round':
            wall = np.full(angles.shape, self._radius)
        else:
            wall = np.interp(angles, _ANGLES, self._outline)
        if built.ovality or self._stretches('deflection'):
            wall *= 1 - self._ovality(stations) / 100 * np.cos(2 * angles, dtype=np.float32)
        if built.joints:
            off = np.abs(stations - built.joints * np.rint(stations / built.joints))
            wall += JOINT_DEPTH * ((off < JOINT_WIDTH / 2) & (stations > built.joints / 2))
        if built.ribs:
            wall += built.ribs / 5 * np.sin(math.pi * stations / built.ribs) ** 2
        wall -= self._size('lining', stations)
        if self._stretches('wall loss'):
            wall += self._size('wall loss', stations) * fade(angles, -math.pi / 2, math.pi / 2, 0.4)
        first, last = cuts.min(initial=np.inf), cuts.max(initial=-np.inf)
        for defect in self._defects:
            if defect.start < last and defect.end > first:
                cut = (cuts > defect.start) & (cuts < defect.end)
                depths = defect.depth_at(cuts[cut])
                wall[cut] += defect.wall(self._radius, depths, angles[cut]) - self._radius
        return wall

    def _ovality(self, stations: Floats) -> Floats:
        lengths = stations / (self._pipework.joints or 3.0)
        lengths -= _LENGTHS * np.floor(lengths / _LENGTHS)
        ovality = np.interp(lengths, np.arange(_LENGTHS), self._ovalities)
        for each in self._stretches('deflection'):
            ovality += (each.size - ovality) * fade(stations, each.start, each.end, each.ramp)
        return ovality

    def _invert(self, stations: Floats) -> Floats:
        return -self._outline[0] * (1 - self._ovality(stations) / 100)

    def _floor(self, stations: Floats) -> Floats:
        """Return how far a wheel is lifted. It sinks halfway into silt."""
        lift = self._size('silt', stations) / 2 + self._invert(stations) + self._outline[0]
        if spacing := self._pipework.joints:
            lift += _HOP * fade((stations + 0.04) % spacing, 0, 0.08, 0.04)
        return lift

    def _heading(self, stations: Floats) -> Floats:
        heading = np.zeros(stations.shape)
        for bend in self._stretches('bend'):
            heading += np.interp(stations, [bend.start, bend.end], [0, math.radians(bend.size)])
        return heading

    def _swerve(self, starts: Floats, stations: Floats) -> Array:
        """Return how far a straight beam has left the axis, to second order in the turn."""
        aside = np.zeros(len(stations))
        for bend in self._stretches('bend'):
            entry, leave = (np.clip(each, bend.start, bend.end) for each in (starts, stations))
            turned = math.radians(bend.size) * (leave - entry) / (bend.end - bend.start)
            aside += turned * (stations - (entry + leave) / 2)
        return 1j * aside

    def _size(self, kind: str, stations: Floats) -> Floats:
        total = np.zeros(stations.shape)
        for each in self._stretches(kind):
            total += each.size * fade(stations, each.start, each.end, each.ramp)
        return total

    def _stretches(self, kind: str) -> list[Stretch]:
        return [each for each in self._pipework.stretches if each.kind == kind]


def _outline(shape: str) -> Floats:
    """Return the wall's distance at `_ANGLES` from the middle of its height, for a width of 2."""
    up, side = np.cos(_ANGLES), np.abs(np.sin(_ANGLES))

    def arc(center: complex, radius: float) -> Floats:
        toward = center.real * up + center.imag * side
        return toward + np.sqrt(np.maximum(toward**2 + radius**2 - abs(center) ** 2, 0))

    match shape:
        case 'round':
            return np.ones(len(_ANGLES))
        case 'box':
            return 1 / np.maximum(side, np.abs(up) / 0.8)
        case 'egg':  # A crown of radius 1, flanks of 3 and an invert of 1/2, all tangent.
            turn = np.abs(_ANGLES)
            parts = [turn < math.atan2(1, 0.5), turn < math.atan2(0.4, -1.3)]
            return np.select(parts, [arc(0.5, 1), arc(0.5 - 2j, 3)], arc(-1, 0.5))
        case 'horseshoe':  # A half circle, on flanks and an invert of radius 2.
            return np.where(up > 0, 1, np.minimum(arc(-1j, 2), arc(1, 2)))
    raise ValueError(f'A pipe is round, egg, box or horseshoe, not {shape}.')
