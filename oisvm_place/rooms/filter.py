"""A steady answer from a stream of noisy ones."""

import math

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.rooms.settings import FilterSettings

SHARPNESS = 8.0
EVIDENCE_SECONDS = 0.2
NOVELTY_SECONDS = 0.5


def probabilities(scores: Floats) -> Floats:
    odds = np.exp(SHARPNESS * (scores - scores.max()))
    return odds / odds.sum()


class RoomFilter:
    def __init__(self) -> None:
        self.belief: Floats | None = None
        self.novelty = 1.0

    def update(
        self,
        chances: Floats,
        novelty: float,
        elapsed: float,
        limit: float,
        settings: FilterSettings,
    ) -> bool:
        if self.belief is None:
            self.belief, self.novelty = chances, novelty
        else:
            stay = math.exp(-settings.switch_rate * elapsed)
            prior = stay * self.belief + (1 - stay) / len(chances)
            belief = prior * chances ** min(1, elapsed / EVIDENCE_SECONDS)
            self.belief = belief / belief.sum()
            self.novelty += (1 - math.exp(-elapsed / NOVELTY_SECONDS)) * (novelty - self.novelty)
        return self.novelty <= limit
