"""The radius and the center of the pipe so far. One scan's own circle hides a ring or a step."""

import math
from bisect import bisect_left, insort
from collections import deque

_STEP = 0.02  # Meters between the radii that are kept.
_KEPT = 251
_MEDIAN_STEP = 0.954  # Between two draws of a unit Gaussian.
_LONGEST_JOINT = 0.5  # Meters, after which the new center is the pipe's.
_JOINT_SCANS = 6  # A fast robot gets so many of a joint, however far they reach.
_LONGEST_STEP = 0.3  # Meters between scans, over which sway can look like a joint.
_FOLLOWING = 0.7  # The share of a small shift by which the axis follows it.
_JUMP = 5.0  # Deviations.


class _Jitter:
    """The deviation of a signal, from its steps. Outliers barely count."""

    def __init__(self, deviation: float) -> None:
        self.deviation, self._steps = deviation, 0

    def update(self, step: float, least: float) -> None:
        self._steps += 1
        rate, ratio = max(1 / (self._steps + 3), 0.01), min(step / self.deviation, 3.0)
        self.deviation = max(self.deviation * math.sqrt(1 + rate * (ratio**2 - 1)), least)


class _Median:
    """Of the latest `most` values."""

    def __init__(self, values: list[float], most: int) -> None:
        self._kept, self._sorted, self._most = deque(values), sorted(values), most
        self.value = self._sorted[len(values) // 2]

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, value: float) -> None:
        self._kept.append(value)
        insort(self._sorted, value)
        if len(self._kept) > self._most:
            del self._sorted[bisect_left(self._sorted, self._kept.popleft())]
        self.value = self._sorted[len(self._sorted) // 2]


class RecentRadius:
    """The median over the last five meters."""

    def __init__(self, radius: float, least: float) -> None:
        self._radii = _Median([radius], _KEPT)
        # A median, since rings may come so often that a mean would take their edges for noise.
        self._steps = _Median([4 * least] * 5, _KEPT)
        self._last, self._least, self._travel = radius, least, 0.0

    @property
    def median(self) -> float:
        return self._radii.value

    @property
    def deviation(self) -> float:
        """Of a sound scan's radius about the median."""
        return max(self._steps.value, self._least) * math.sqrt(1 + 1.6 / len(self._radii))

    def update(self, radius: float, advance: float, sound: bool, least: float) -> None:
        self._steps.add(abs(radius - self._last) / _MEDIAN_STEP)
        self._last, self._least = radius, least
        # A narrowing is likelier a deposit than a new pipe, so it is slower to be believed.
        self._travel += advance if sound or radius > self.median else advance / 3
        if self._travel >= _STEP or (sound and len(self._radii) < 10):
            self._travel = min(max(self._travel - _STEP, 0.0), _STEP)
            self._radii.add(radius)


class RecentCenter:
    """Sway moves the center a little with each scan. A joint moves it at once."""

    def __init__(self, center: complex, deviation: float) -> None:
        self._axis = self._last = center
        self._jitter = _Jitter(10 * deviation)
        self._steps: deque[complex] = deque(maxlen=15)
        self._sway = 0j  # The recent mean step.
        self._steady_scans = 0  # In a row. A change of the wall's shape moves the center too.
        self._jump = 0j  # The present displacement, after its last sudden step.
        self._was_round = False
        self._jumped_round = False  # If not, the jump may be the fit's, and ends with that shape.
        self._held = 0.0  # Meters since then.
        self._accepted = 0j  # The last displacement that lasted, until it is undone.

    @property
    def deviation(self) -> float:
        return self._jitter.deviation

    def displacement(
        self, center: complex, advance: float, is_round: bool, same_shape: bool, least: float
    ) -> complex:
        """Take in a scan's center, and return how far a joint has displaced it, or 0."""
        shift, step, limit = center - self._axis, center - self._last, _JUMP * self.deviation
        steady, self._was_round = same_shape or (is_round and self._was_round), is_round
        self._steady_scans = self._steady_scans + 1 if steady and advance < _LONGEST_STEP else 0
        if self._jump:
            self._held += min(advance, _LONGEST_JOINT / (_JOINT_SCANS - 0.5))
            returned = abs(shift) < max(abs(self._jump) / 2, 0.6 * limit)
            stepped_back = (step / self._jump).real < -0.5
            over = returned or stepped_back or not (steady or self._jumped_round)
            if over or self._held > _LONGEST_JOINT:
                self._accepted = 0j if over else self._jump
                self._jump, self._axis = 0j, center
            elif abs(step) > limit:
                self._jump = shift
        elif abs(shift) > limit and _undoes(shift, self._accepted):
            self._accepted, self._axis = 0j, center
        elif abs(shift) > limit and self._is_sudden(shift, limit):
            self._jump, self._held, self._jumped_round = shift, 0.0, is_round
        else:
            self._axis += (_FOLLOWING if abs(shift) < 0.7 * limit else 1) * shift
        self._jitter.update(abs(step) / math.sqrt(2), least)
        if abs(step) < limit:
            self._sway += 0.3 * (step - self._sway)
        self._last = center
        self._steps.append(step)
        # Sway must not make a joint grow, or a faint false one would soon look certain.
        return shift * min(abs(self._jump / shift), 1.0) if self._jump else 0j

    def _is_sudden(self, shift: complex, limit: float) -> bool:
        """Tell a joint from sway that goes on, and from the end of a joint too small to see."""
        if self._steady_scans < 3 or abs(shift - self._sway / _FOLLOWING) < 0.9 * limit:
            return False
        return not any(_undoes(shift, step) for step in self._steps)


def _undoes(shift: complex, step: complex) -> bool:
    return abs(step + shift) < 0.6 * abs(shift)
