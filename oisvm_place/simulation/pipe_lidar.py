"""The beams of simulated 3D LiDARs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from oisvm_place.arrays import Floats

_RINGS = 16


@dataclass(frozen=True)
class Lidar3D:
    """A 'spinning' one has 16 rings about its z axis; a 'rosette' never repeats around its x."""

    pattern: str = 'spinning'
    points: int = 7200
    mounting: tuple[float, float, float] = (0, 0, 0)  # Roll, pitch and yaw on the robot; degrees.
    field_of_view: float = 0.0  # Degrees across the rings or the rosette; 0 is 30 or 70.

    @property
    def rotation(self) -> Rotation:
        """Turns the sensor's frame into the robot's."""
        return Rotation.from_euler('xyz', self.mounting, degrees=True)

    def beams(self, cloud: int) -> Floats:
        """Return a unit vector in the sensor's frame for each beam of a drive's nth cloud."""
        if self.pattern == 'spinning':
            half = math.radians(self.field_of_view or 30) / 2
            turn = np.linspace(0, math.tau, self.points // _RINGS, endpoint=False)
            turn, rise = (
                each.ravel() for each in np.meshgrid(turn, np.linspace(-half, half, _RINGS))
            )
            return np.column_stack(
                [np.cos(rise) * np.cos(turn), np.cos(rise) * np.sin(turn), np.sin(rise)]
            )
        # Two prisms turn against each other, at rates that have no common period.
        phase = math.tau * (cloud + np.arange(self.points) / self.points)
        spot = np.exp(1j * 9 * math.e * phase) + np.exp(-1j * 5 * math.pi * phase)
        off = np.abs(spot) * math.radians(self.field_of_view or 70) / 4
        around = np.angle(spot)
        return np.column_stack(
            [np.cos(off), np.sin(off) * np.cos(around), np.sin(off) * np.sin(around)]
        )
