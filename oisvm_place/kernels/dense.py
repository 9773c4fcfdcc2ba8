"""Kernels on dense rows of numbers, with LIBSVM's formulas and parameter names."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels import _dense
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store

Formula = tuple[int, float, int, float]  # Kind, gamma, degree, coef0.


class DenseKernel(Kernel):
    """A kernel whose samples are rows of one length."""

    neighbors_at_once = 32

    @property
    @abstractmethod
    def formula(self) -> Formula: ...

    def store(self, samples: Samples = ()) -> 'DenseStore':
        store = DenseStore(self.formula)
        store.extend(samples)
        return store

    def diagonal(self, samples: Samples) -> Floats:
        return np.ones(len(samples))

    def check(self, rows: Floats) -> None:
        """Refuse finite numbers for which the kernel is not defined."""


@dataclass(frozen=True)
class Linear(DenseKernel):
    """x·y"""

    @property
    def formula(self) -> Formula:
        return _dense.LINEAR, 1.0, 1, 0.0

    def diagonal(self, samples: Samples) -> Floats:
        return _squared_norms(samples)


@dataclass(frozen=True)
class Polynomial(DenseKernel):
    """(gamma x·y + coef0) ** degree"""

    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def formula(self) -> Formula:
        return _dense.POLYNOMIAL, self.gamma, self.degree, self.coef0

    @property
    def positive_definite(self) -> bool:
        return self.coef0 >= 0

    def diagonal(self, samples: Samples) -> Floats:
        with np.errstate(over='ignore'):  # The learners refuse an infinite value by name.
            return (self.gamma * _squared_norms(samples) + self.coef0) ** self.degree


@dataclass(frozen=True)
class RBF(DenseKernel):
    """exp(-gamma ‖x - y‖²)"""

    gamma: float = 1.0

    @property
    def formula(self) -> Formula:
        return _dense.RBF, self.gamma, 1, 0.0


@dataclass(frozen=True)
class Sigmoid(DenseKernel):
    """tanh(gamma x·y + coef0)"""

    gamma: float = 1.0
    coef0: float = 0.0

    @property
    def formula(self) -> Formula:
        return _dense.SIGMOID, self.gamma, 1, self.coef0

    @property
    def positive_definite(self) -> bool:
        return False

    def diagonal(self, samples: Samples) -> Floats:
        return np.tanh(self.gamma * _squared_norms(samples) + self.coef0)


@dataclass(frozen=True)
class Chi2(DenseKernel):
    """exp(-gamma Σ (x - y)² / (x + y)), for rows without negative values"""

    gamma: float = 1.0

    @property
    def formula(self) -> Formula:
        return _dense.CHI2, self.gamma, 1, 0.0

    def check(self, rows: Floats) -> None:
        if rows.min() < 0:
            raise InputError(
                f'Negative values in data, such as {rows.min():g}, have no chi2 kernel. '
                'Give histograms, or use the rbf kernel.'
            )


def dense_kernel(name: str, gamma: float, degree: int = 3, coef0: float = 0.0) -> DenseKernel:
    """Return the kernel that scikit-learn knows by `name`."""
    kernels = {
        'linear': Linear(),
        'poly': Polynomial(gamma, degree, coef0),
        'rbf': RBF(gamma),
        'sigmoid': Sigmoid(gamma, coef0),
        'chi2': Chi2(gamma),
    }
    if not isinstance(name, str) or name not in kernels:
        raise InputError(f'kernel must be one of {", ".join(kernels)}, not {name!r}.')
    return kernels[name]


class DenseStore(Store):
    """Rows in one matrix with room to grow, and their squared norms."""

    def __init__(self, formula: Formula) -> None:
        self._formula = formula
        self._size = 0
        self._rows: Floats = np.empty((0, 0))
        self._norms: Floats = np.empty(0)

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, object]:
        used = slice(self._size)
        return {**vars(self), '_rows': self._rows[used], '_norms': self._norms[used]}

    def extend(self, samples: Samples) -> None:
        if not len(samples):
            return
        rows = self._matrix(samples)
        start, end = self._size, self._size + len(rows)
        if end > len(self._rows):
            capacity = max(end, 2 * start)
            self._rows = np.resize(self._rows, (capacity, rows.shape[1]))
            self._norms = np.resize(self._norms, capacity)
        self._rows[start:end] = rows
        self._norms[start:end] = _squared_norms(rows)
        self._size = end

    def samples(self, positions: Indices) -> Floats:
        return self._rows[: self._size].take(positions, axis=0)

    def take(self, positions: Indices) -> 'DenseStore':
        store = DenseStore(self._formula)
        store._rows = self.samples(positions)
        store._norms = self._norms[: self._size].take(positions)
        store._size = len(positions)
        return store

    def rows(self, samples: Samples) -> Floats:
        values = np.empty((len(samples), self._size))
        if values.size:
            _dense.fill(self._formula, self._matrix(samples), self._rows, self._norms, values)
        return values

    def row(self, sample: Sample) -> Floats:
        return self.rows(np.asarray(sample)[None])[0]

    def _matrix(self, samples: Samples) -> Floats:
        rows = np.ascontiguousarray(samples, dtype=np.float64)
        if rows.ndim != 2 or not rows.shape[1]:
            raise InputError(f'Samples must be rows of numbers, not of shape {rows.shape[1:]}.')
        if len(self._rows) and rows.shape[1] != self._rows.shape[1]:
            raise InputError(
                f'A sample has {rows.shape[1]} values, but those before it have '
                f'{self._rows.shape[1]}. Give rows of one length.'
            )
        return rows


def _squared_norms(samples: Samples) -> Floats:
    rows = np.asarray(samples, dtype=np.float64)
    return np.einsum('ij,ij->i', rows, rows) if len(rows) else np.empty(0)
