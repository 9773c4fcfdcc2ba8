"""The wall of a drive, slit along its top and laid flat."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.geometry.section import SECTORS
from oisvm_place.pipes.odometer import ASSUMED_SPEED
from oisvm_place.pipes.results import PipeState

_MOST_COLUMNS = 6000
_FINEST = 0.04  # Meters a column.
_SHORTEST_PATCH = 1.0  # Meters. A shorter one is a hole or a defect's shadow.


class Patch(NamedTuple):
    start: float
    end: float
    from_clock: float
    to_clock: float


class UnrolledWall:
    """Mean depths by distance and clock. Its columns widen as the drive grows, to bound memory."""

    def __init__(self) -> None:
        self.step = self._per_meter = math.nan  # In the unit of the distances.
        self.start, self.end = math.inf, -math.inf
        self._columns: dict[int, Floats] = {}  # Sums of depths, above their counts.
        self._diameters: dict[int, float] = {}  # Of the last sound scan in each column.
        self.diameter = self.noise = math.nan  # The latest sound diameter, and the mean noise.
        self.scans = 0

    def add(self, state: PipeState) -> None:
        if not self.scans:
            self._per_meter = 1 if state.unit == 'm' else 1 / ASSUMED_SPEED
            self.step, self.diameter, self.noise = _FINEST * self._per_meter, state.diameter, 0.0
        self.scans += 1
        self.noise += (state.noise - self.noise) / self.scans
        self.start, self.end = min(self.start, state.distance), max(self.end, state.distance)
        while self.end - self.start > _MOST_COLUMNS * self.step:
            self._widen()
        if state.label == HEALTHY:
            self.diameter = state.diameter
        number = math.floor(state.distance / self.step)
        if (column := self._columns.get(number)) is None:
            column = self._columns[number] = np.zeros((2, SECTORS), np.float32)
        seen = state.wall == state.wall
        np.add(column[0], self.diameter / 2 - state.wall, out=column[0], where=seen)
        column[1] += seen
        self._diameters[number] = self.diameter

    @property
    def diameters(self) -> Floats:
        return np.array(list(self._diameters.values()))

    def picture(self) -> tuple[Floats, float]:
        """Return meters inward by clock and column, NaN where unseen; and where it starts."""
        numbers = np.array(sorted(self._columns))
        sums, counts = np.stack([self._columns[number] for number in numbers], axis=2)
        inward = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        # A fast robot leaves columns out, and the one before stands in across a short gap.
        wanted = np.arange(numbers[0], numbers[-1] + 1)
        before = np.searchsorted(numbers, wanted, side='right') - 1
        gaps = np.append(np.diff(numbers), 1)[before]
        picture = inward[:, before]
        picture[:, (wanted > numbers[before]) & (gaps * self.step > 0.2 * self._per_meter)] = np.nan
        return picture, numbers[0] * self.step

    def blind_patches(self) -> list[Patch]:
        """Return the sectors that went unseen for a meter or more, while the rest was seen."""
        picture, origin = self.picture()
        unseen = np.isnan(picture)
        unseen &= ~unseen.all(axis=0)
        seam = int(unseen.sum(axis=1).argmin())
        rolled = np.ascontiguousarray(np.roll(unseen, -seam, axis=0), np.uint8)
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(rolled, connectivity=4)
        shortest = min(_SHORTEST_PATCH * self._per_meter / self.step, 0.9 * picture.shape[1])
        patches = []
        for number, (left, _, width, _, _) in enumerate(boxes[1:].tolist(), 1):
            often = np.flatnonzero((regions[:, left : left + width] == number).mean(axis=1) > 0.25)
            if width >= shortest and len(often):
                ends = (origin + self.step * column for column in (left, left + width))
                start, end = (min(max(at, self.start), self.end) for at in ends)
                edges = (seam + np.array([often[0], often[-1] + 1])) * 12 / SECTORS
                patches.append(Patch(start, end, *(edges % 12)))
        return sorted(patches)

    def _widen(self) -> None:
        columns, self._columns = self._columns, {}
        for number, column in columns.items():
            self._columns[number // 2] = self._columns.get(number // 2, 0) + column
        self._diameters = {number // 2: size for number, size in self._diameters.items()}
        self.step *= 2
