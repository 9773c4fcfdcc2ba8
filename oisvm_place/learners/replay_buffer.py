"""A bounded memory of a stream, for a learner that discards samples."""

from collections.abc import Iterator

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.against_rest import counted, pick


class ReplayBuffer:
    """At most `per_class` samples of each class, evenly spread over time.

    Every sample of a class is kept at first, then every second one, every fourth, and so on.
    """

    def __init__(self, kernel: Kernel, per_class: int) -> None:
        self._per_class = per_class
        self.counts: Indices = np.zeros(0, np.intp)  # Of all samples offered, by class.
        self._store = kernel.store()
        self._entries: Indices = np.empty((0, 3), np.intp)  # Position, class, ordinal in it.
        self._strides: list[int] = []
        self._random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._entries)

    def offer(self, samples: Samples, classes: Indices) -> Indices:
        """Consider the next samples of the stream, and return their positions in it."""
        counts = counted(self.counts, classes)
        ordinals = self.counts.tolist() + [0] * (len(counts) - len(self.counts))
        start = sum(ordinals)
        self._thin([1 << (max(n - 1, 0) // self._per_class).bit_length() for n in counts.tolist()])
        taken = []
        for position, index in enumerate(classes.tolist(), start):
            if ordinals[index] % self._strides[index] == 0:
                taken.append((position, index, ordinals[index]))
            ordinals[index] += 1
        if taken:
            entries = np.array(taken, np.intp)
            self._store.extend(pick(samples, entries[:, 0] - start))
            self._entries = np.concatenate([self._entries, entries])
        self.counts = counts
        return np.arange(start, start + len(classes))

    def blocks(self, size: int) -> Iterator[tuple[Samples, Indices, Indices]]:
        """Yield all samples, classes and positions in a new order, with rare classes early."""
        positions, classes, _ = self._entries.T
        keys = self._random.random(len(self)) * np.sqrt(self.counts)[classes]
        for block in _ascending_blocks(keys, size):
            yield self._store.samples(block), classes[block], positions[block]

    def _thin(self, strides: list[int]) -> None:
        if strides[: len(self._strides)] != self._strides:
            _, classes, ordinals = self._entries.T
            kept = np.flatnonzero(ordinals % np.array(strides)[classes] == 0)
            self._store, self._entries = self._store.take(kept), self._entries[kept]
        self._strides = strides


def _ascending_blocks(keys: Floats, size: int) -> Iterator[Indices]:
    """Yield the places of `keys` by rank. Mostly one block is read, which needs no full sort."""
    if len(keys) > size:
        order = keys.argpartition(size)
        yield order[:size][keys[order[:size]].argsort()]
    order = keys.argsort()
    for start in range(size * (len(keys) > size), len(keys), size):
        yield order[start : start + size]
