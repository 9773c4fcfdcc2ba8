"""A robot with a LiDAR, driving through a pipe that has defects.

Angles around the pipe are clockwise from the top. Points in the cross-section are complex
numbers, up + i right. A scan or a cloud is taken at one instant.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from oisvm_place.arrays import Array, Floats
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.labels import HEALTHY
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.labels import intervals_of
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.simulation.pipe_defects import KINDS, Defect
from oisvm_place.simulation.pipe_lidar import Lidar3D
from oisvm_place.simulation.pipe_wall import Pipework, TrueProfile, Wall

SCAN_RATE = 10.0
SPEED = 0.2
START_STAMP = 1_700_000_000.0
SMALLEST_DEPTH = 0.008

# As measured on a still RPLIDAR A2: a third of the variance is shared between neighboring beams.
SHARED_VARIANCE = 0.34
SHARED_DECAY = 0.87
DROPOUT_RATE = 0.012
SPIKE_RATE = 0.0015

RANGE_MIN, RANGE_MAX = 0.05, 12.0
_SCANS_AT_ONCE = 50


@dataclass(frozen=True)
class Drive:
    """One drive, the same for the same fields. Lengths are in meters."""

    seed: int = 0
    scans: int = 1000
    diameter: float = 0.6
    beams: int = 360
    noise: float = 0.008
    smallest: float = 0.0  # Times the noise. A scan of a shallower defect has no label.
    bias: float = 0.0  # Added to every range.
    pipework: Pipework | None = None  # Without it, the sound pipe is a perfect cylinder.

    def stations(self) -> Floats:
        """Return where along the pipe each scan is taken."""
        speeds = SPEED * (1 + 0.2 * self._wander(self._random('speed'), self.scans))
        return np.cumsum(speeds / SCAN_RATE) - speeds[0] / SCAN_RATE

    def defects(self) -> list[Defect]:
        """Return defects of every kind in turn, from barely visible to gross."""
        random, far_end = self._random('defects'), self.stations()[-1]
        defects: list[Defect] = []
        while True:
            for name in random.permutation(list(KINDS)):
                start = (defects[-1].end if defects else 0.6) + random.uniform(0.5, 1.5)
                defect = self._random_defect(random, str(name), start)
                if defect.end > far_end - 0.3:
                    return defects
                defects.append(defect)

    def truth(self) -> list[tuple[Defect | None, float]]:
        """Return for each scan the defect that it cuts, and how deep that is there."""
        return _cuts(self.defects(), self.stations())

    def profile(self, stations: Floats, defects: Sequence[Defect] = ()) -> TrueProfile:
        """Return the true measurements of the pipe at `stations`."""
        return self._wall(defects).profile(stations)

    def sweeps(
        self, defects: Sequence[Defect] | None = None, stations: Floats | None = None
    ) -> Iterator[Sweep]:
        """Yield labeled scans with odometry and roll. Scan angle 0 is up on a level robot."""
        stations = self.stations() if stations is None else stations
        defects = self.defects() if defects is None else defects
        cuts, wall = _cuts(defects, stations), self._wall(defects)
        sensors, rolls, tilts = self._motion(wall, stations)
        random, step = self._random('sensor'), math.tau / self.beams
        angles = -math.pi + step * np.arange(self.beams)
        if self.pipework:
            casts = _cast_scans(wall, stations, sensors, angles, rolls, tilts)
        else:
            casts = (
                _cast_in_cylinder(sensor, _tilted(angles + roll, tilt), self.diameter / 2, *cut)
                for sensor, roll, tilt, cut in zip(sensors, rolls, tilts, cuts)
            )
        for index, (ranges, pose) in enumerate(zip(casts, wall.poses(stations))):
            yield Sweep(
                START_STAMP + index / SCAN_RATE,
                Scan(self._measure(random, ranges), -math.pi, step, RANGE_MIN, RANGE_MAX),
                self._label(*cuts[index]),
                pose,
                float(rolls[index]),
            )

    def clouds(
        self,
        lidar: Lidar3D,
        defects: Sequence[Defect] | None = None,
        stations: Floats | None = None,
    ) -> Iterator[Sweep]:
        """Yield the clouds of a 3D LiDAR. A label is that of the wall beside the sensor."""
        stations = self.stations() if stations is None else stations
        defects = self.defects() if defects is None else defects
        cuts, wall = _cuts(defects, stations), self._wall(defects)
        sensors, rolls, tilts = self._motion(wall, stations)
        random = self._random('sensor')
        for index, pose in enumerate(wall.poses(stations)):
            beams, tilt = lidar.beams(index), tilts[index]
            robot = Rotation.from_euler('xyz', [rolls[index], -tilt.real, -tilt.imag])
            ahead, left, up = (robot * lidar.rotation).apply(beams).T
            ranges = wall.cast(stations[index], sensors[index], ahead, up - 1j * left, RANGE_MAX)
            ranges = self._measure(random, ranges)
            ranges[~np.isfinite(ranges) | (ranges < RANGE_MIN)] = np.nan
            cloud = Cloud.of(
                (beams * ranges[:, None]).astype(np.float32), lidar.rotation.as_matrix()
            )
            label = self._label(*cuts[index])
            yield Sweep(START_STAMP + index / SCAN_RATE, cloud, label, pose, float(rolls[index]))

    def _wall(self, defects: Sequence[Defect]) -> Wall:
        return Wall(self.diameter, self.pipework or Pipework(), defects, self._random('wall'))

    def _label(self, defect: Defect | None, depth: float) -> str | None:
        if defect is None:
            return HEALTHY
        return defect.label if depth >= self.smallest * self.noise else None

    def _random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    def _random_defect(self, random: np.random.Generator, name: str, start: float) -> Defect:
        kind, radius = KINDS[name], self.diameter / 2
        arc = math.radians(random.uniform(*kind.arcs))
        depth = SMALLEST_DEPTH * (kind.gross * radius / SMALLEST_DEPTH) ** random.random()
        length, angle = random.uniform(*kind.lengths), random.uniform(0, math.tau)
        return Defect(name, start, length, arc * radius if name == 'void' else depth, angle, arc)

    @staticmethod
    def _wander(random: np.random.Generator, count: int) -> Floats:
        """Return a smooth signal between -1 and 1, with periods of 3 to 20 seconds."""
        periods, phases = random.uniform(3, 20, (3, 1)), random.uniform(0, math.tau, (3, 1))
        return np.sin(math.tau * np.arange(count) / SCAN_RATE / periods + phases).mean(axis=0)

    def _motion(self, wall: Wall, stations: Floats) -> tuple[Array, Floats, Array]:
        """Return the sensor's position, its roll, and its tilt as pitch + i yaw."""
        random, radius, count = self._random('motion'), self.diameter / 2, len(stations)
        mount = radius * random.uniform(0.05, 0.3) * np.exp(1j * random.uniform(0, math.tau))
        sway = 0.05 * radius * (self._wander(random, count) + 1j * self._wander(random, count))
        shake = 0.001 * (random.normal(size=count) + 1j * random.normal(size=count))
        rolls = math.radians(15) * self._wander(random, count)
        tilts = math.radians(4) * (self._wander(random, count) + 1j * self._wander(random, count))
        lift, lean = wall.ride(stations)
        return mount * np.exp(1j * rolls) + sway + shake + lift, rolls, tilts + lean

    def _measure(self, random: np.random.Generator, ranges: Floats) -> Array:
        """Add noise that grows with the range, stray returns and dropouts; round to millimeters."""
        own, drift = random.normal(size=(2, len(ranges)))
        decay = SHARED_DECAY ** (360 / self.beams)
        drift[1:] *= math.sqrt(1 - decay**2)
        shared = lfilter([1], [1, -decay], drift)
        error = math.sqrt(1 - SHARED_VARIANCE) * own + math.sqrt(SHARED_VARIANCE) * shared
        spread = self.noise * (0.5 + np.minimum(ranges / self.diameter, 1))
        measured = ranges + self.bias + spread * error
        chance = random.random(len(ranges))
        stray = chance < SPIKE_RATE
        measured[stray] *= random.uniform(0.4, 1.6, stray.sum())
        measured[chance > 1 - DROPOUT_RATE] = np.inf
        return measured.round(3).astype(np.float32)


