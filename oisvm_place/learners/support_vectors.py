"""What the estimators share whose model is a set of support vectors."""

from oisvm_place.arrays import Indices
from oisvm_place.learners.estimator import KernelClassifier


class SupportVectorClassifier(KernelClassifier):
    """A hinge-loss SVM for each class against the rest."""

    @property
    def support_(self) -> Indices:
        """Where the support vectors stand among the samples learned."""
        return self._present().positions

    @property
    def n_support_vectors_(self) -> int:
        """How many samples are a support vector of any class."""
        return len(self.support_)
