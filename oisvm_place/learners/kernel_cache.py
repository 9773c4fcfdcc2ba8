"""The samples that a solver holds, with a cache of the kernel values between them."""

import math
from typing import Any

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._kernel_cache import (
    Lines,
    add_columns,
    add_lines,
    keep_columns,
    move_lines,
)

BLOCK = 200  # Samples whose kernel rows come from one matrix product.
CACHE_BYTES = 256 * 2**20
_ALL_AT_ONCE = 600  # Among this few samples, one product for all rows costs less than a cache.
_MIN_LINES = 4  # A solver reads this many rows at once.


class KernelCache:
    """Samples in numbered slots, and their latest used kernel rows in at most `max_bytes`.

    A line holds one slot's row against all slots, in float32. Pickling leaves the lines out.
    """

    def __init__(self, kernel: Kernel, max_bytes: int) -> None:
        self._kernel = kernel
        self._max_bytes = max_bytes
        self.store = kernel.store()
        self.diagonal: Array = np.empty(0, np.float32)
        self._clock = np.zeros(1, np.longlong)
        self._memory: Array = np.empty(0, np.float32)
        self._values: Array = np.empty((0, 0), np.float32)  # The lines, at its front.
        self._line_of: Array = np.empty(0, np.intc)
        self._used_at: Array = np.empty(0, np.longlong)  # 0 marks a free line.

    def __len__(self) -> int:
        return len(self.diagonal)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            '_memory': np.empty(0, np.float32),
            '_values': np.empty((0, 0), np.float32),
            '_line_of': np.full(len(self), -1, np.intc),
            '_used_at': np.empty(0, np.longlong),
        }

    @property
    def nbytes(self) -> int:
        return self._memory.nbytes

    def lines(self) -> Lines:
        """Return the solver's view, which holds until the slots change."""
        self._widen(len(self))
        return Lines(self._values, self._line_of, self._used_at, self._clock, self._fetch)

    def extend(self, samples: Samples, rows: Floats) -> None:
        """Give `samples` the next slots, and lines. `rows` is their kernel against the others."""
        old, new = len(self), len(self) + len(samples)
        among_them = self._kernel(samples, samples)
        self._widen(new)
        add_columns(self._values, self._line_of, rows)
        self._append(samples, among_them.diagonal())
        room = len(self._values)
        lines = self._claim(np.arange(old, new)[:room])
        self._values[lines, :old], self._values[lines, old:new] = rows[:room], among_them[:room]

    def start(self, samples: Samples, weights: Floats) -> Floats:
        """Give `samples` the slots of an empty cache, and return `weights` times their kernel.

        Only the samples with a weight get lines, so the cost is not quadratic.
        """
        self.hold(samples)
        sums, support = np.zeros(weights.shape), np.flatnonzero(weights.any(axis=0))
        for slots in self._blocks(support):
            sums += weights[:, slots] @ self._load(slots)
        return sums

    def add_rows(self, slots: Indices, weights: Floats, sums: Floats) -> None:
        """Add to `sums` the kernel row of each of `slots`, times its weight."""
        lines = self._line_of[slots]
        held = lines >= 0
        add_lines(self._values, lines[held], weights[held], sums)
        for block in self._blocks(np.flatnonzero(~held)):
            sums += weights[block] @ self._load(slots[block])

    def hold(self, samples: Samples) -> None:
        """Give `samples` the slots of an empty cache. They get lines when those are needed."""
        self._append(samples, self._kernel.diagonal(samples))
        self._widen(len(self))

    def cost(self, slots: Indices) -> float:
        """Return how many kernel values `slots` lack, or infinity if there are too few lines."""
        if len(slots) > len(self._values):
            return math.inf
        return np.count_nonzero(self._line_of[slots] < 0) * len(self)

    def lines_among(self, slots: Indices) -> Lines:
        """Return new, shorter lines for work among `slots` alone, which are numbered from 0."""
        samples, count = self.store.samples(slots), len(slots)
        if count <= _ALL_AT_ONCE and 4 * count**2 <= self._max_bytes:
            values = np.asarray(self._kernel(samples, samples), np.float32)
            used_at, clock = np.zeros(count, np.longlong), np.zeros(1, np.longlong)
            return Lines(values, np.arange(count, dtype=np.intc), used_at, clock, None)
        cache = KernelCache(self._kernel, self._max_bytes)
        cache.hold(samples)
        return cache.lines()

    def release_lines(self, weights: Floats) -> None:
        """Free the lines of the slots without a weight, so that their memory is used again."""
        idle = np.flatnonzero((self._line_of >= 0) & ~weights.any(axis=0))
        self._used_at[self._line_of[idle]] = 0
        self._line_of[idle] = -1

    def keep(self, slots: Indices) -> None:
        """Drop all but the ascending `slots`, which close ranks."""
        dropped = np.delete(self._line_of, slots)
        self._used_at[dropped[dropped >= 0]] = 0
        self._line_of, self.diagonal = self._line_of[slots], self.diagonal[slots]
        self.store = self.store.take(slots)
        keep_columns(self._values, np.flatnonzero(self._used_at), slots)

    def _append(self, samples: Samples, diagonal: Floats) -> None:
        self.store.extend(samples)
        self.diagonal = np.concatenate([self.diagonal, diagonal], dtype=np.float32)
        self._line_of = np.concatenate([self._line_of, np.full(len(samples), -1, np.intc)])

    def _blocks(self, slots: Indices) -> list[Indices]:
        """Split `slots` into as many as can be loaded at once."""
        step = min(BLOCK, len(self._values)) or 1
        return [slots[first : first + step] for first in range(0, len(slots), step)]

    def _fetch(self, slots: int | list[int]) -> None:
        self._load(np.atleast_1d(slots))

    def _load(self, slots: Indices) -> Array:
        """Give lines to `slots`, and return their rows as the lines hold them."""
        rows = self.store.rows(self.store.samples(slots)).astype(np.float32, copy=False)
        self._values[self._claim(slots), : len(self)] = rows
        return rows

    def _claim(self, slots: Indices) -> Indices:
        """Hand free lines, or else the least recently used, to `slots`."""
        lines = np.flatnonzero(self._used_at == 0)[: len(slots)]
        if len(lines) < len(slots):
            lines = np.argpartition(self._used_at, len(slots) - 1)[: len(slots)]
            self._line_of[np.isin(self._line_of, lines)] = -1
        self._clock += 1
        self._line_of[slots], self._used_at[lines] = lines, self._clock
        return lines

    def _widen(self, needed: int) -> None:
        """Make the lines long enough for `needed` slots, at the cost of the least used lines."""
        if needed <= self._values.shape[1]:
            return
        width = needed + needed // 4 + 64
        count = max(_MIN_LINES, min(width, self._max_bytes // (4 * width)))
        values = self._memory_for(count * width).reshape(count, width)
        latest = np.argsort(-self._used_at)[: min(count, np.count_nonzero(self._used_at))]
        kept = np.sort(latest)
        move_lines(self._values, kept, values, len(self))
        new_line = np.full(len(self._values) + 1, -1, np.intc)  # The last entry maps -1 to -1.
        new_line[kept] = np.arange(len(kept))
        used_at = np.zeros(count, np.longlong)
        used_at[: len(kept)] = self._used_at[kept]
        self._values, self._line_of, self._used_at = values, new_line[self._line_of], used_at

    def _memory_for(self, size: int) -> Array:
        """Return room for `size` values. Memory costs only once it is touched, so take plenty."""
        if size > len(self._memory):
            plenty = max(size, self._max_bytes // 4)
            while plenty // 8 >= size:
                plenty //= 8
            self._memory = np.empty(plenty, np.float32)
        return self._memory[:size]
