"""A store for all the samples of a long life, which a small computer can hold."""

from collections.abc import Callable

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store

MOST_INDEXED = 2000
_BLOCK = 128  # Samples that are prepared for the kernel at once.


class Archive(Store):
    """Holds each sample as `compact` makes it, which also refuses a bad one.

    What makes a store's rows fast takes more memory than its samples. Past `MOST_INDEXED` of them,
    the roles are swapped: the queries become the store, and the samples pass through it.
    """

    def __init__(self, kernel: Kernel, compact: Callable[[Sample], Sample]) -> None:
        self._kernel, self._compact = kernel, compact
        self._samples: list[Sample] = []
        self._indexed: Store | None = kernel.store()

    @property
    def indexed(self) -> bool:
        return self._indexed is not None

    def __len__(self) -> int:
        return len(self._samples)

    def extend(self, samples: Samples) -> None:
        added = [self._compact(sample) for sample in samples]
        self._samples += added
        if self._indexed is not None and len(self) <= MOST_INDEXED:
            self._indexed.extend(added)
        else:
            self._indexed = None

    def samples(self, positions: Indices) -> Samples:
        return [self._samples[position] for position in positions]

    def take(self, positions: Indices) -> Store:
        taken = Archive(self._kernel, self._compact)
        taken._samples = list(self.samples(positions))
        if len(taken) > MOST_INDEXED:
            taken._indexed = None
        elif self._indexed is None:
            taken._indexed = self._kernel.store(taken._samples)
        else:
            taken._indexed = self._indexed.take(positions)
        return taken

    def rows(self, samples: Samples) -> Floats:
        if self._indexed is not None:
            return self._indexed.rows(samples)
        queries, rows = self._kernel.store(samples), np.empty((len(samples), len(self)))
        for at in range(0, len(self) if len(samples) else 0, _BLOCK):
            rows[:, at : at + _BLOCK] = queries.rows(self._samples[at : at + _BLOCK]).T
        return rows
