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
        positions = self.counts.sum() + np.arange(len(classes))
        # Sorted by class, each class's samples end where its count does.
        order, ordinals = classes.argsort(kind='stable'), np.empty_like(classes)
        ranked = classes[order]
        from_end = ranked.searchsorted(ranked, 'right') - np.arange(len(order))
        ordinals[order] = counts[ranked] - from_end
        self._thin([1 << (max(n - 1, 0) // self._per_class).bit_length() for n in counts.tolist()])
        taken = np.flatnonzero(ordinals % np.array(self._strides)[classes] == 0)
        if len(taken):
            self._store.extend(pick(samples, taken))
            entries = np.array([positions, classes, ordinals]).T[taken]
            self._entries = np.concatenate([self._entries, entries])
        self.counts = counts
        return positions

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
