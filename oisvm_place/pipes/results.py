"""What an inspection tells its user.

The pipe's frame has x along the drive, y to the left and z up. Clock positions are as seen
looking along x. A `wall` is the distance in meters from the pipe's axis at equal steps clockwise,
the first step starting at twelve o'clock. It is NaN where the wall was not seen.
"""

from dataclasses import dataclass, field

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.labels import HEALTHY, NOT_IN_A_PIPE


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

    @property
    def in_pipe(self) -> bool:
        return self.label != NOT_IN_A_PIPE

    @property
    def defective(self) -> bool:
        return self.label not in (HEALTHY, NOT_IN_A_PIPE)


@dataclass(frozen=True, slots=True)
class Finding:
    """One defect. The clock, the sizes and the wall are those of its worst scan."""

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


def wall_points(wall: Array) -> Floats:
    """Return a row of y and z for each step of a wall; NaN where it was not seen."""
    angles = (np.arange(len(wall)) + 0.5) * (2 * np.pi / len(wall))
    return np.column_stack([-wall * np.sin(angles), wall * np.cos(angles)])
