"""An estimator whose `learn_one` collects rows, since a block costs far less for each."""

import threading
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Samples
from oisvm_place.learners.estimator import KernelClassifier
from oisvm_place.learners.solver import Predictor

_CATCHING_UP = threading.Lock()  # Threads may predict at once, and the first of them learns.


class DeferringClassifier(KernelClassifier):
    """Checks a row at once, but learns it when the model is next used or enough rows wait."""

    _waiting: list[tuple[Floats, Indices]] | None = None
    _most_waiting: float = 1000

    def partial_fit(self, X: Samples, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples. New labels may come at any time; `classes` only announces some."""
        self._catch_up()
        return super().partial_fit(X, y, classes)

    def _start(self, samples: Samples) -> None:
        super()._start(samples)
        self._waiting = [] if self._dense else None

    def _learn_one(self, samples: Samples, classes: Indices) -> None:
        if self._waiting is None:
            self.solver_.learn(samples, classes)
            return
        self.kernel_.checked_diagonal(samples)
        self._waiting.append((np.array(samples), classes))
        if len(self._waiting) >= self._most_waiting:
            self._catch_up()

    def _present(self) -> Predictor:
        if self._waiting is None or self._predictor is not None:
            return super()._present()
        with _CATCHING_UP:
            self._catch_up()
            return super()._present()

    def _catch_up(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self.solver_.learn(*map(np.concatenate, zip(*waiting)))
