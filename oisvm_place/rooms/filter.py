"""A steady answer from a stream of noisy ones. It counts seconds, not frames."""

import math

import numpy as np

from oisvm_place.arrays import Floats

SHARPNESS = 8.0  # Turns one frame's scores into probabilities.

EVIDENCE_SECONDS = 0.2  # Frames closer than this share one frame's worth of evidence.
EVIDENCE_SHARPNESS = 12.0
# The share of frames that say nothing of the room, as when someone walks past. It bounds a frame's
# evidence, so that at the default switch rate one frame cannot change the room, and two can.
STRAY_SHARE = 0.25

STRANGENESS_SECONDS = 0.5
STRANGENESS_BOUND = 0.15  # An exact copy or a stray frame weighs no more than a clear case.
HYSTERESIS = 0.02
# The odds of being in a taught place at all are even at this strangeness, and e to 1 a step below.
EVEN_STRANGENESS, STRANGENESS_STEP = 0.03, 0.025


def probabilities(scores: Floats, sharpness: float = SHARPNESS) -> Floats:
    odds = np.exp(sharpness * (scores - scores.max()))
    return odds / odds.sum()


class RoomFilter:
    """A hidden Markov filter for which room it is, and a running mean for whether it is any.

    It starts from the `probabilities` of one frame on its own.
    """

    def __init__(self, belief: Floats, strangeness: float) -> None:
        self.belief = belief
        self.strangeness = _bounded(strangeness)
        self.known = strangeness <= 0

    @property
    def confidence(self) -> float:
        """The probability of the likeliest room, allowing that the place may be none of them."""
        against = math.exp((self.strangeness - EVEN_STRANGENESS) / STRANGENESS_STEP)
        return float(self.belief.max()) / (1 + against)

    def update(
        self, scores: Floats, strangeness: float, elapsed: float, switch_rate: float
    ) -> None:
        even = 1 / len(scores)
        stay = math.exp(-switch_rate * elapsed)
        evidence = probabilities(scores, EVIDENCE_SHARPNESS)
        evidence += STRAY_SHARE * (even - evidence)
        belief = stay * self.belief + (1 - stay) * even
        belief *= evidence ** min(1, elapsed / EVIDENCE_SECONDS)
        self.belief = belief / belief.sum()

        weight = 1 - math.exp(-elapsed / STRANGENESS_SECONDS)
        self.strangeness += weight * (_bounded(strangeness) - self.strangeness)
        self.known = self.strangeness <= (HYSTERESIS if self.known else -HYSTERESIS)


def _bounded(strangeness: float) -> float:
    return min(max(strangeness, -STRANGENESS_BOUND), STRANGENESS_BOUND)
