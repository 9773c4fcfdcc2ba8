"""What one scan shows of its pipe, and what is known of the sensor and the pipe beforehand."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from oisvm_place.arrays import Array, Floats, Mask
from oisvm_place.pipes.geometry import _profile
from oisvm_place.pipes.geometry.reference import Reference

FEATURES = int(_profile.FEATURES)

# A departure's channel. Each is followed on its own, so that one shows inside another.
LOCAL, LASTING, OVALITY, LEVEL, SIZE = 'local', 'lasting', 'ovality', 'level', 'size'


@dataclass(frozen=True)
class View:
    blind: Mask
    nominal_width: float = 0.0  # 0 if unknown.
    tolerance: float = 0.01  # Of the radius.
    range_offset: float = 0.0


class Void(NamedTuple):
    """A gap with no return."""

    angle: float
    arc: float
    leeway: float  # Meters that something must stand in to be too near; NaN if that is unlikely.


@dataclass(slots=True)
class Departure:
    """One way in which a scan's wall is not sound. It has a `shape`, or else `inward`."""

    channel: str
    severity: float  # Above 1.
    features: Floats  # What a learner sees.
    size: float  # Ranks the scans of one finding.
    shape: str = ''
    depth: float = math.nan  # Meters inward.
    angle: float = 0.0  # Clockwise from the top.
    arc: float = math.tau
    inward: Array | None = None  # Meters, by bin.
    void: Void | None = None


@dataclass(slots=True)
class Profile:
    """Lengths are in meters, and shares are of 1. The measurements are means over about 10 cm."""

    features: Floats  # Of the first departure, if any. The last number is 0 for a sound wall.
    severity: float
    departures: list[Departure]
    local_became: str | None  # The channel that takes over the local departure; '' if none does.
    reference: Reference
    diameter: float
    oval: complex  # Adds Re(oval e^-2iθ) to the radius; NaN if too little of the wall is seen.
    level: float
    down: float  # The angle of the floor, or of the invert.
    lining: float
    wall_loss: float
    lost: float
    seen: float
    noise: float
    wall: Array  # Radii, clockwise from the top.
    sensor: complex  # Up + i right, from the pipe's axis.
    gap: bool  # The wall lies outward just here, as at a joint.
    ribs: float  # Their height, or 0.

    @property
    def ovality(self) -> float:
        # CPython 3.11 can raise OverflowError for the abs() of a complex NaN, from a stale errno.
        return 2 * math.hypot(self.oval.real, self.oval.imag) / self.diameter
