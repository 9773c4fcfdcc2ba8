"""A kernel that looks its values up, so that an experiment computes each only once."""

from typing import Self

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel, Samples, Store


class Precomputed(Kernel):
    """K(i, j) = matrix[i, j]: a sample is a row number. The matrix is shared, and never copied."""

    def __init__(self, matrix: Array, positive_definite: bool = True) -> None:
        self._matrix = np.asarray(matrix)
        self._positive_definite = positive_definite
        if self._matrix.ndim != 2 or len(set(self._matrix.shape)) != 1:
            raise InputError(f'A kernel matrix must be square, not of shape {self._matrix.shape}.')

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn's clone would copy the matrix for every fold.

    @property
    def positive_definite(self) -> bool:
        return self._positive_definite

    def store(self, samples: Samples = ()) -> Store:
        return _Columns(self._matrix, _numbers(samples))

    def diagonal(self, samples: Samples) -> Floats:
        return self._matrix.diagonal()[_numbers(samples)].astype(np.float64)


class _Columns(Store):
    def __init__(self, matrix: Array, numbers: Indices) -> None:
        self._matrix = matrix
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def extend(self, samples: Samples) -> None:
        self._numbers = np.concatenate([self._numbers, _numbers(samples)])

    def samples(self, positions: Indices) -> Indices:
        return self._numbers.take(positions)

    def take(self, positions: Indices) -> Store:
        return _Columns(self._matrix, self.samples(positions))

    def rows(self, samples: Samples) -> Floats:
        values = self._matrix[_numbers(samples)[:, None], self._numbers]
        return np.ascontiguousarray(values, dtype=np.float64)


def _numbers(samples: Samples) -> Indices:
    return np.array(samples, dtype=np.intp).reshape(len(samples))
