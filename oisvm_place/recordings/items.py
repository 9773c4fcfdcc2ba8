"""What a recording yields: frames from a camera and sweeps from a LiDAR."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from oisvm_place.arrays import Image
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.sensors.pose import Pose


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
    """One scan or cloud, with the odometry and the IMU's roll at that time, if recorded."""

    stamp: float
    scan: Scan | Cloud
    label: str | None = None
    pose: Pose | None = None
    roll: float | None = None
