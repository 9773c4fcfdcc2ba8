"""One sweep of a 3D LiDAR."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from oisvm_place.arrays import Array, Floats


@dataclass(frozen=True)
class Cloud:
    """Its points are read on first use, so that a bad message fails where it can be skipped."""

    load: Callable[[], Array] = field(repr=False)
    rotation: Floats | None = None  # From tf: the matrix that turns its points to the robot's axes.

    @classmethod
    def of(cls, points: Array, rotation: Floats | None = None) -> 'Cloud':
        return cls(lambda: points, rotation)

    @cached_property
    def points(self) -> Array:
        """A row of x, y and z for each beam, in meters from the sensor. NaN or 0 is no return."""
        return self.load()
