"""Spares a parked robot the work of describing the same view again and again."""

import math
from collections.abc import Callable

import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.features import _thumbnail
from oisvm_place.features.cues import Features
from oisvm_place.features.frames import checked_image, thumbnail

ROWS, COLUMNS = 24, 32  # Of a thumbnail, whose cells average the noise away.
CHANGED_SHARE = 0.02  # Of the cells. Fewer are a blinking light, or a clock.
FLICKER = 0.2  # Lamps and the exposure may change the light of each row of cells by this share.
SHAKE = 0.1  # Of a cell: two pixels of VGA.
# A cell may differ by a share of the usual step between neighbors, within bounds in gray levels.
CONTRAST_SHARE, LEAST_TOLERANCE, MOST_TOLERANCE = 0.35, 1.5, 4.0
# A thumbnail does not show blur, which the last frame of a drive may have.
FIRST_SECONDS, LATER_SECONDS = 1.0, 20.0


class StillView:
    """Gives one camera's frames the features of the last that was described, while they look alike.

    Each is compared with that frame and not with the one before it, so a slow change adds up.
    """

    def __init__(self) -> None:
        self._features: Features | None = None
        self._shape: tuple[int, ...] = ()
        self._cells: Array = np.empty((0, 0), np.float32)
        self._described_at = self._due = -math.inf

    def features(
        self, image: Image, stamp: float, describe: Callable[[Image], Features]
    ) -> Features:
        image = checked_image(image)
        cells = thumbnail(image, min(ROWS, image.shape[0]), min(COLUMNS, image.shape[1]))
        still = image.shape == self._shape and self._looks_the_same(cells)
        if not (self._features and still and self._described_at <= stamp < self._due):
            self._features = describe(image)
            self._shape, self._cells = image.shape, cells
            self._described_at = stamp
            self._due = stamp + (LATER_SECONDS if still else FIRST_SECONDS)
        return self._features

    def _looks_the_same(self, cells: Array) -> bool:
        step = _thumbnail.mean_step(self._cells)
        tolerance = min(max(CONTRAST_SHARE * step, LEAST_TOLERANCE), MOST_TOLERANCE)
        changed = _thumbnail.changed_cells(self._cells, cells, tolerance, FLICKER, SHAKE)
        return changed <= CHANGED_SHARE * cells.size
