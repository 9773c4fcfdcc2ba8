"""What one frame or scan gave, and when and where it was taken."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

from oisvm_place.arrays import Array
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.sensors.pose import Pose


class Observation(NamedTuple):
    """One sample as it was seen. `sample` is None for input that is not fit to learn."""

    sample: Sample | None
    stamp: float | None = None
    pose: Pose | None = None
    sensor: str = ''
    raw: Mapping[str, Array] | None = None  # What the sample was made from, if that is to be kept.

    def checked(self) -> 'Observation':
        """Return it with plain floats, and without a pose that is not finite: a lost robot's."""
        stamp = None if self.stamp is None else checked_stamp(self.stamp)
        pose = None if self.pose is None else checked_pose(self.pose)
        return Observation(self.sample, stamp, pose, self.sensor, self.raw)


def checked_stamp(stamp: float) -> float:
    if not (isinstance(stamp, Real) and math.isfinite(stamp)):
        raise InputError(f'A stamp must be a number of seconds, not {stamp!r}.')
    return float(stamp)


def checked_pose(given: Pose) -> Pose | None:
    try:
        pose = Pose(*given)
        x, y, yaw, z = numbers = [float(n) for n in (pose.x, pose.y, pose.yaw, pose.z)]
    except (TypeError, ValueError):
        raise InputError(f'A pose must be x, y and yaw, not {given!r}.') from None
    return Pose(x, y, yaw, str(pose.frame), z) if all(map(math.isfinite, numbers)) else None
