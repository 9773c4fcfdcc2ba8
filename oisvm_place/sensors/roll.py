"""The robot's roll, from an IMU that is mounted in any way."""

import math
import struct
from typing import NamedTuple

from oisvm_place.sensors import rigid
from oisvm_place.sensors.rigid import Vector
from oisvm_place.sensors.serialized import Layout
from oisvm_place.sensors.transforms import BODIES


class Up(NamedTuple):
    """The direction against gravity, in the IMU's frame."""

    frame: str
    vector: Vector


def decode_up(message: tuple[Layout, bytes]) -> Up | None:
    """Read an `Imu`'s orientation, or else its acceleration."""
    try:
        frame, (i, j, k, w, variance, x, y, z, acceleration_variance) = message[0].imu(message[1])
    except struct.error:
        return None
    # A driver with no orientation says so by -1, or leaves the quaternion at its default.
    gravity = acceleration_variance != -1 and (x or y or z)
    if variance != -1 and (i or j or k or (w and not gravity)):
        x, y, z = 2 * (i * k - w * j), 2 * (w * i + j * k), w * w - i * i - j * j + k * k
    elif not gravity:
        return None
    length = math.hypot(x, y, z)
    return Up(frame, (x / length, y / length, z / length)) if 0 < length < math.inf else None


def blend_up(a: Up, b: Up, share: float, seconds: float) -> Up:
    """A roll is never carried on past the last reading: vibration would make it wild."""
    if share > 1 or a.frame != b.frame:
        return b
    (x, y, z), (x2, y2, z2) = a.vector, b.vector
    return Up(a.frame, (x + share * (x2 - x), y + share * (y2 - y), z + share * (z2 - z)))


def roll_of(up: Vector, mounting: rigid.Rigid) -> float:
    _, left, top = rigid.rotate(mounting, up)
    return math.atan2(left, top)


class UnknownMounting:
    """For an IMU that tf does not know: its frame's name tells the axes, or else gravity does.

    The robot is taken to start within 45° of level, so the axis nearest to gravity is its top. If
    that is z, x is ahead. Otherwise it is the axis that leans least, since a pipe is nearly level.
    """

    def __init__(self, first: Up) -> None:
        self.frame = first.frame
        top = max(range(3), key=lambda axis: abs(first.vector[axis]))
        self._top, self._sign = top, math.copysign(1, first.vector[top])
        self._ahead = 0 if top == 2 else None
        if self.frame.endswith(BODIES):
            self._top, self._sign, self._ahead = 2, 1, 0
        elif 'optical' in self.frame and top != 2:
            self._ahead = 2
        self._leaning = 0.0  # How much more the axis after the top has leaned than the one before.

    def roll(self, up: Vector) -> float:
        after, before = (self._top + 1) % 3, (self._top + 2) % 3
        self._leaning += up[after] ** 2 - up[before] ** 2
        ahead = self._ahead if self._ahead is not None else before if self._leaning > 0 else after
        left = up[before] if ahead == after else -up[after]  # Top × ahead.
        return math.atan2(self._sign * left, self._sign * up[self._top])
