"""The wall of a drive, slit along its top and laid flat."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Floats


class Patch(NamedTuple):
    start: float
    end: float
    from_clock: float
    to_clock: float


@dataclass(frozen=True)
class UnrolledWall:
    """Meters inward from the sound pipe, by clock and by distance; NaN where it was not seen."""

    inward: Floats
    origin: float  # Where the first column starts.
    step: float

    def blind_patches(self, shortest: float) -> list[Patch]:
        """Return the sectors that went unseen for `shortest` or more, while the rest was seen."""
        unseen = np.isnan(self.inward)
        unseen &= ~unseen.all(axis=0)
        sectors, columns = unseen.shape
        seam = int(unseen.sum(axis=1).argmin())
        rolled = np.ascontiguousarray(np.roll(unseen, -seam, axis=0), np.uint8)
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(rolled, connectivity=4)
        patches = []
        for number, (left, _, width, _, _) in enumerate(boxes[1:].tolist(), 1):
            if width < min(shortest / self.step, 0.9 * columns):
                continue
            often = np.flatnonzero((regions[:, left : left + width] == number).mean(axis=1) > 0.25)
            if len(often):
                start, end = (self.origin + self.step * at for at in (left, left + width))
                edges = (seam + np.array([often[0], often[-1] + 1])) * 12 / sectors
                patches.append(Patch(start, end, *(edges % 12).tolist()))
        return sorted(patches)
