"""What a bend keeps a 3D LiDAR from measuring. Lengths are in meters.

An upright LiDAR sees the crown only from well ahead or behind. Around a bend, such a view cannot be
placed on the wall.
"""

import math

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.pipes.clouds.tracker import Tracker

AROUND_A_BEND = 'Near a bend, this sensor sees part of the wall only from too far away.'
_ADAPTATION = 0.02  # Of the usual reach, for each radius of travel.
_MARGIN = 1.15


class Bends:
    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._reach = math.nan  # How far along the pipe the sensor usually looks to see all around.
        self._hidden: list[tuple[float, float]] = []

    def usual(self, need: float, advance: float) -> float:
        """Follow a cloud's `need`, and return it within the usual.

        Points from around a bend land where water returns none, and seem a view worth waiting for.
        """
        if not self._reach > 0:
            self._reach = need
        most = _ADAPTATION * advance / self._radius * self._reach
        self._reach += max(min(need - self._reach, most), -most)
        return min(need, _MARGIN * self._reach)

    def trim(self, along: Array, station: float, tracker: Tracker) -> None:
        """Note what a cloud has to see around a bend, and make any farther point no return."""
        # A pattern that never repeats fills the wall from well beyond its nearest points.
        reach = max(self._reach, min(2.5 * self._reach, 4 * self._radius))
        lengths = tracker.straight(reach)
        if min(lengths) < reach:  # A bend on one side also tilts the axis on the other.
            for sense, length in zip((1, -1), lengths):
                start = length if length < reach else reach / 2
                self._hide(*sorted((station + sense * start, station + sense * reach)))
            along[np.abs(along) > reach] = math.inf

    def hides(self, station: float) -> bool:
        return any(start <= station <= end for start, end in self._hidden)

    def _hide(self, start: float, end: float) -> None:
        apart = []
        for other in self._hidden:
            if other[0] - self._radius <= end and start <= other[1] + self._radius:
                start, end = min(start, other[0]), max(end, other[1])
            else:
                apart.append(other)
        self._hidden = [*apart[-20:], (start, end)]
