"""All the samples that a machine has learned, kept so that dropping a few is cheap."""

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store

_SHELF = 256  # Samples in one store.
_LIVE_SHARE = 0.9  # A shelf is rewritten once less of it than this is in use.


class Archive:
    """Samples in many small stores, because taking from one large store would copy all of it.

    A dropped sample stays on its shelf, unseen, until enough of its neighbors have gone too.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._shelves: list[Store] = []
        self._live: list[Mask] = []  # For each shelf, which of its _SHELF places are in use.

    def extend(self, samples: Samples) -> None:
        done = 0
        while done < len(samples):
            if not self._shelves or len(self._shelves[-1]) == _SHELF:
                self._shelves.append(self._kernel.store())
                self._live.append(np.zeros(_SHELF, dtype=bool))
            used = len(self._shelves[-1])
            part = samples[done : done + _SHELF - used]
            self._shelves[-1].extend(part)
            self._live[-1][used : used + len(part)] = True
            done += len(part)

    def samples(self, positions: Indices) -> list[Sample]:
        shelves, places = np.divmod(np.flatnonzero(self._live)[positions], _SHELF)
        found: dict[int, Sample] = {}
        for shelf in set(shelves.tolist()):
            asked = np.flatnonzero(shelves == shelf)
            found.update(zip(asked.tolist(), self._shelves[shelf].samples(places[asked])))
        return [found[index] for index in range(len(positions))]

    def columns(self, samples: Samples) -> Floats:
        """Return the kernel values with a row for each archived sample, against `samples`."""
        parts = zip(self._shelves, self._live)
        return np.concatenate([shelf.rows(samples).T[live[: len(shelf)]] for shelf, live in parts])

    def keep(self, kept: Mask) -> None:
        live = np.array(self._live)
        live[live.copy()] = kept
        shelves, self._shelves, self._live = self._shelves, [], []
        for in_use in live:
            shelf = shelves.pop(0)  # Let go of each at once, so that memory does not double.
            count = int(in_use.sum())
            fits_on_last = bool(self._shelves) and len(self._shelves[-1]) + count <= _SHELF
            if fits_on_last:
                self.extend(shelf.samples(np.flatnonzero(in_use)))
            elif count >= _LIVE_SHARE * len(shelf):
                self._shelves.append(shelf)
                self._live.append(in_use)
            elif count:
                self._shelves.append(shelf.take(np.flatnonzero(in_use)))
                self._live.append(np.arange(_SHELF) < count)
