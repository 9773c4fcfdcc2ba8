"""Where twelve o'clock is in a scan, and how that is known."""

import math
from typing import NamedTuple

from oisvm_place.features.scan import Scan
from oisvm_place.pipes.settings import PipeSettings


class Top(NamedTuple):
    angle: float  # The scan angle of twelve o'clock.
    sense: int  # -1 if scan angles run against the clock.
    reference: str  # 'imu', 'mounting', or 'sensor' if nothing says how the scanner is mounted.


def top_of(scan: Scan, roll: float | None, settings: PipeSettings) -> Top:
    """The settings come before the scan's own mounting, since a person chose them."""
    angle, sense = math.radians(settings.up_angle), 1
    if scan.mounting and not settings.up_angle:
        angle, sense = scan.mounting
    if settings.sensor_faces == 'backward':
        sense = -1
    mounted = bool(settings.up_angle or scan.mounting)
    if roll is not None and math.isfinite(roll):
        return Top(angle - sense * roll, sense, 'imu' if mounted else 'sensor')
    return Top(angle, sense, 'mounting' if mounted else 'sensor')
