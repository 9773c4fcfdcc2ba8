"""One sweep of a LiDAR."""

from dataclasses import dataclass, field
from typing import NamedTuple

from oisvm_place.arrays import Array


class Mounting(NamedTuple):
    """How a scanner that looks across the direction of travel sits on its robot."""

    up_angle: float  # The scan angle that points up on a level robot.
    sense: int  # 1 if the scanner's z axis points forward, and -1 if backward.


class Station(NamedTuple):
    """Where a scan that was cut from point clouds lies, which need not be where the robot is."""

    distance: float  # Meters along the pipe.
    guessed: bool  # Odometry was lost.


@dataclass(frozen=True)
class Scan:
    """The fields of a `LaserScan` that matter, in meters and radians, as the driver sent them."""

    ranges: Array
    angle_min: float
    angle_increment: float
    range_min: float = 0.0
    range_max: float = float('inf')
    mounting: Mounting | None = field(default=None, kw_only=True)  # From tf.
    station: Station | None = field(default=None, kw_only=True)
    unmeasured: str = field(default='', kw_only=True)  # Why a cloud gave no section.
