"""The radius and the center of the pipe so far. One scan's own circle hides a ring or a step."""

import math
from bisect import insort
from collections import deque

_STEP = 0.02  # Meters between the radii that are kept.
_KEPT = 101
_LONGEST_JOINT = 0.5  # Meters, after which the new center is the pipe's.
_LONGEST_STEP = 0.3  # Meters between scans, over which sway can look like a joint.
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
        self._steps: deque[complex] = deque(maxlen=15)
        self._round_scans = 0  # In a row. A wall that is not round has no sure center.
        self._jump = 0j  # The present displacement when it began.
        self._held = 0.0  # Meters since then.

    @property
    def deviation(self) -> float:
        return self._jitter.deviation

    def displacement(
        self, center: complex, advance: float, is_round: bool, least: float
    ) -> complex:
        """Take in a scan's center, and return how far a joint has displaced it, or 0."""
        shift, step, limit = center - self._axis, center - self._last, _JUMP * self.deviation
        self._round_scans = self._round_scans + 1 if is_round and advance < _LONGEST_STEP else 0
        if self._jump:
            self._held += advance
            returned = abs(shift) < max(abs(self._jump) / 2, 0.6 * limit)
            stepped_back = (step / self._jump).real < -0.5
            if returned or stepped_back or self._held > _LONGEST_JOINT:
                self._jump, self._axis = 0j, center
        elif abs(shift) > limit and self._round_scans > 3 and not self._goes_back(shift):
            self._jump, self._held = shift, 0.0
        else:
            self._axis += (0.7 if abs(shift) < 0.7 * limit else 1) * shift
        self._jitter.update(abs(step) / math.sqrt(2), least)
        self._last = center
        self._steps.append(step)
        return shift if self._jump else 0j

    def _goes_back(self, shift: complex) -> bool:
        """Tell whether `shift` undoes a recent step, as at the end of a joint too small to see."""
        return any(abs(step + shift) < 0.6 * abs(shift) for step in self._steps)
