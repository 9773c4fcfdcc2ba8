"""The papers' baselines: SVMs that are trained anew, to the tolerance of LIBSVM."""

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.against_rest import Expansion, assemble, counted
from oisvm_place.learners.kernel_cache import CACHE_BYTES
from oisvm_place.learners.lasvm_passes import solve_in_passes
from oisvm_place.learners.solver import Predictor, Solver

_TAU = 1e-3
_MAX_PASSES = 100  # They end with the first in which no pair of all the samples violates by τ.


class BatchSolver(Solver):
    """Keeps every sample, and trains on them all when it is asked for a changed model."""

    def __init__(self, kernel: Kernel, C: float) -> None:
        self._kernel, self._C = kernel, C
        self._store = kernel.store()
        self._classes: Indices = np.empty(0, np.intp)
        self._positions: Indices = np.empty(0, np.intp)
        self._counts: Indices = np.empty(0, np.intp)
        self._last: Predictor | None = None
        self._changed = True

    def learn(self, samples: Samples, classes: Indices) -> None:
        self._kernel.checked_diagonal(samples)
        self._store.extend(samples)
        self._classes = np.append(self._classes, classes)
        self._positions = np.append(self._positions, self._counts.sum() + np.arange(len(classes)))
        self._counts = counted(self._counts, classes)
        self._changed = True

    def predictor(self) -> Predictor:
        if self._last is None or self._changed:
            self._last = assemble(
                self._solve(), self._counts, self._store, self._positions, self._last
            )
            self._changed = False
        return self._last

    def _solve(self) -> dict[int, Expansion]:
        samples = self._store.samples(np.arange(len(self._store)))
        solved = solve_in_passes(
            self._kernel, samples, self._classes, self._C, _TAU, CACHE_BYTES, _MAX_PASSES
        )
        return {each.positive: each.expansion for each in solved}


class FixedPartitionSolver(BatchSolver):
    """Trains on the old support vectors and each new batch, and discards the other samples."""

    def learn(self, samples: Samples, classes: Indices) -> None:
        super().learn(samples, classes)
        support = self.predictor().positions
        if len(support):  # A lone class has none yet, and may need any of its samples.
            kept = np.searchsorted(self._positions, support)
            self._store = self._store.take(kept)
            self._classes, self._positions = self._classes[kept], support
