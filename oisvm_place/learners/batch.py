"""The batch SVM that both papers measure themselves against."""

from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.batch_solver import BatchSolver
from oisvm_place.learners.support_vectors import SupportVectorClassifier


class BatchSVM(SupportVectorClassifier):
    """An SVM for each class against the rest, retrained on all samples so far."""

    def _new_solver(self, kernel: Kernel) -> BatchSolver:
        return BatchSolver(kernel, self.C)
