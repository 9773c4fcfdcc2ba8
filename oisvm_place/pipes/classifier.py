"""Names a scan: the profile says whether the wall departs, and the lessons say what that is."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.labels import HEALTHY, UNCLASSIFIED, is_healthy
from oisvm_place.sensors.pose import Pose
from oisvm_place.teaching.model import Model

_SAME_SHAPE = 0.85  # The cosine from which a taught defect explains a scan, whatever its size.
_LIKE_SHARE = 0.1  # Of its taught scans, which must have that shape.
_SAME_SIGHT = 0.3  # The relative distance within which a healthy lesson explains a departure.
_WITNESSES = 5  # Healthy scans that must have departed like that.


class Evidence(NamedTuple):
    stamp: float
    sample: Floats
    severity: float
    pose: Pose | None = None
    raw: dict[str, Array] | None = None


class Classification(NamedTuple):
    label: str
    confidence: float
    top_label: str = ''


class _Examples(NamedTuple):
    directions: Floats
    lengths: Floats
    departures: Floats


class ScanClassifier:
    """Uses one frozen model. Raw ranges are all alike, so none explains a departure away."""

    def __init__(self, model: Model, raw: bool) -> None:
        self.model, self._raw = model, raw
        self._labels = [HEALTHY if is_healthy(name) else name for name in model.labels]

    def __call__(self, evidence: Evidence) -> Classification:
        scores = self.model.scores(evidence.sample).tolist()
        best = scores.index(max(scores)) if scores else None
        top = '' if best is None else self._labels[best]
        departs = 1 / (1 + math.exp(16 * (1 - evidence.severity)))
        if evidence.severity <= 1:
            return Classification(HEALTHY, 1 - departs, top)
        for number in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
            label = self._labels[number]
            if (label != HEALTHY or number == best) and self._explains(number, evidence.sample):
                return Classification(label, _share(scores, number), top)
        return Classification(UNCLASSIFIED, departs, top)

    def _explains(self, number: int, sample: Floats) -> bool:
        directions, lengths, departures = self._examples[number]
        shape = sample if self._raw else sample[:-1]
        along, length = directions @ shape, math.sqrt(shape @ shape)
        if self._labels[number] != HEALTHY:
            # A finding's edges show the wall beside it, so a few of its scans are like anything.
            alike = departures[along >= _SAME_SHAPE * length].sum()
            return alike > 0 and alike >= min(_LIKE_SHARE * departures.sum(), 2 * _WITNESSES)
        alike = lengths * (lengths - 2 * along) + length**2 <= (_SAME_SIGHT * length) ** 2
        # The few healthy scans that noise or strays took past the threshold must excuse no defect.
        witnessed = departures[alike].sum() >= _WITNESSES * sample[-1]
        return not self._raw and bool(alike.any()) and witnessed

    @cached_property
    def _examples(self) -> list[_Examples]:
        """Of each class. A scan within its noise is none: elsewhere, a defect has that size."""
        samples = np.array(self.model.samples)
        shapes = samples if self._raw else samples[:, :-1]
        departures = np.ones(len(samples)) if self._raw else samples[:, -1]
        lengths = np.linalg.norm(shapes, axis=1)
        directions = shapes / np.maximum(lengths, 1e-12)[:, None]
        classes = np.where(departures > 0, self.model.classes, -1)
        members = (classes == number for number in range(len(self._labels)))
        return [_Examples(directions[m], lengths[m], departures[m]) for m in members]


def _share(scores: list[float], number: int) -> float:
    """Return one class's softmax."""
    best = max(scores)
    weights = [math.exp(2 * (score - best)) for score in scores]
    return weights[number] / sum(weights)
