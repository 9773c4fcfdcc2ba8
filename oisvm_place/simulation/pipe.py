"""A robot with a LiDAR, driving through a pipe that has defects.

Angles around the pipe are clockwise from the top. Points in the cross-section are complex
numbers, up + i right. A scan is taken at one instant and at one station along the pipe.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

from oisvm_place.arrays import Array, Floats
from oisvm_place.features.scan import Scan
from oisvm_place.labels import HEALTHY
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.labels import intervals_of
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.sensors.pose import Pose

SCAN_RATE = 10.0
SPEED = 0.2
START_STAMP = 1_700_000_000.0
SMALLEST_DEPTH = 0.008

# As measured on a still RPLIDAR A2: a third of the variance is shared between neighboring beams.
SHARED_VARIANCE = 0.34
SHARED_DECAY = 0.87
DROPOUT_RATE = 0.012
SPIKE_RATE = 0.0015


@dataclass(frozen=True)
class Kind:
    label: str
    gross: float  # The largest depth, as a share of the radius.
    arcs: tuple[float, float]  # Degrees.
    lengths: tuple[float, float]  # Meters.
    taper: float  # The share of the length, at each end, over which it fades.


KINDS = {
    'deposit': Kind('deposit', 0.35, (30, 120), (0.2, 0.6), 0.2),
    'ring': Kind('deposit', 0.25, (360, 360), (0.12, 0.4), 0.2),
    'intrusion': Kind('intrusion', 0.5, (10, 25), (0.08, 0.2), 0.1),
    'hole': Kind('hole', 0.4, (10, 40), (0.08, 0.25), 0.1),
    'void': Kind('hole', 0.4, (8, 40), (0.08, 0.25), 0.0),  # A hole with no return.
    'deformation': Kind('deformation', 0.16, (360, 360), (0.4, 1.0), 0.25),
    # The wall is off-center from the joint until the wheels, behind the sensor, ride over it.
    'joint': Kind('displaced joint', 0.2, (360, 360), (0.12, 0.25), 0.0),
}


@dataclass(frozen=True)
class Defect:
    kind: str  # One of KINDS.
    start: float  # Meters along the pipe.
    length: float
    depth: float  # Meters. For a void, which has none, its width.
    angle: float = 0.0  # Of its middle, in radians.
    arc: float = math.tau

    @property
    def label(self) -> str:
        return KINDS[self.kind].label

    @property
    def end(self) -> float:
        return self.start + self.length

    def depth_at(self, station: float) -> float:
        inside = min(station - self.start, self.end - station) / self.length
        taper = KINDS[self.kind].taper
        if inside < taper:
            return self.depth * math.sin(math.pi / 2 * inside / taper) ** 2 if inside > 0 else 0.0
        return self.depth

    def wall(self, radius: float, depth: float, angles: Floats) -> Floats:
        """Return the wall's distance from the axis, where the defect is `depth` deep."""
        turn = (angles - self.angle + math.pi) % math.tau - math.pi
        across = np.minimum(np.abs(turn) / (self.arc / 2), 1)
        match self.kind:
            case 'deposit':
                return radius - depth * (1 - across**2)
            case 'intrusion':
                return radius - depth * (1 - across**6)
            case 'hole':
                return radius + depth * (1 - across**6)
            case 'ring':
                return radius - depth * (0.9 + 0.1 * np.cos(turn))
            case 'deformation':
                return radius - depth * np.cos(2 * turn)
            case 'joint':
                return np.sqrt(radius**2 - (depth * np.sin(turn)) ** 2) - depth * np.cos(turn)
        return np.where(across < 1, np.inf, radius)


@dataclass(frozen=True)
class Drive:
    """One drive, the same for the same fields. Lengths are in meters."""

    seed: int = 0
    scans: int = 1000
    diameter: float = 0.6
    beams: int = 360
    noise: float = 0.008
    smallest: float = 0.0  # Times the noise. A scan of a shallower defect has no label.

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

    def sweeps(
        self, defects: Sequence[Defect] | None = None, stations: Floats | None = None
    ) -> Iterator[Sweep]:
        """Yield labeled scans with odometry and roll. Scan angle 0 is up on a level robot."""
        stations = self.stations() if stations is None else stations
        cuts = _cuts(self.defects() if defects is None else defects, stations)
        sensors, rolls, tilts = self._motion(len(stations))
        random, step = self._random('sensor'), math.tau / self.beams
        angles = -math.pi + step * np.arange(self.beams)
        for index, (defect, depth) in enumerate(cuts):
            rays = _tilted(np.exp(1j * (angles + rolls[index])), tilts[index])
            ranges = _cast(sensors[index], rays, self.diameter / 2, defect, depth)
            yield Sweep(
                START_STAMP + index / SCAN_RATE,
                Scan(self._measure(random, ranges), -math.pi, step, 0.05, 12.0),
                self._label(defect, depth),
                Pose(float(stations[index]), 0.0, 0.0, 'odom'),
                float(rolls[index]),
            )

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

    def _motion(self, count: int) -> tuple[Array, Floats, Array]:
        """Return the sensor's position, its roll, and its tilt as pitch + i yaw."""
        random, radius = self._random('motion'), self.diameter / 2
        mount = radius * random.uniform(0.05, 0.3) * np.exp(1j * random.uniform(0, math.tau))
        sway = 0.05 * radius * (self._wander(random, count) + 1j * self._wander(random, count))
        shake = 0.001 * (random.normal(size=count) + 1j * random.normal(size=count))
        rolls = math.radians(15) * self._wander(random, count)
        tilts = math.radians(4) * (self._wander(random, count) + 1j * self._wander(random, count))
        return mount * np.exp(1j * rolls) + sway + shake, rolls, tilts

    def _measure(self, random: np.random.Generator, ranges: Floats) -> Array:
        """Add noise that grows with the range, stray returns and dropouts; round to millimeters."""
        own, drift = random.normal(size=(2, self.beams))
        decay = SHARED_DECAY ** (360 / self.beams)
        drift[1:] *= math.sqrt(1 - decay**2)
        shared = lfilter([1], [1, -decay], drift)
        error = math.sqrt(1 - SHARED_VARIANCE) * own + math.sqrt(SHARED_VARIANCE) * shared
        spread = self.noise * (0.5 + np.minimum(ranges / self.diameter, 1))
        measured = ranges + spread * error
        chance = random.random(self.beams)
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
            cuts[index] = defect, defect.depth_at(stations[index])
    return cuts


def _tilted(rays: Array, tilt: complex) -> Array:
    """Return what remains of unit rays in the cross-section when the scan plane leans."""
    toward = tilt / abs(tilt)
    turned = rays / toward
    return (turned.real * math.cos(abs(tilt)) + 1j * turned.imag) * toward


def _cast(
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
