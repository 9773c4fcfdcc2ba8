"""What an inspection tells its user.

The pipe's frame has x along the drive, y to the left and z up. Clock positions are as seen
looking along x. A `wall` is the distance in meters from the pipe's axis at equal steps clockwise,
the first step starting at twelve o'clock. It is NaN where the wall was not seen.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.labels import HEALTHY, NOT_IN_A_PIPE

OVALITY_LIMIT = 5.0  # Percent. A stretch past a limit is a finding.
LEVEL_LIMIT = 10.0  # Percent of the height.

# What a finding looks like, whatever it was taught to be called.
FINDING_SHAPES = (
    'intrusion',  # Something narrow stands in.
    'ragged',  # Something stands in, and beams pass through it, as with roots.
    'deposit',  # Something broad and shallow lies on a part of the wall.
    'cavity',  # A part of the wall lies outward.
    'opening',  # A part of the wall gives no return: a hole, or a connection.
    'step',  # The whole wall is displaced sideways, as at a joint.
    'deformation',  # The section is oval.
    'sediment',  # A level floor that returns beams.
    'water',  # A level floor that returns hardly any.
    'lining',  # The wall lies inward all round.
    'wall loss',  # The wall lies outward over a long stretch, or all round.
)


@dataclass(frozen=True, slots=True)
class PipeState:
    """The answer to one scan. Outside a pipe, the measurements and the wall are NaN."""

    stamp: float
    label: str  # HEALTHY, a taught defect, UNCLASSIFIED or NOT_IN_A_PIPE.
    confidence: float
    top_label: str  # The learner's own answer; empty before any lesson.
    distance: float
    unit: str  # Of `distance`: 'm' of signed travel, or 's' without odometry.
    diameter: float  # Meters.
    ovality: float  # Percent: 100 (largest - mean diameter) / mean diameter.
    section_lost: float  # Percent of the cross-section.
    noise: float  # Of a range, in meters.
    clock_reference: str  # Where twelve o'clock comes from: 'imu', 'mounting' or 'sensor'.
    sensor: tuple[float, float]  # Its y and z.
    wall: Array = field(compare=False, repr=False)
    reference: Array = field(compare=False, repr=False)  # The sound pipe's wall.
    shape: str = ''  # Of the reference: 'round', 'egg', 'box' or 'measured'.
    width: float = math.nan  # Of the reference, in meters.
    height: float = math.nan
    level: float = math.nan  # Meters of water or silt above the invert; 0 if there is none.
    lining: float = math.nan  # Meters by which the wall lies inward all round.
    wall_loss: float = math.nan  # Meters by which a broad part of it lies outward.
    seen: float = 0.0  # Percent of the way around. Water and silt are measured, so they count.
    odometry_lost: bool = False
    unmeasured: str = ''  # Why there are no measurements, as a sentence; empty if there are.

    @property
    def in_pipe(self) -> bool:
        return self.label != NOT_IN_A_PIPE

    @property
    def defective(self) -> bool:
        return self.label not in (HEALTHY, NOT_IN_A_PIPE)


@dataclass(frozen=True, slots=True)
class Finding:
    """One defect. The clock, the sizes and the wall are those of one of its worst scans."""

    id: int  # From 1. It stays through corrections and further passes.
    label: str  # HEALTHY withdraws a finding that was reported before.
    confidence: float
    start: float  # Never above `end`, whichever way the robot drove.
    end: float
    unit: str  # Of `start` and `end`: 'm' or 's'.
    start_stamp: float  # Of the latest pass.
    end_stamp: float
    clock: float  # Hours, above 0 and up to 12.
    arc: float  # Degrees of the wall around `clock`; 360 for a ring.
    clock_reference: str
    depth: float  # Meters into the pipe; negative is outward, and NaN a hole with no return.
    section_lost: float
    ovality: float
    diameter: float  # Of the sound pipe around it.
    scans: int
    passes: int
    wall: Array = field(compare=False, repr=False)
    reference: Array = field(compare=False, repr=False)  # The sound pipe's wall.
    shape: str = 'deposit'  # One of FINDING_SHAPES.
    at_least: bool = False  # The depth is only a lower bound.
    open: bool = False  # The sensor is still in it, so it may grow.
    depth_error: float = math.nan  # The standard deviation of `depth` between surveys.


@dataclass(frozen=True, slots=True)
class Feature:
    """Something that belongs to the pipe, and is no defect."""

    kind: str  # 'joint', 'ribs', 'bend', 'manhole', or HEALTHY for a finding that was taught so.
    start: float
    end: float
    unit: str
    start_stamp: float
    end_stamp: float
    clock: float = math.nan  # Hours; NaN if it goes all round.
    depth: float = math.nan  # Meters: a joint's step, the height of ribs, or a finding's depth.


def wall_points(wall: Array) -> Floats:
    """Return a row of y and z for each step of a wall; NaN where it was not seen."""
    angles = (np.arange(len(wall)) + 0.5) * (2 * np.pi / len(wall))
    return np.column_stack([-wall * np.sin(angles), wall * np.cos(angles)])
