"""Whether the matches between two frames' local features agree with one motion of the camera."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.kernels import _geometry
from oisvm_place.kernels.base import Sample, Store

TOLERANCE = 0.09  # Of the image's longer side: 1.5 patches.
MOST_ZOOM = 2.0
MOST_ROLL = math.radians(25)


class Alignment(NamedTuple):
    """How a frame lies in each of some stored ones. All is NaN where either lacks positions."""

    agreeing: Floats  # The number of mutual matches that agree with one similarity transform.
    shift: Floats  # Where its center lies: right of and below theirs, in longer sides of the image.
    zoom: Floats  # How much larger things are in the stored frame.


class LocalStore(Store):
    """A store whose samples are sets of features, each from a point of an image."""

    @abstractmethod
    def partners(self, sample: Sample, positions: Indices) -> Array:
        """Return a row for each stored sample: each feature's mutual nearest there, or -1."""

    @abstractmethod
    def points(self, sample: Sample) -> Array | None:
        """Return float32 rows of x and y from the image's center, in its longer side."""

    def align(self, sample: Sample, positions: Indices, upright: bool = True) -> Alignment:
        fits: Floats = np.full((len(positions), 5), np.nan)
        if (points := self.points(sample)) is not None:
            others = [self.points(other) for other in self.samples(positions)]
            partners = self.partners(sample, positions)
            least_cosine = math.cos(MOST_ROLL) if upright else -1
            fits = _geometry.fit(points, others, partners, TOLERANCE, MOST_ZOOM, least_cosine)
        return Alignment(fits[:, 0], fits[:, 1:3], np.hypot(fits[:, 3], fits[:, 4]))
