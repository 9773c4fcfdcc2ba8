"""The pipe paper's batch SVM, whose training time is one of its results: scikit-learn's `SVC`."""

import numpy as np
from sklearn.svm import SVC

from oisvm_place.kernels.dense import RBF
from oisvm_place.learners.against_rest import Expansion, classes_to_solve
from oisvm_place.learners.batch_solver import BatchSolver

# LIBSVM computes only the kernel rows that it needs, but slowly. So it is given the whole matrix,
# unless that would be large or the samples are short.
_LARGE_MATRIX = 8000  # Samples; 512 MB.
_SHORT_SAMPLE = 64  # Features.
_MAX_ITERATIONS = 10_000_000


class LIBSVMSolver(BatchSolver):
    _kernel: RBF

    def _solve(self) -> dict[int, Expansion]:
        return {index: self._solve_class(index) for index in classes_to_solve(self._counts)}

    def _solve_class(self, index: int) -> Expansion:
        inputs = self._store.samples(np.arange(len(self._store)))
        svc = SVC(C=self._C, gamma=self._kernel.gamma, max_iter=_MAX_ITERATIONS)
        if len(inputs) <= _LARGE_MATRIX and len(inputs[0]) > _SHORT_SAMPLE:
            inputs, svc.kernel = self._store.rows(inputs), 'precomputed'
        svc.fit(inputs, self._classes == index)
        return Expansion(svc.support_, svc.dual_coef_[0], svc.intercept_[0])
