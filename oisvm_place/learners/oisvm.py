"""OISVM as a scikit-learn classifier."""

import math

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.deferring import DeferringClassifier
from oisvm_place.learners.estimator import check_number
from oisvm_place.learners.oisvm_solver import OISVMSolver


class OISVM(DeferringClassifier):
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
    _most_waiting = math.inf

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

    def _start(self, samples: Samples) -> None:
        super()._start(samples)
        if self.max_basis is not None:  # A full basis depends on how its samples were grouped.
            self._waiting = None

    def _new_solver(self, kernel: Kernel) -> OISVMSolver:
        if self.eta != 0:
            check_number('eta, unless it is 0,', self.eta)
        if self.max_basis is not None:
            check_number('max_basis', self.max_basis, whole=True)
        return OISVMSolver(kernel, float(self.C), float(self.eta), self.max_basis)
