"""The RBF kernel in float32, for a set of samples that is known in advance."""

import math

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.kernels.base import Kernel, Samples, Store
from oisvm_place.kernels.dense import RBF
from oisvm_place.learners._single_rbf import exp2


def quickest_form(kernel: Kernel, samples: Samples, error: float) -> tuple[Kernel, Samples]:
    """Return a kernel and samples that give the values of these, to within about `error`."""
    if type(kernel) is not RBF:
        return kernel, samples
    rows = np.asarray(samples, np.float64)
    rows = rows - rows.mean(axis=0)
    rate = kernel.gamma * math.log2(math.e)
    norms = rate * np.einsum('ij,ij->i', rows, rows)
    if not norms.max() * np.finfo(np.float32).eps < min(error, 1e-3):
        return kernel, samples
    extended = np.ones((len(rows), rows.shape[1] + 2), np.float32)
    np.multiply(rows, math.sqrt(2 * rate), out=extended[:, :-2])
    extended[:, -2] = -norms
    return SingleRBF(), extended


class SingleRBF(Kernel):
    """2 ** -‖x - y‖², on rows (√2 x, -‖x‖², 1).

    The exponent is the product of two rows, once the last two values of one are swapped.
    """

    def store(self, samples: Samples = ()) -> 'SingleStore':
        store = SingleStore()
        store.extend(samples)
        return store

    def diagonal(self, samples: Samples) -> Floats:
        return np.ones(len(samples))


class SingleStore(Store):
    def __init__(self) -> None:
        self._rows: Array = np.empty((0, 0), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def extend(self, samples: Samples) -> None:
        self._rows = np.concatenate([self._rows, samples]) if len(self) else np.asarray(samples)

    def samples(self, positions: Indices) -> Array:
        return self._rows.take(positions, axis=0)

    def take(self, positions: Indices) -> 'SingleStore':
        return SingleRBF().store(self.samples(positions))

    def rows(self, samples: Samples) -> Array:
        swapped = np.array(samples)
        swapped[:, -1], swapped[:, -2] = swapped[:, -2], 1
        values = swapped @ self._rows.T
        exp2(values)
        return values
