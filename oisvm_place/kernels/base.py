"""What every kernel offers to the learners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError

# One array (a dense row, a sparse histogram, a set of descriptors), or a dict of them by cue.
Sample: TypeAlias = Any
Samples: TypeAlias = Sequence[Sample] | Array

_LARGEST_VALUE = 1e37  # Kernel caches, LIBSVM's among them, hold float32.


class Store(ABC):
    """Samples, laid out so that the kernel between a query and all of them is fast.

    A store can be pickled. While nobody extends it, any number of threads may query it.
    """

    @property
    def indexed(self) -> bool:
        """Whether a few queries cost little more than their kernel values."""
        return True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def extend(self, samples: Samples) -> None:
        """Append `samples`, in time that is amortized in their own size."""

    @abstractmethod
    def samples(self, positions: Indices) -> Samples:
        """Return the stored samples at `positions`."""

    @abstractmethod
    def take(self, positions: Indices) -> 'Store':
        """Return an independent store of the samples at `positions`, in that order."""

    @abstractmethod
    def rows(self, samples: Samples) -> Floats:
        """Return a new C-ordered matrix: one row for each of `samples`, against the store."""

    def row(self, sample: Sample) -> Floats:
        return self.rows([sample])[0]


class Kernel(ABC):
    """An immutable similarity between samples."""

    neighbors_at_once = 1  # More pay where making a store costs more than the wasted pairs.

    @property
    def positive_definite(self) -> bool:
        return True

    @abstractmethod
    def store(self, samples: Samples = ()) -> Store:
        """Return a new store that holds `samples`."""

    def archive(self) -> Store:
        """Return an empty store that puts memory before speed, and is best queried in batches.

        It may give its samples back in a form that only this kernel reads.
        """
        return self.store()

    @abstractmethod
    def diagonal(self, samples: Samples) -> Floats:
        """Return K(x, x) for each of `samples`."""

    def checked_diagonal(self, samples: Samples) -> Floats:
        """Return `diagonal`, refusing samples that would spoil a model."""
        diagonal = self.diagonal(samples)
        if not diagonal.dot(diagonal) < _LARGEST_VALUE**2:
            raise InputError(
                f'The kernel of a sample with itself is {np.abs(diagonal).max():g}. '
                'Give finite samples and scale them down, or lower gamma.'
            )
        return diagonal

    def between_neighbors(self, samples: Samples) -> Floats:
        """Return the kernel between each sample and the one before it."""
        size = self.neighbors_at_once
        blocks = (samples[start : start + size + 1] for start in range(0, len(samples) - 1, size))
        return np.concatenate([[], *(self(each[1:], each[:-1]).diagonal() for each in blocks)])

    def __call__(self, samples: Samples, others: Samples) -> Floats:
        return self.store(others).rows(samples)
