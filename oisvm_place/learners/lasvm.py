"""LASVM as a scikit-learn classifier."""

from typing import Self

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.deferring import DeferringClassifier
from oisvm_place.learners.estimator import check_number
from oisvm_place.learners.kernel_cache import CACHE_BYTES
from oisvm_place.learners.lasvm_passes import TAU
from oisvm_place.learners.streaming_lasvm_solver import StreamingLASVMSolver
from oisvm_place.learners.support_vectors import SupportVectorClassifier


class LASVM(DeferringClassifier, SupportVectorClassifier):
    """The online SVM of Bordes et al., which discards the samples that it does not need.

    `fit` shuffles with a fixed seed; `partial_fit` and `learn_one` learn in the order given.
    Rows given to `learn_one` are learned together when the model is next used, or 1,000 wait.

    Args:
        kernel, gamma, degree, coef0, C: As for `SVC`; `kernel` may also be 'chi2' or a `Kernel`.
        tau: The largest violation of the optimality conditions that finishing leaves.
        epoch_size, finish_every: In a stream, finishing runs after every `finish_every` epochs
            of `epoch_size` samples.
        always_finish: Also finish at the end of each `partial_fit` and `learn_one`.
        passes: How often `fit` goes over the samples, at most. It stops once a pass finds nothing.
        reserve: How many samples of each class the replay buffer keeps for finishing. It
            lets classes come late or one after another. 1 all but turns it off.
        cache_bytes: The size of the kernel cache, which all classes share.

    >>> svm = LASVM(gamma=1.0).fit([[0], [1], [4], [5]], ['healthy', 'healthy', 'hole', 'hole'])
    >>> svm.learn_one([9], 'deposit')
    >>> svm.predict([[0.5], [4.5], [9.1]]).tolist()
    ['healthy', 'hole', 'deposit']
    """

    solver_: StreamingLASVMSolver

    def __init__(
        self,
        kernel: str | Kernel = 'rbf',
        *,
        gamma: float | str = 'scale',
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 10.0,
        tau: float = TAU,
        epoch_size: int = 200,
        finish_every: int = 5,
        always_finish: bool = True,
        passes: int = 2,
        reserve: int = 5000,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        super().__init__(kernel, gamma=gamma, degree=degree, coef0=coef0, C=C)
        self.tau = tau
        self.epoch_size = epoch_size
        self.finish_every = finish_every
        self.always_finish = always_finish
        self.passes = passes
        self.reserve = reserve
        self.cache_bytes = cache_bytes

    def finish(self) -> Self:
        """Run the finishing step now. Only `always_finish=False` leaves any of it to do."""
        self._present()
        self.solver_.finish()
        self._predictor = None
        return self

    def _new_solver(self, kernel: Kernel) -> StreamingLASVMSolver:
        check_number('tau', self.tau)
        if self.tau >= 2:
            raise InputError(f'tau must be below 2, or nothing is learned, not {self.tau!r}.')
        names = ('epoch_size', 'finish_every', 'passes', 'reserve', 'cache_bytes')
        for name in names:
            check_number(name, getattr(self, name), whole=True)
        counts = {name: int(getattr(self, name)) for name in names}
        period = counts.pop('epoch_size') * counts.pop('finish_every')
        return StreamingLASVMSolver(
            kernel, self.C, self.tau, period=period, always_finish=self.always_finish, **counts
        )
