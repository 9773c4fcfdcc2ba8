"""The exact incremental SVM as a scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.estimator import check_number
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.kernel_cache import CACHE_BYTES
from oisvm_place.learners.support_vectors import SupportVectorClassifier


class ISVM(SupportVectorClassifier):
    """The SVM of Cauwenberghs and Poggio, which keeps every sample and can unlearn any.

    Args:
        kernel, gamma, degree, coef0, C: As for `SVC`; `kernel` may also be 'chi2' or a `Kernel`.
        cache_bytes: The size of the kernel cache, which all classes share.

    >>> svm = ISVM(gamma=1.0).fit([[0], [1], [5], [9]], ['healthy', 'healthy', 'hole', 'healthy'])
    >>> svm.unlearn([2]).predict([[5]]).tolist()
    ['healthy']
    """

    solver_: ISVMSolver

    def __init__(
        self,
        kernel: str | Kernel = 'rbf',
        *,
        gamma: float | str = 'scale',
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 10.0,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        super().__init__(kernel, gamma=gamma, degree=degree, coef0=coef0, C=C)
        self.cache_bytes = cache_bytes

    def unlearn(self, positions: ArrayLike) -> Self:
        """Forget the samples at `positions` in the order of learning, as `del` does in a list."""
        self._present()
        kept = np.ones(len(self.solver_), bool)
        try:
            kept[np.asarray(positions) if np.size(positions) else []] = False
        except IndexError:
            raise InputError(
                f'Cannot unlearn {positions!r}. Give positions among the {len(kept)} samples held.'
            ) from None
        self.solver_.keep(kept)
        self._predictor = None
        return self

    def _new_solver(self, kernel: Kernel) -> ISVMSolver:
        check_number('cache_bytes', self.cache_bytes, whole=True)
        return ISVMSolver(kernel, self.C, self.cache_bytes)
