"""What an `Odometry` or a `PoseWithCovarianceStamped` says, and whether its sender is lost."""

import math
import struct
from typing import NamedTuple

from oisvm_place.sensors import rigid
from oisvm_place.sensors.pose import Fix
from oisvm_place.sensors.serialized import Layout

LOST_VARIANCE = 9999.0  # RTAB-Map's mark.
VAGUE_VARIANCE = 100.0  # Square meters.
SUDDEN = 100.0  # Times the last variance. A filter's grows without bound, but never so fast.


class ReportedPose(NamedTuple):
    frame: str
    motion: rigid.Rigid
    variances: tuple[float, ...] = ()  # Of x, y and yaw.

    def fix(self, age: float) -> Fix:
        motion = self.motion
        fix = Fix(motion[0], motion[1], rigid.yaw_of(motion), self.frame, motion[2])
        fix.age = age
        if self.variances and min(self.variances) > 0:
            x, y, yaw = self.variances
            fix.spread, fix.yaw_spread = math.sqrt(x + y), math.sqrt(yaw)
        return fix


def blend_poses(a: ReportedPose, b: ReportedPose, share: float, seconds: float) -> ReportedPose:
    if a.frame != b.frame:
        return a if share < 1 else b
    return ReportedPose(a.frame, rigid.blend(a.motion, b.motion, share, seconds), b.variances)


class PoseDecoder:
    """Gives None for a lost pose, which it tells by what the topic has said before."""

    def __init__(self, has_child: bool) -> None:
        self._has_child = has_child
        self._variance = math.inf
        self._oriented = False

    def __call__(self, message: tuple[Layout, bytes]) -> ReportedPose | None:
        try:
            frame, numbers = message[0].pose(message[1], self._has_child)
        except struct.error:
            return None
        variance = numbers[7]
        vague = not variance < VAGUE_VARIANCE and not variance < SUDDEN * self._variance
        if vague or variance == LOST_VARIANCE:
            return None
        if motion := rigid.checked(numbers[:7]):
            self._oriented = True
        elif not self._oriented and any(numbers[:3]) and not any(numbers[3:7]):
            motion = rigid.checked((*numbers[:6], 1.0))  # A cable counter has no heading.
        if not motion:
            return None
        self._variance = variance
        return ReportedPose(frame, motion, numbers[7:])
