"""The parts of the robot that its LiDAR sees."""

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.pipes.clouds._grid import VOXELS

_EXTENT = 6.0  # Pipe radii along each edge of the cube about the sensor.
_MEMORY = 20.0  # Radii of travel.
_NEIGHBORS: Array = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ [VOXELS**2, VOXELS, 1]


class Body:
    """Whatever stands well inside the pipe and keeps its place beside the sensor as that moves."""

    def __init__(self, radius: float) -> None:
        self.voxel = _EXTENT * radius / VOXELS
        self.mask: Array = np.ones(VOXELS**3, np.uint8)
        self.occupied = np.zeros(VOXELS**3, np.uint8)  # Since the last step.
        self._presence = np.zeros(VOXELS**3)
        self._steps, self._travel = 0, 0.0

    def move(self, advance: float) -> None:
        """Count what was occupied, once for each voxel's length that the robot drives."""
        self._travel += advance
        if self._steps and self._travel < self.voxel:
            return
        self._steps, self._travel = self._steps + 1, 0.0
        near = np.flatnonzero(self.occupied.view(bool))[:, None] + _NEIGHBORS
        share = max(1 / self._steps, _EXTENT / VOXELS / _MEMORY)
        self._presence *= 1 - share
        self._presence[near] += share  # Once for each voxel, however often it is named.
        self.mask = (self._presence > 0.75).view(np.uint8)
        self.occupied[:] = 0
