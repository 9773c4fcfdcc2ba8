"""Names a scan: the profile says whether the wall departs, and the lessons say what that is."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.pipes.results import HEALTHY, UNCLASSIFIED
from oisvm_place.teaching.model import Model

_FAINT = 0.9  # The significance from which a learner that knows healthy walls may see a defect.
_SAME_SHAPE = 0.85  # The cosine from which a taught defect explains a scan, whatever its size.
_SAME_SIGHT = 0.3  # The relative distance within which a healthy lesson explains a departure.


class Evidence(NamedTuple):
    stamp: float
    sample: Floats
    significance: float
    severity: float


class Verdict(NamedTuple):
    label: str
    confidence: float
    top_label: str = ''


class Judge:
    """Judges by one frozen model. Raw ranges are all alike, so none explains a departure away."""

    def __init__(self, model: Model, raw: bool) -> None:
        self.model, self._raw = model, raw
        self._labels = [HEALTHY if name.casefold() == HEALTHY else name for name in model.labels]

    def __call__(self, evidence: Evidence) -> Verdict:
        scores = self.model.scores(evidence.sample).tolist()
        best = scores.index(max(scores)) if scores else None
        top = '' if best is None else self._labels[best]
        departs = 1 / (1 + math.exp(12 * (1 - evidence.severity)))
        faint = evidence.significance > _FAINT and top != HEALTHY and HEALTHY in self._labels
        if evidence.severity > 1 or faint:
            for number in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
                label = self._labels[number]
                if (label != HEALTHY or number == best) and self._explains(number, evidence.sample):
                    return Verdict(label, _share(scores, number), top)
        if evidence.severity > 1:
            return Verdict(UNCLASSIFIED, departs, top)
        return Verdict(HEALTHY, 1 - departs, top)

    def _explains(self, number: int, sample: Floats) -> bool:
        directions, lengths = self._examples[number]
        if not len(lengths):
            return False
        along, length = directions @ sample, math.sqrt(sample @ sample)
        if self._labels[number] != HEALTHY:
            return along.max() >= _SAME_SHAPE * length
        nearest = (lengths * (lengths - 2 * along)).min() + length**2
        return not self._raw and nearest <= (_SAME_SIGHT * length) ** 2

    @cached_property
    def _examples(self) -> list[tuple[Floats, Floats]]:
        """Each class's taught samples, as unit vectors and lengths."""
        samples = np.array(self.model.samples)
        lengths = np.linalg.norm(samples, axis=1)
        directions = samples / np.maximum(lengths, 1e-12)[:, None]
        members = [self.model.classes == number for number in range(len(self._labels))]
        return [(directions[member], lengths[member]) for member in members]


def _share(scores: list[float], number: int) -> float:
    """Return one class's softmax."""
    best = max(scores)
    weights = [math.exp(2 * (score - best)) for score in scores]
    return weights[number] / sum(weights)
