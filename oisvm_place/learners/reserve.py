"""A bounded memory of a stream, for a learner that discards samples."""

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.against_rest import counted, pick


class Reserve:
    """At most `per_class` samples of each class, evenly spread over time.

    Every sample of a class is kept at first, then every second one, every fourth, and so on.
    """

    def __init__(self, kernel: Kernel, per_class: int) -> None:
        self._per_class = per_class
        self.counts = np.zeros(0, np.intp)  # Of all samples offered, by class.
        self.store = kernel.store()
        self._strides: dict[int, int] = {}
        self._entries: list[tuple[int, int, int]] = []  # Position, class, ordinal in the class.

    def offer(self, samples: Samples, classes: Indices) -> Indices:
        """Consider the next samples of the stream, and return their positions in it."""
        start, ordinals = int(self.counts.sum()), dict(enumerate(self.counts.tolist()))
        self.counts = counted(self.counts, classes)
        self._thin()
        taken = []
        for i, index in enumerate(classes.tolist()):
            ordinal = ordinals.get(index, 0)
            ordinals[index] = ordinal + 1
            if ordinal % self._strides[index] == 0:
                taken.append(i)
                self._entries.append((start + i, index, ordinal))
        if taken:
            self.store.extend(pick(samples, np.array(taken)))
        return np.arange(start, start + len(classes))

    def positions_and_classes(self) -> tuple[Indices, Indices]:
        entries = np.array(self._entries, np.intp).reshape(-1, 3)
        return entries[:, 0], entries[:, 1]

    def _thin(self) -> None:
        strides = {
            index: 1 << (max(count - 1, 0) // self._per_class).bit_length()
            for index, count in enumerate(self.counts.tolist())
        }
        if any(strides[index] != stride for index, stride in self._strides.items()):
            kept = [i for i, (_, c, nth) in enumerate(self._entries) if nth % strides[c] == 0]
            self.store = self.store.take(np.array(kept, np.intp))
            self._entries = [self._entries[i] for i in kept]
        self._strides = strides
