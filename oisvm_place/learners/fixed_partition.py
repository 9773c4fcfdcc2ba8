"""The fixed-partition SVM, the incremental baseline of the place recognition paper."""

from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.batch_solver import FixedPartitionSolver
from oisvm_place.learners.support_vectors import SupportVectorClassifier


class FixedPartitionSVM(SupportVectorClassifier):
    """Each `partial_fit` retrains on the old support vectors and the new batch."""

    def _new_solver(self, kernel: Kernel) -> FixedPartitionSolver:
        return FixedPartitionSolver(kernel, self.C)
