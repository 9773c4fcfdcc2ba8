"""The papers' baselines, on scikit-learn's LIBSVM with our kernels."""

from dataclasses import asdict
from typing import Any

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.kernels.dense import RBF, Linear, Polynomial, Sigmoid
from oisvm_place.learners.against_rest import Expansion, assemble, classes_to_solve, counted
from oisvm_place.learners.solver import Predictor, Solver
from oisvm_place.limits import check_limit

_LIBSVM_NAMES: dict[type, str] = {
    Linear: 'linear',
    Polynomial: 'poly',
    RBF: 'rbf',
    Sigmoid: 'sigmoid',
}
# LIBSVM computes only the kernel rows that it needs, but slowly, and anew for each class. So it is
# given the whole matrix, unless that would be large or the samples are short and of two classes.
_LARGE_MATRIX = 8000  # Samples; 512 MB.
_SHORT_SAMPLE = 64  # Features.
_MAX_MATRIX = 25_000  # Samples; 5 GB.
_MAX_ITERATIONS = 10_000_000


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
        if type(self._kernel) not in _LIBSVM_NAMES:
            held = len(self._store) + len(classes)
            check_limit('samples in a batch SVM with this kernel', held, _MAX_MATRIX)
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
        from sklearn import config_context
        from sklearn.svm import SVC

        wanted = classes_to_solve(self._counts)
        if not wanted:
            return {}
        inputs, parameters = self._libsvm_inputs(len(wanted))
        expansions = {}
        for index in wanted:
            svc = SVC(C=self._C, max_iter=_MAX_ITERATIONS, **parameters)
            with config_context(assume_finite=index != wanted[0]):  # One check serves all.
                svc.fit(inputs, self._classes == index)
            expansions[index] = Expansion(svc.support_, svc.dual_coef_[0], svc.intercept_[0])
        return expansions

    def _libsvm_inputs(self, problems: int) -> tuple[Samples, dict[str, Any]]:
        kernel: Any = self._kernel
        samples = self._store.samples(np.arange(len(self._store)))
        if type(kernel) in _LIBSVM_NAMES and (
            len(samples) > _LARGE_MATRIX or (problems == 1 and len(samples[0]) <= _SHORT_SAMPLE)
        ):
            return samples, {'kernel': _LIBSVM_NAMES[type(kernel)], **asdict(kernel)}
        return self._store.rows(samples), {'kernel': 'precomputed'}


class FixedPartitionSolver(BatchSolver):
    """Trains on the old support vectors and each new batch, and discards the other samples."""

    def learn(self, samples: Samples, classes: Indices) -> None:
        super().learn(samples, classes)
        support = self.predictor().positions
        if len(support):  # A lone class has none yet, and may need any of its samples.
            kept = np.searchsorted(self._positions, support)
            self._store = self._store.take(kept)
            self._classes, self._positions = self._classes[kept], support