def write_drive(path: str | Path, seed: int = 0, **drive: Any) -> None:
    """Write a `Drive` as a ROS 2 bag with scans, odometry, an IMU and labels."""
    labeled = []
    with BagWriter(path) as bag:
        for sweep in Drive(seed, **drive).sweeps():
            bag.sweep(sweep)
            labeled.append((sweep.stamp, sweep.label))
        bag.labels(intervals_of(labeled))


def _cuts(defects: Sequence[Defect], stations: Floats) -> list[tuple[Defect | None, float]]:
    cuts: list[tuple[Defect | None, float]] = [(None, 0.0)] * len(stations)
    for defect in defects:
        for index in np.flatnonzero((stations > defect.start) & (stations < defect.end)):
            cuts[index] = defect, float(defect.depth_at(stations[index]))
    return cuts


def _tilted(angles: Floats, tilt: complex | Array) -> Array:
    """Return what remains of unit rays in the cross-section when the scan plane leans."""
    toward = tilt / np.abs(tilt)
    turned = np.exp(1j * angles) / toward
    return (turned.real * np.cos(np.abs(tilt)) + 1j * turned.imag) * toward


def _cast_scans(
    wall: Wall, stations: Floats, sensors: Array, angles: Floats, rolls: Floats, tilts: Array
) -> Iterator[Floats]:
    """Yield each scan's ranges. It meets defects as they are at its station, as its label says."""
    for first in range(0, len(stations), _SCANS_AT_ONCE):
        some = slice(first, first + _SCANS_AT_ONCE)
        turned, tilt = angles + rolls[some, None], tilts[some, None]
        along = -np.cos(turned - np.angle(tilt)) * np.sin(np.abs(tilt))
        across = _tilted(turned, tilt)
        origin = stations[some, None], sensors[some, None]
        yield from wall.cast(*origin, along, across, RANGE_MAX, defects_at_origin=True)


def _cast_in_cylinder(
    sensor: complex, rays: Array, radius: float, defect: Defect | None, depth: float
) -> Floats:
    """Return the range at which each ray first meets the wall."""
    along, square = (sensor * rays.conj()).real, np.abs(rays) ** 2
    sound = (np.sqrt(along**2 + square * (radius**2 - abs(sensor) ** 2)) - along) / square
    if defect is None:
        return sound
    if defect.kind == 'void':
        return sound * defect.wall(1.0, depth, np.angle(sensor + sound * rays))
    reach = 1.3 * depth + 1e-6
    steps = np.maximum(sound[:, None] + np.linspace(-reach, reach, 24), 0)
    points = sensor + steps * rays[:, None]
    beyond = np.abs(points) - defect.wall(radius, depth, np.angle(points))
    beam, hit = np.arange(len(rays)), np.maximum((beyond > 0).argmax(axis=1), 1)
    before, after = beyond[beam, hit - 1], beyond[beam, hit]
    near, far = steps[beam, hit - 1], steps[beam, hit]
    return near + (far - near) * before / (before - after)
