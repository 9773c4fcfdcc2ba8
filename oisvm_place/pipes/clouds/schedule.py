"""Which slices of pipe are due. All lengths are in slices, and a slice is named by its number."""

import math

import numpy as np

from oisvm_place.arrays import Array

SLICES = 2048  # That are kept around the sensor.
_SLACK = 2
_UNEVEN = 1.15  # A sector is all in view at this many times the distance of its nearest point.
_LEANING = 1.15  # That distance changes as the robot pitches, so a slice waits for so much more.


class Schedule:
    """A slice is due once the sensor has reached it and its view has swept all around it.

    An upright LiDAR sees the crown only well ahead and behind, so at the start slices must wait.
    """

    def __init__(self, place: float) -> None:
        self.need = 0.0  # How far along the pipe the sensor must look to see all around.
        self._need_ahead = 0.0
        self._place = self._lowest = self._highest = place
        self._last = round(place)  # The slice that was dealt with last.
        self._direction, self._step = 1, 0.0
        self._nearest: Array = np.zeros((2, 1))
        self._spans: list[tuple[float, float]] = []  # What the recent clouds covered.

    @property
    def unmoved(self) -> bool:
        return self._highest - self._lowest < 1

    def due(self, place: float, seen: Array, window: float) -> list[int]:
        """`seen` is what `Grid.add` returned for a cloud taken at `place`."""
        self._step, self._place = abs(place - self._place), place
        self._lowest, self._highest = min(self._lowest, place), max(self._highest, place)
        nearest = np.minimum(seen[0], seen[1])
        if nearest.max() == math.inf:
            visible = np.isfinite(nearest)
            seen, nearest = seen[:, visible], nearest[visible]
        if seen.size:
            self._nearest = _UNEVEN * seen[:2]
            self.need = _UNEVEN * float(nearest.max())
            self._need_ahead = float(self._nearest[0].max())
            ahead, behind = np.sort(seen[2:])[:, seen.shape[1] // 8].tolist()
            self._cover(place - behind - 1, place + ahead + 1, window)
        if round(place) != self._last:
            self._direction = 1 if place > self._last else -1
        due = []
        for number in self._up_to(place):
            surely = self._swept(number, _LEANING)
            if not surely and abs(number - place) < window:
                break
            self._last = number
            if (surely or self._swept(number)) and self._covered(number):
                due.append(number)
        return due

    def rest(self, window: float) -> list[int]:
        """Return the slices that still wait, and those that the sensor has seen well ahead."""
        ahead = self._nearest[0 if self._direction > 0 else 1]
        reach = max(float(np.median(ahead)) if np.isfinite(ahead).all() else 0, self._step / 2)
        numbers = self._up_to(self._place + self._direction * min(reach, window))
        return [each for each in numbers if self._swept(each) and self._covered(each)]

    def _up_to(self, place: float) -> range:
        end, step = round(place), self._direction
        start = self._last + step
        return range(end - step * min(step * (end - start), SLICES // 2), end + step, step)

    def _swept(self, number: int, margin: float = 1.0) -> bool:
        ahead = (number - self._lowest) / margin + _SLACK
        behind = (self._highest - number) / margin + _SLACK
        if min(ahead, behind) >= self.need or ahead >= self._need_ahead:
            return True
        return bool(((self._nearest[0] <= ahead) | (self._nearest[1] <= behind)).all())

    def _cover(self, start: float, end: float, window: float) -> None:
        low, high = start - window, end + window
        spans = [each for each in self._spans if each[0] < high and each[1] > low]
        touching = [each for each in spans if each[0] <= end and each[1] >= start]
        for other in touching:
            spans.remove(other)
            start, end = min(start, other[0]), max(end, other[1])
        self._spans = [*spans, (start, end)]

    def _covered(self, number: int) -> bool:
        return any(start <= number <= end for start, end in self._spans)
