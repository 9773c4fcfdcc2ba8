"""A steady answer from a stream of noisy ones. It counts seconds, not frames."""

import bisect
import math
from collections import deque

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.rooms.settings import FilterSettings

SHARPNESS = 8.0  # Turns one frame's scores into probabilities.

EVIDENCE_SECONDS = 0.2  # Frames closer than this share one frame's worth of evidence.
EVIDENCE_SHARPNESS = 12.0
# The share of frames that say nothing of the room, as when someone walks past. It bounds a frame's
# evidence, so that at the default switch rate one frame cannot change the room, and two can.
STRAY_SHARE = 0.25

FAMILIARITY_SECONDS = 0.4
LEAST_FAMILIARITY, MOST_FAMILIARITY = -1.0, 1.6  # A stray frame weighs no more than a clear case.
HYSTERESIS = 0.02
TOLERANCE_POWER = 3
# In good conditions taught places look very familiar, and untaught ones somewhat. So the limit
# rises by a share of what the best recent frames had to spare.
RECENT_SECONDS, RECENT_FRAMES, RECENT_PERCENTILE = 60.0, 2000, 90
SPARE_FAMILIARITY, RISE = 0.5, 0.5
# The odds of being in a taught place at all are even at this margin, and e to 1 a step above.
EVEN_MARGIN, MARGIN_STEP = -0.08, 0.12


def probabilities(scores: Floats, sharpness: float = SHARPNESS) -> Floats:
    odds = np.exp(sharpness * (scores - scores.max()))
    return odds / odds.sum()


class RoomFilter:
    """A hidden Markov filter for which room it is, and a running mean for whether it is any.

    It starts from one frame on its own. Each camera needs its own.
    """

    def __init__(self, scores: Floats, familiarity: float, settings: FilterSettings) -> None:
        self.belief = probabilities(scores)
        self.familiarity = _bounded(familiarity)
        self.margin = self.familiarity + _allowance(settings)
        self.known = self.margin >= 0
        self._seconds = 0.0
        self._recent: deque[tuple[float, float]] = deque()
        self._sorted: list[float] = []  # Their familiarities.

    @property
    def confidence(self) -> float:
        """The probability of the likeliest room, allowing that the place may be none of them."""
        against = math.exp((EVEN_MARGIN - self.margin) / MARGIN_STEP)
        return float(self.belief.max()) / (1 + against)

    def update(
        self,
        scores: Floats,
        familiarity: float,
        elapsed: float,
        settings: FilterSettings,
        shows_conditions: bool = False,
    ) -> None:
        even = 1 / len(scores)
        stay = math.exp(-settings.switch_rate * elapsed)
        evidence = probabilities(scores, EVIDENCE_SHARPNESS)
        evidence += STRAY_SHARE * (even - evidence)
        belief = stay * self.belief + (1 - stay) * even
        belief *= evidence ** min(1, elapsed / EVIDENCE_SECONDS)
        self.belief = belief / belief.sum()

        weight = 1 - math.exp(-elapsed / FAMILIARITY_SECONDS)
        self.familiarity += weight * (_bounded(familiarity) - self.familiarity)
        self._seconds += elapsed
        if shows_conditions:
            self._recent.append((self._seconds, self.familiarity))
            bisect.insort(self._sorted, self.familiarity)
        self.margin = self.familiarity - self._rise() + _allowance(settings)
        self.known = self.margin >= (-HYSTERESIS if self.known else HYSTERESIS)

    def _rise(self) -> float:
        recent, values, oldest = self._recent, self._sorted, self._seconds - RECENT_SECONDS
        while recent and (recent[0][0] <= oldest or len(recent) > RECENT_FRAMES):
            del values[bisect.bisect_left(values, recent.popleft()[1])]
        good = values[len(values) * RECENT_PERCENTILE // 100] if values else 0.0
        return RISE * max(0.0, good - SPARE_FAMILIARITY)


def _allowance(settings: FilterSettings) -> float:
    return TOLERANCE_POWER * math.log(settings.novelty_tolerance)


def _bounded(familiarity: float) -> float:
    return min(max(familiarity, LEAST_FAMILIARITY), MOST_FAMILIARITY)
