"""What the estimators share whose model is a set of support vectors."""

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.estimator import KernelClassifier


class SupportVectorClassifier(KernelClassifier):
    """A hinge-loss SVM for each class against the rest."""

    def __init__(
        self,
        kernel: str | Kernel = 'rbf',
        *,
        gamma: float | str = 'scale',
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 10.0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.C = C

    @property
    def support_(self) -> Indices:
        """Where the support vectors stand among the samples learned."""
        return self._present().positions

    @property
    def n_support_vectors_(self) -> int:
        """How many samples are a support vector of any class."""
        return len(self.support_)
