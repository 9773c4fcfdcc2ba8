"""The solvers as teaching and the estimators see them: numbered classes, and no scikit-learn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Sample, Samples, Store


@dataclass(frozen=True)
class Predictor:
    """A trained model that later training does not touch, so that any thread may use it.

    Each class is scored against the rest. A class without samples scores -1, and a lone one +1.
    """

    store: Store
    positions: Indices  # Where the store's samples stand among all that were learned.
    weights: Floats  # Classes by stored samples.
    bias: Floats

    def scores(self, sample: Sample) -> Floats:
        return self.scores_of_row(self.store.row(sample))

    def scores_of_row(self, row: Floats) -> Floats:
        """Return the scores of the sample that has these kernel values against the store."""
        return self.weights @ row + self.bias

    def all_scores(self, samples: Samples) -> Floats:
        return self.store.rows(samples) @ self.weights.T + self.bias


class Solver(ABC):
    """A mutable, single-threaded solver. Classes count from 0, and may appear at any time."""

    @abstractmethod
    def learn(self, samples: Samples, classes: Indices) -> None:
        """Append `samples` to those learned, in this order."""

    def fit(self, samples: Samples, classes: Indices) -> None:
        """Learn a whole set on a new solver, as well as it can be learned in any order."""
        self.learn(samples, classes)

    @abstractmethod
    def predictor(self) -> Predictor:
        """Return the present model, sharing the last one's store if that is unchanged."""


class EditableSolver(Solver):
    """A solver that takes things back without starting again."""

    def learn_roughly(self, samples: Samples, classes: Indices) -> None:
        """Learn enough of `samples` to answer with, and leave slow work to `refine`."""
        self.learn(samples, classes)

    def refine(self) -> bool:
        """Finish what `learn_roughly` left, and say whether that changed the model."""
        return False

    @abstractmethod
    def relabel(self, classes: Indices) -> None:
        """Give every learned sample its class anew."""

    @abstractmethod
    def keep(self, kept: Mask) -> None:
        """Unlearn the samples that are not `kept`. The others close ranks."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Return, as plain numeric arrays, all but the samples that `restore` needs."""

    @abstractmethod
    def restore(self, state: Mapping[str, Array], samples: Samples) -> None:
        """Make a new solver continue from `state`, given all the samples that it had learned."""
