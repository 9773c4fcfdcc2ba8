"""SIFT descriptors (Lowe) of Harris-Laplace points, from the detector's own pyramid."""

from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.features import _sift
from oisvm_place.features.harris_laplace import pyramid, strongest_points
from oisvm_place.kernels.matching import DESCRIPTOR_LENGTH, POSITION_STEPS
from oisvm_place.settings import Settings, setting

# The width of each of a descriptor's 4 × 4 cells. Lowe's 3 suits blobs; corners look alike up
# close, and what tells them apart lies farther out.
_CELL_SIGMAS = 4


@dataclass(frozen=True)
class HarrisLaplaceSift(Settings):
    """Describes an image by a uint8 row of 128 for each point that `HarrisLaplace` finds.

    Lamps and sunlit patches have the strongest corners. `relative` gives shadows their share.
    """

    max_points: int = setting(100, 'Most interest points in an image', low=1)
    upright: bool = setting(True, "Use the image's axes, not each point's dominant direction")
    root: bool = setting(True, 'Take square roots of the histogram (RootSIFT)')
    relative: bool = setting(False, 'Choose points by their contrast relative to the local light')
    positions: bool = setting(False, 'End each row with x and y, where 128 is the center')

    def __call__(self, image: Image) -> Array:
        levels = pyramid(image)
        points = strongest_points(levels, self.max_points, self.relative)
        rows = np.empty((len(points), DESCRIPTOR_LENGTH + 2 * self.positions), np.uint8)
        _sift.describe(*levels, points, _CELL_SIGMAS, self.upright, self.root, rows)
        if self.positions:
            size = np.array(image.shape[1::-1])
            steps = POSITION_STEPS * (0.5 + (points[:, :2] + 0.5 - size / 2) / size.max())
            rows[:, DESCRIPTOR_LENGTH:] = steps
        return rows
