"""The samples that a solver holds, with a cache of the kernel values between them."""

from typing import Any

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._kernel_cache import Lines, keep_columns

BLOCK = 200  # Samples whose kernel rows come from one matrix product.
CACHE_BYTES = 256 * 2**20
_MIN_LINES = 4  # A solver reads this many rows at once.


class KernelCache:
    """Samples in numbered slots, and their latest used kernel rows in at most `max_bytes`.

    A line holds one slot's row against all slots, in float32. Pickling leaves the lines out.
    """

    def __init__(self, kernel: Kernel, max_bytes: int) -> None:
        self._kernel = kernel
        self._max_bytes = max_bytes
        self.store = kernel.store()
        self.diagonal = np.empty(0, np.float32)
        self._clock = np.zeros(1, np.longlong)
        self._values = np.empty((0, 0), np.float32)
        self._line_of = np.empty(0, np.intc)
        self._used_at = np.empty(0, np.longlong)  # 0 marks a free line.

    def __len__(self) -> int:
        return len(self.diagonal)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            '_values': np.empty((0, 0), np.float32),
            '_line_of': np.full(len(self), -1, np.intc),
            '_used_at': np.empty(0, np.longlong),
        }

    @property
    def nbytes(self) -> int:
        return self._values.nbytes

    def lines(self) -> Lines:
        """Return the solver's view, which holds until the slots change."""
        self._widen(len(self))
        return Lines(self._values, self._line_of, self._used_at, self._clock, self._fetch)

    def extend(self, samples: Samples, rows: Floats) -> None:
        """Give `samples` the next slots. `rows` is their kernel against the earlier slots."""
        old, new = len(self), len(self) + len(samples)
        block = np.empty((len(samples), new), np.float32)
        with np.errstate(over='ignore'):
            block[:, :old], block[:, old:] = rows, self._kernel(samples, samples)
        if not np.isfinite(block[:, old:]).all():
            raise InputError('The kernel overflows on these samples. Scale them, or lower gamma.')
        self._widen(new)
        cached = np.flatnonzero(self._line_of >= 0)
        self._values[self._line_of[cached], old:new] = block.T[cached]
        self.store.extend(samples)
        self.diagonal = np.append(self.diagonal, block[:, old:].diagonal())
        self._line_of = np.append(self._line_of, np.full(len(samples), -1, np.intc))
        room = len(self._values)
        self._values[self._claim(np.arange(old, new)[:room]), :new] = block[:room]

    def keep(self, slots: Indices) -> None:
        """Drop all but the ascending `slots`, which close ranks."""
        dropped = np.delete(self._line_of, slots)
        self._used_at[dropped[dropped >= 0]] = 0
        self._line_of, self.diagonal = self._line_of[slots], self.diagonal[slots]
        self.store = self.store.take(slots)
        keep_columns(self._values, np.flatnonzero(self._used_at), slots)

    def _fetch(self, slot: int) -> None:
        slots = np.array([slot])
        self._values[self._claim(slots), : len(self)] = self.store.rows(self.store.samples(slots))

    def _claim(self, slots: Indices) -> Indices:
        """Hand the least recently used lines to `slots`."""
        lines = np.argpartition(self._used_at, len(slots) - 1)[: len(slots)]
        if self._used_at[lines].any():
            self._line_of[np.isin(self._line_of, lines)] = -1
        self._clock += 1
        self._line_of[slots], self._used_at[lines] = lines, self._clock
        return lines

    def _widen(self, needed: int) -> None:
        """Make the lines long enough for `needed` slots, at the cost of the least used lines."""
        if needed <= self._values.shape[1]:
            return
        width = needed + needed // 2 + 64
        count = max(_MIN_LINES, min(width, self._max_bytes // (4 * width)))
        cached = np.flatnonzero(self._line_of >= 0)
        cached = cached[np.argsort(-self._used_at[self._line_of[cached]])[:count]]
        values, used_at = np.empty((count, width), np.float32), np.zeros(count, np.longlong)
        for line, old_line in enumerate(self._line_of[cached]):
            values[line, : len(self)] = self._values[old_line, : len(self)]
        used_at[: len(cached)] = self._used_at[self._line_of[cached]]
        self._line_of = np.full(len(self), -1, np.intc)
        self._line_of[cached] = np.arange(len(cached))
        self._values, self._used_at = values, used_at
