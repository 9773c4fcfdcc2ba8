"""The radius and the center of the pipe so far. One scan's own circle hides a ring or a step."""

import math
from bisect import insort
from collections import deque

_STEP = 0.02  # Meters between the radii that are kept.
_KEPT = 101
_LONGEST_JOINT = 0.5  # Meters, after which the new center is the pipe's.
_JUMP = 5.0  # Deviations.


class _Jitter:
    """The deviation of a signal, from its steps. Outliers barely count."""

    def __init__(self, deviation: float) -> None:
        self.deviation, self._steps = deviation, 0

    def update(self, step: float, least: float) -> None:
        self._steps += 1
        rate, ratio = max(1 / (self._steps + 3), 0.01), min(step / self.deviation, 3.0)
        self.deviation = max(self.deviation * math.sqrt(1 + rate * (ratio**2 - 1)), least)


class RecentRadius:
    """The median over the last two meters."""

    def __init__(self, radius: float, deviation: float) -> None:
        self._kept, self._sorted = deque([radius]), [radius]
        self._last, self._travel = radius, 0.0
        self._jitter = _Jitter(4 * deviation)

    @property
    def median(self) -> float:
        return self._sorted[len(self._sorted) // 2]

    @property
    def deviation(self) -> float:
        """Of a sound scan's radius about the median."""
        return self._jitter.deviation * math.sqrt(1 + 1.6 / len(self._kept))

    def update(self, radius: float, advance: float, sound: bool, least: float) -> None:
        self._jitter.update(abs(radius - self._last) / math.sqrt(2), least)
        self._last = radius
        # A narrowing is likelier a deposit than a new pipe, so it is slower to be believed.
        self._travel += advance if sound or radius > self.median else advance / 4
        if self._travel >= _STEP or (sound and len(self._kept) < 10):
            self._travel = min(max(self._travel - _STEP, 0.0), _STEP)
            self._kept.append(radius)
            insort(self._sorted, radius)
            if len(self._kept) > _KEPT:
                self._sorted.remove(self._kept.popleft())


class RecentCenter:
    """Sway moves the center a little with each scan. A joint moves it at once."""

    def __init__(self, center: complex, deviation: float) -> None:
        self._axis = self._last = center
        self._jitter = _Jitter(10 * deviation)
        self._jump = 0.0  # The size of the present displacement when it began.
        self._held = 0.0  # Meters since the axis was last seen.

    @property
    def deviation(self) -> float:
        return self._jitter.deviation

    def displacement(self, center: complex) -> complex:
        """Return how far a joint has displaced `center`, or 0."""
        shift, limit = center - self._axis, _JUMP * self.deviation
        if self._jump and abs(shift) < max(self._jump / 2, 0.8 * limit):
            self._jump = 0.0
        elif not self._jump and abs(shift) > limit and abs(center - self._last) > 0.7 * limit:
            self._jump = abs(shift)
        return shift if self._jump else 0j

    def update(self, center: complex, advance: float, sound: bool, least: float) -> None:
        self._jitter.update(abs(center - self._last) / math.sqrt(2), least)
        self._last = center
        if self._held > _LONGEST_JOINT or (sound and self._held and not self._jump):
            self._axis, self._jump, self._held = center, 0.0, 0.0
        elif sound and not self._jump:
            self._axis += 0.7 * (center - self._axis)
        else:
            self._held += advance
