"""What a taught sample keeps of its scan, so that its features can be computed again."""

import math

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.features.scan import Scan
from oisvm_place.pipes.scan_reader import Reading


def raw_scan(scan: Scan, roll: float | None, reading: Reading) -> dict[str, Array]:
    """Return a copy of the `ranges`, and a `header` of six numbers.

    Those are angle_min, angle_increment, range_min, range_max, the roll in radians and the meters
    along the pipe. The last two are NaN where they were not known.
    """
    meters = reading.distance if reading.unit == 'm' else math.nan
    sweep = scan.angle_min, scan.angle_increment, scan.range_min, scan.range_max
    header = np.array([*sweep, math.nan if roll is None else roll, meters], np.float64)
    return {'ranges': np.array(scan.ranges, np.float32), 'header': header}
