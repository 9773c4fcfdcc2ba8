"""OISVM as a scikit-learn classifier."""

import threading
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.estimator import KernelClassifier, check_number
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.learners.solver import Predictor

_CATCHING_UP = threading.Lock()  # Threads may predict at once, and the first of them learns.


class OISVM(KernelClassifier):
    """An online SVM that keeps only independent samples as its basis, and is always at its optimum.

    A sample joins the basis when its squared distance from the basis's span, in the kernel's
    space, exceeds `eta`. A larger `eta` gives a smaller and faster model. `max_basis` bounds the
    basis outright: half is then spread over the classes and time, and half chosen by loss.

    Without a bound, rows given to `learn_one` are checked at once, but solved for only when the
    model is next used. That gives the same model, and a run of them costs little more than `fit`.

    >>> svm = OISVM(gamma=0.5, C=10, eta=0.1).fit([[0, 0], [0, 0.1], [3, 3]], ['a', 'a', 'b'])
    >>> svm.learn_one([-3, 3], 'c')
    >>> svm.predict_one([-2.5, 3]), svm.n_basis_
    ('c', 3)
    """

    solver_: OISVMSolver
    _waiting: list[tuple[Floats, Indices]] | None = None

    def __init__(
        self,
        kernel: str | Kernel = 'rbf',
        *,
        gamma: float | str = 'scale',
        degree: int = 3,
        coef0: float = 0.0,
        C: float = 10.0,
        eta: float = 0.1,
        max_basis: int | None = None,
    ) -> None:
        super().__init__(kernel, gamma=gamma, degree=degree, coef0=coef0, C=C)
        self.eta = eta
        self.max_basis = max_basis

    @property
    def basis_(self) -> Indices:
        """Where the basis vectors stand among the samples learned."""
        return self._present().positions

    @property
    def n_basis_(self) -> int:
        return len(self.basis_)

    def partial_fit(self, X: Samples, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples. New labels may come at any time; `classes` only announces some."""
        self._catch_up()
        return super().partial_fit(X, y, classes)

    def _start(self, samples: Samples) -> None:
        super()._start(samples)
        self._waiting = [] if self._dense and self.max_basis is None else None

    def _learn_one(self, samples: Samples, classes: Indices) -> None:
        if self._waiting is None:
            self.solver_.learn(samples, classes)
        else:
            self.kernel_.checked_diagonal(samples)
            self._waiting.append((np.array(samples), classes))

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

    def _new_solver(self, kernel: Kernel) -> OISVMSolver:
        if self.eta != 0:
            check_number('eta, unless it is 0,', self.eta)
        if self.max_basis is not None:
            check_number('max_basis', self.max_basis, whole=True)
        return OISVMSolver(kernel, float(self.C), float(self.eta), self.max_basis)
