"""The trained model as prediction sees it, and how rooms and pipes each want theirs made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.learners.solver import Predictor, Solver
from oisvm_place.store.contents import TrainingSet
from oisvm_place.store.lesson_store import LessonStore

LEARNED = ('labels', 'ids', 'classes', 'taught_by')  # What a model has of its training set.
_no_indices = np.empty(0, np.intp).copy


@dataclass(frozen=True)
class Model:
    """Frozen, so that any thread may use it while the next one is trained."""

    labels: tuple[str, ...] = ()
    predictor: Predictor | None = None
    ids: Indices = field(default_factory=_no_indices)  # Of the samples learned, in order.
    classes: Indices = field(default_factory=_no_indices)
    taught_by: Indices = field(default_factory=_no_indices)
    samples: Sequence[Sample] = ()  # Only if its spec asks for them.
    notes: Mapping[str, Array] = field(default_factory=dict)  # What its spec derived.

    @property
    def size(self) -> int:
        """The number of basis or support vectors."""
        return len(self.predictor.store) if self.predictor else 0

    def scores(self, sample: Sample) -> Floats:
        """Return a score for each label."""
        if not self.predictor:
            return np.empty(0)
        return self.predictor.scores(sample)[: len(self.labels)]

    def knows(self, wanted: TrainingSet) -> bool:
        return all(np.array_equal(getattr(self, name), getattr(wanted, name)) for name in LEARNED)


class Meaning(NamedTuple):
    """What a correction is taken to say."""

    first: int = 0  # The samples before this one are of another place.
    conflict: int | None = None  # The lesson that it contradicts.
    overruled: Sequence[int] = ()  # The ids of that lesson's samples that take its label.


Interpret = Callable[[Model, LessonStore, str, Sequence[Sample], bool], Meaning]


@dataclass(frozen=True)
class ModelSpec:
    """`signature` holds the settings that shape samples, and `solver` those that shape the model.

    `annotate` derives, after each training, the arrays that are kept as `Model.notes`.
    `interpret` gets the label and samples of a correction, and whether its start was left open.
    """

    kind: str  # 'rooms' or 'pipes'.
    kernel: Kernel
    new_solver: Callable[[], Solver]
    signature: Mapping[str, str]
    solver: Mapping[str, str]
    annotate: Callable[[Solver, Model], Mapping[str, Array]] | None = None
    with_samples: bool = False
    with_raw: bool = True  # Whether a merge brings in what samples were made from.
    interpret: Interpret | None = None
