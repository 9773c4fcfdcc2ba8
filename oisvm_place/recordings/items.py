"""What a recording yields: frames from a camera and sweeps from a LiDAR."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from oisvm_place.arrays import Image
from oisvm_place.features.scan import Scan


class Pose(NamedTuple):
    """Where the robot is in the coordinate frame `frame`, in meters and radians."""

    x: float
    y: float
    yaw: float
    frame: str = 'map'
    z: float = 0.0


@dataclass(frozen=True)
class Frame:
    """One picture. Its pixels are read on first use, so a skipped frame costs nearly nothing."""

    stamp: float
    label: str | None
    pose: Pose | None
    load: Callable[[], Image] = field(repr=False, compare=False)

    @cached_property
    def image(self) -> Image:
        """The pixels, BGR or gray. Raises `InputError` if they cannot be used."""
        return self.load()


@dataclass(frozen=True)
class Sweep:
    """One scan, with the odometry and the IMU's roll at that time where they were recorded."""

    stamp: float
    scan: Scan
    label: str | None = None
    pose: Pose | None = None
    roll: float | None = None
