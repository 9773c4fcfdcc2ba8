"""Means by distance along a drive, in bounded memory."""

import math

import numpy as np

from oisvm_place.arrays import Array, Floats


class MeansByDistance:
    """Averages rows of `width` numbers in bins of `step`. Bins double once there are `most`."""

    def __init__(self, step: float, most: int, width: int) -> None:
        self.step, self._most = step, most
        self._bins: Floats = np.zeros((0, 2, width))  # Sums, and their counts.
        self._offset = 0  # The number of the first bin held, which may be spare.
        self._first, self._last = 0, -1  # Of those in use.

    def add(self, distance: float, values: Array) -> None:
        """Count in the values that are not NaN."""
        number = self.reach(distance)
        sums, counts = self._bins[number - self._offset]
        known = values == values
        np.add(sums, values, out=sums, where=known)
        counts += known

    def reach(self, distance: float) -> int:
        """Make the bins go as far as `distance`, and return the number of its bin."""
        while not self._first <= (number := math.floor(distance / self.step)) <= self._last:
            self._extend(number)
        return number

    def means(self) -> tuple[Floats, float]:
        """Return a row for each bin, NaN where nothing was added; and where the first starts."""
        used = self._used()
        with np.errstate(invalid='ignore'):
            return used[:, 0] / used[:, 1], self._first * self.step

    def _used(self) -> Floats:
        return self._bins[self._first - self._offset : self._last + 1 - self._offset]

    def _extend(self, number: int) -> None:
        if not len(self._bins):
            self._first, self._last = number, number - 1
        first, last = min(self._first, number), max(self._last, number)
        if last - first >= self._most:
            self._widen()
            return
        if first < self._offset or last >= self._offset + len(self._bins):
            used, spare = self._used(), 16 + (last - first) // 8
            self._bins = np.zeros((last - first + 1 + 2 * spare, *used.shape[1:]))
            self._offset = first - spare
            self._used()[:] = used
        self._first, self._last = first, last

    def _widen(self) -> None:
        pairs = np.pad(self._used(), [(self._first % 2, 1 - self._last % 2), (0, 0), (0, 0)])
        self._bins = pairs[::2] + pairs[1::2]
        self._offset = self._first = self._first // 2
        self._last //= 2
        self.step *= 2


def runs(flags: Array) -> list[tuple[int, int]]:
    """Return the first index of each run of true flags, and the one after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2]))


def bridged(rows: Floats, longest: float) -> Floats:
    """Fill each gap of up to `longest` empty rows with the row before, as a fast robot needs."""
    source = np.arange(len(rows))
    for first, after in runs(np.asarray(np.isnan(rows).all(axis=1))):
        if first and after - first <= longest:
            source[first:after] = first - 1
    return rows[source]
