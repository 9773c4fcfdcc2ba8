"""The local defects of a simulated pipe. Angles are clockwise from the top."""

import math
from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Floats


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

    def depth_at(self, stations: float | Floats) -> Floats:
        return self.depth * fade(
            stations, self.start, self.end, KINDS[self.kind].taper * self.length
        )

    def wall(self, radius: float, depth: float | Floats, angles: Floats) -> Floats:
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


def fade(stations: float | Floats, start: float, end: float, ramp: float) -> Floats:
    """Return 0 outside a stretch, rising smoothly to 1 over `ramp` meters at each end."""
    inside = np.minimum(stations - start, end - stations)
    return np.sin(math.pi / 2 * np.clip(inside / max(ramp, 1e-12), 0, 1)) ** 2
