"""How far along the pipe the robot is."""

import math

from oisvm_place.sensors.clock import jumped_back
from oisvm_place.sensors.pose import Pose

ASSUMED_SPEED = 0.2  # Meters a second, where a length must be estimated without odometry.
_ASSUMED_PERIOD = 0.1  # Seconds between scans whose stamps do not advance.
_FASTEST = 5.0  # Meters a second. A faster step is a reset of the odometry.
_STALE_SECONDS = 2.0


class Odometer:
    """Counts signed meters along the robot's heading, or seconds while there is no odometry."""

    def __init__(self) -> None:
        self.advance = 0.0  # Unsigned meters since the last scan.
        self.rewound = False  # The last stamp jumped back.
        self._meters = self._seconds = 0.0
        self._stamp: float | None = None
        self._pose: Pose | None = None
        self._pose_age = math.inf

    @property
    def unit(self) -> str:
        return 'm' if self._pose_age <= _STALE_SECONDS else 's'

    @property
    def distance(self) -> float:
        return self._meters if self._pose_age <= _STALE_SECONDS else self._seconds

    def update(self, stamp: float, pose: Pose | None) -> None:
        elapsed, self.rewound = 0.0, False
        if self._stamp is not None:
            self.rewound = jumped_back(stamp - self._stamp)
            elapsed = stamp - self._stamp if stamp > self._stamp else _ASSUMED_PERIOD
        self._stamp = stamp
        self._seconds += elapsed
        self._pose_age += elapsed
        if pose is None or not math.isfinite(pose.x + pose.y + pose.z + pose.yaw):
            self.advance = ASSUMED_SPEED * elapsed
            return
        step = _travel(self._pose, pose) if self._pose and self._pose.frame == pose.frame else 0.0
        # A looping bag does return to its start, so its jump counts.
        if abs(step) > 1 + _FASTEST * self._pose_age and not self.rewound:
            step = 0.0
        self._meters += step
        self.advance, self._pose, self._pose_age = abs(step), pose, 0.0


def _travel(old: Pose, new: Pose) -> float:
    """Return the step along the heading, so that sliding sideways up the wall is no travel."""
    heading = old.yaw + math.remainder(new.yaw - old.yaw, math.tau) / 2
    ahead = (new.x - old.x) * math.cos(heading) + (new.y - old.y) * math.sin(heading)
    climb = new.z - old.z
    if abs(climb) > 3 * abs(ahead):  # In a shaft, up is ahead.
        return climb
    return math.copysign(math.hypot(ahead, climb), ahead)
