"""One sweep of a LiDAR."""

from dataclasses import dataclass

from oisvm_place.arrays import Array


@dataclass(frozen=True)
class Scan:
    """The fields of a `LaserScan` that matter, in meters and radians, as the driver sent them."""

    ranges: Array
    angle_min: float
    angle_increment: float
    range_min: float = 0.0
    range_max: float = float('inf')
