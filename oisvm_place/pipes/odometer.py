"""How far along the pipe the robot is."""

import math

from oisvm_place.features.scan import Station
from oisvm_place.sensors.clock import jumped_back
from oisvm_place.sensors.pose import Pose

ASSUMED_SPEED = 0.2  # Meters a second, where a length must be estimated without odometry.
_ASSUMED_PERIOD = 0.1  # Seconds between scans whose stamps do not advance.
_SPEED_SECONDS = 1.0  # The speed that bridges a loss is the mean over about this long.
_JUMP_METERS = 0.05  # A step may miss the expected one by this, and by what follows:
_SPEED_CHANGE = 1.0  # Meters a second, from one scan to the next.
_RESTART_METERS = 0.2  # How near to its origin odometry is first seen after a reset.
_FASTEST = 5.0  # Meters a second.
_SLOWEST_UPDATE = 1.0  # Seconds for which odometry may repeat a pose and then catch up.


class Odometer:
    """Counts signed meters along the robot's heading, or seconds until odometry first comes.

    While odometry is lost, and over a jump, the robot is taken to keep its speed. If odometry comes
    back where the robot can have driven, it counts again from where it was lost.
    """

    def __init__(self) -> None:
        self.unit = 's'
        self.distance = 0.0
        self.advance = 0.0  # Unsigned meters since the last scan.
        self.rewound = False  # The last stamp jumped back.
        self.lost = False  # The distance is a guess.
        self._stamp: float | None = None
        self._pose: Pose | None = None  # The last one given.
        self._pose_distance = 0.0
        self._pose_age = self._still_for = 0.0
        self._speed: float | None = None
        self._speed_span = 0.0
        self._jump_speed = math.nan

    def update(self, stamp: float, pose: Pose | None, station: Station | None = None) -> None:
        elapsed = self._elapsed(stamp)
        if station:
            self.advance = abs(station.distance - self.distance) if self.unit == 'm' else 0.0
            self.unit, (self.distance, self.lost) = 'm', station
            return
        if pose is not None and not math.isfinite(pose.x + pose.y + pose.z + pose.yaw):
            pose = None
        if self._pose is None:
            self.advance = ASSUMED_SPEED * elapsed if pose is None else 0.0
            self.distance = self.distance + elapsed if pose is None else 0.0
            self.unit, self._pose = 's' if pose is None else 'm', pose
            return
        self._pose_age += elapsed
        step = None if pose is None else self._believed_step(self._pose, pose)
        before, self.lost = self.distance, step is None
        if step is None:
            self.distance += (ASSUMED_SPEED if self._speed is None else self._speed) * elapsed
        else:
            self.distance = self._pose_distance + step
            self._note_speed(step)
        self.advance = abs(self.distance - before)
        if pose is not None:
            self._still_for = self._still_for + self._pose_age if step == 0 else 0.0
            self._pose, self._pose_distance, self._pose_age = pose, self.distance, 0.0

    def _elapsed(self, stamp: float) -> float:
        last, self._stamp = self._stamp, stamp
        if last is None:
            return 0.0
        self.rewound = jumped_back(stamp - last)
        if self.rewound or stamp == last:
            return _ASSUMED_PERIOD
        self._stamp = max(stamp, last)  # A scan that was overtaken takes no time.
        return self._stamp - last

    def _believed_step(self, old: Pose, new: Pose) -> float | None:
        """Return the meters from one pose to the next, or None if no robot moves so."""
        if old.frame != new.frame:
            return None
        step = _travel(old, new)
        if self.rewound:  # A looping bag does return to its start.
            return step
        seconds = max(self._pose_age, _ASSUMED_PERIOD / 10)
        span = seconds + min(self._still_for, _SLOWEST_UPDATE)
        if self._speed is None:
            return step if abs(step) <= _JUMP_METERS + _FASTEST * span else None
        if abs(step - self._speed * seconds) > _RESTART_METERS and self._restarted(old, new, step):
            return None
        reach = _JUMP_METERS + _SPEED_CHANGE * span
        moved = math.dist((old.x, old.y, old.z), (new.x, new.y, new.z))
        if math.hypot(step - self._speed * seconds, moved - abs(step)) <= reach:
            self._jump_speed = math.nan
            return step
        # Two like jumps in a row are a robot that set off fast.
        speed, self._jump_speed = self._jump_speed, step / seconds
        if abs(step - speed * seconds) <= reach and abs(speed) <= _FASTEST:
            self._speed = speed
            return step
        return None

    def _restarted(self, old: Pose, new: Pose, step: float) -> bool:
        """Say whether odometry is back at its origin, or goes on from where it was lost."""
        at_origin = math.hypot(new.x, new.y) < _RESTART_METERS < math.hypot(old.x, old.y)
        return at_origin or (self.lost and abs(step) < _JUMP_METERS)

    def _note_speed(self, step: float) -> None:
        if self._pose_age > 0 and not self.rewound:
            self._speed_span = min(self._speed_span, _SPEED_SECONDS) + self._pose_age
            speed = self._speed or 0.0
            self._speed = speed + (step - speed * self._pose_age) / self._speed_span


def _travel(old: Pose, new: Pose) -> float:
    """Return the step along the heading, so that sliding sideways up the wall is no travel."""
    heading = old.yaw + math.remainder(new.yaw - old.yaw, math.tau) / 2
    ahead = (new.x - old.x) * math.cos(heading) + (new.y - old.y) * math.sin(heading)
    climb = new.z - old.z
    if abs(climb) > 3 * abs(ahead):  # In a shaft, up is ahead.
        return climb
    return math.copysign(math.hypot(ahead, climb), ahead)
