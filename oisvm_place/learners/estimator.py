"""What makes a solver a scikit-learn classifier: checked input, labels, and a kernel by name."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel, Sample, Samples
from oisvm_place.kernels.dense import DenseKernel, dense_kernel
from oisvm_place.learners.old_pickles import renamed
from oisvm_place.learners.solver import Predictor, Solver
from oisvm_place.limits import MAX_LABELS, check_limit

_VALUES_AT_ONCE = 2**18  # Kernel values in one step of a bulk prediction: 2 MB.


def check_number(name: str, value: Any, low: float = 0, *, whole: bool = False) -> None:
    """Refuse a parameter unless it is a finite number above `low`."""
    if not isinstance(value, numbers.Integral if whole else numbers.Real):
        raise InputError(f'{name} must be a {"whole " * whole}number, not {value!r}.')
    if not low < float(value) < math.inf:
        raise InputError(f'{name} must be finite and above {low:g}, not {value!r}.')


class KernelClassifier(ClassifierMixin, BaseEstimator, ABC):
    """The base of the estimators. A subclass adds its own parameters, and makes the solver.

    `kernel` is 'linear', 'poly', 'rbf', 'sigmoid' or 'chi2' on rows of numbers, or a `Kernel` on
    its own kind of samples. `gamma` is a number, 'auto' for 1 / features, or 'scale' for
    1 / (features × variance) of the first samples learned.
    """

    _predictor: Predictor | None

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

    @abstractmethod
    def _new_solver(self, kernel: Kernel) -> Solver:
        """Check the subclass's own parameters, and return a solver that has learned nothing."""

    def fit(self, X: Samples, y: ArrayLike) -> Self:
        """Forget everything, and learn the samples `X` with the labels `y`."""
        samples, labels, inverse = self._checked_set(X, y)
        self._start(samples)
        self._teach(self.solver_.fit, samples, labels, inverse)
        self._present()
        return self

    def partial_fit(self, X: Samples, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples. New labels may come at any time; `classes` only announces some."""
        samples, labels, inverse = self._checked_set(X, y)
        if not self.__sklearn_is_fitted__():
            self._start(samples)
        self._check_width(samples)
        announced = [] if classes is None else np.unique(classes).tolist()
        self._teach(self.solver_.learn, samples, labels, inverse, announced)
        return self

    def learn_one(self, x: Sample, label: Hashable) -> None:
        """Learn one sample, without the cost of scikit-learn's checks."""
        if not self.__sklearn_is_fitted__():
            self._start(self._checked([x]))
        if not isinstance(label, Hashable):
            _check_label(label)
        self._teach(self._learn_one, self._checked_one(x), [label])

    def decision_function(self, X: Samples) -> Floats:
        """Return a column of scores for each of `classes_`; with two, one score for the second."""
        learned = self._scores(X)
        scores = np.full((len(learned), len(self.classes_)), -1.0)
        scores[:, self._columns] = learned
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Samples) -> Array:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[self._columns[best]]

    def predict_one(self, x: Sample) -> Any:
        """Return one sample's label, without the cost of scikit-learn's checks."""
        scores = self._present().scores(self._checked_one(x)[0])
        return self._labels[scores.argmax()]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(renamed(state))

    def __sklearn_is_fitted__(self) -> bool:
        return bool(getattr(self, '_labels', None))

    def _learn_one(self, samples: Samples, classes: Indices) -> None:
        self.solver_.learn(samples, classes)

    def _present(self) -> Predictor:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self._predictor is None:
            self._predictor = self.solver_.predictor()
        return self._predictor

    def _scores(self, X: Samples) -> Floats:
        predictor = self._present()
        samples = self._checked(X)
        self._check_width(samples)
        step = max(256, _VALUES_AT_ONCE // max(1, len(predictor.store)))
        starts = range(0, len(samples), step)
        return np.concatenate([predictor.all_scores(samples[i : i + step]) for i in starts])

    def _start(self, samples: Samples) -> None:
        check_number('C', self.C)
        kernel = self.kernel if isinstance(self.kernel, Kernel) else self._named_kernel(samples)
        self.solver_ = self._new_solver(kernel)
        self.kernel_ = kernel
        self._dense = kernel if isinstance(kernel, DenseKernel) else None
        if self._dense:
            self.n_features_in_ = len(samples[0])
        self.classes_: Array = np.empty(0)
        self._labels: list[Any] = []  # In the solver's order, which is that of their arrival.
        self._numbers: dict[Any, int] = {}
        self._predictor = None

    def _named_kernel(self, samples: Samples) -> DenseKernel:
        rows = np.asarray(samples)
        gamma: Any = self.gamma
        if gamma in ('scale', 'auto'):
            variance = float(rows.var()) if gamma == 'scale' else 1.0
            gamma = 1 / (rows.shape[1] * variance) if variance else 1.0
        check_number("gamma, unless it is 'scale' or 'auto',", gamma)
        check_number('degree', self.degree, whole=True)
        check_number('coef0', self.coef0, -math.inf)
        return dense_kernel(str(self.kernel), float(gamma), int(self.degree), float(self.coef0))

    def _teach(
        self,
        learn: Callable[[Samples, Indices], None],
        samples: Samples,
        labels: list[Any],
        inverse: Indices | slice = slice(None),
        announced: Sequence[Any] = (),
    ) -> None:
        """Have `samples` learned as `labels[inverse]`. New labels count once that succeeds."""
        places, classes = self._numbers, self.classes_
        new = [label for label in labels if label not in places]
        if new or announced:
            classes = _sorted_classes({*classes.tolist(), *new, *announced})
            places = {label: number for number, label in enumerate(self._labels + new)}
        learn(samples, np.array([places[label] for label in labels], dtype=np.intp)[inverse])
        self._predictor = None
        if new or announced:
            self._numbers, self._labels, self.classes_ = places, list(places), classes
            self._columns = np.searchsorted(classes, self._labels)

    def _checked_set(self, X: Samples, y: ArrayLike) -> tuple[Samples, list[Any], Indices]:
        """Return the samples, their distinct labels, and which of those each sample has."""
        if y is None:
            raise InputError('Learning requires y to be passed, but the target y is None.')
        samples = self._checked(X)
        targets = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
        if len(targets) != len(samples):
            raise InputError(f'{len(samples)} samples came with {len(targets)} labels.')
        labels = _sorted_classes(set(targets.tolist()))
        return samples, labels.tolist(), np.searchsorted(labels, targets)

    def _checked(self, X: Samples) -> Samples:
        kernel = self.kernel if isinstance(self.kernel, Kernel) else dense_kernel(self.kernel, 1.0)
        if isinstance(kernel, DenseKernel):
            rows = check_array(X, dtype=np.float64, order='C', estimator=self, input_name='X')
            kernel.check(rows)
            return rows
        if not len(X):
            raise InputError('There are no samples. Give at least one.')
        return X

    def _checked_one(self, x: Sample) -> Samples:
        if self._dense is None:
            return [x]
        try:
            row = np.asarray(x, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f'A sample must be a row of numbers: {error}.') from None
        if row.shape != (self.n_features_in_,):
            raise InputError(
                f'A sample must be a row of {self.n_features_in_} values, not of shape {row.shape}.'
            )
        if not math.isfinite(row.dot(row)):
            raise InputError('A sample holds NaN or infinity. Give finite numbers.')
        self._dense.check(row)
        return row[None]

    def _check_width(self, samples: Samples) -> None:
        if self._dense and len(samples[0]) != self.n_features_in_:
            raise InputError(
                f'X has {len(samples[0])} features, but {type(self).__name__} is expecting '
                f'{self.n_features_in_} features as input.'
            )


def _check_label(label: Any) -> None:
    whole = isinstance(label, numbers.Real) and float(label).is_integer()
    if not (whole or isinstance(label, str | np.bool_)):
        raise InputError(f'Unknown label type: a label is text or a whole number, not {label!r}.')


def _sorted_classes(labels: set[Any]) -> Array:
    check_limit('labels', len(labels), MAX_LABELS)
    for label in labels:
        _check_label(label)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError('The labels mix text and numbers. Give all of them as text.')
    return np.array(sorted(labels))
