"""The trained model as prediction sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.kernels.base import Sample
from oisvm_place.learners.solver import Predictor
from oisvm_place.teaching.lesson import Syllabus


def _no_indices() -> Indices:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Model:
    """Frozen, so that any thread may use it while the next one is trained."""

    labels: tuple[str, ...] = ()
    predictor: Predictor | None = None
    ids: Indices = field(default_factory=_no_indices)  # Of the samples learned, in order.
    classes: Indices = field(default_factory=_no_indices)
    taught_by: Indices = field(default_factory=_no_indices)
    samples: Sequence[Sample] = ()  # Only for a subject that asks for them.
    notes: Mapping[str, Array] = field(default_factory=dict)  # What the subject derived.

    @property
    def size(self) -> int:
        """The number of basis or support vectors."""
        return len(self.predictor.store) if self.predictor else 0

    def scores(self, sample: Sample) -> Floats:
        """Return a score for each label."""
        if not self.predictor:
            return np.empty(0)
        return self.predictor.scores(sample)[: len(self.labels)]

    def knows(self, syllabus: Syllabus) -> bool:
        return (
            self.labels == syllabus.labels
            and np.array_equal(self.ids, syllabus.ids)
            and np.array_equal(self.classes, syllabus.classes)
            and np.array_equal(self.taught_by, syllabus.taught_by)
        )
