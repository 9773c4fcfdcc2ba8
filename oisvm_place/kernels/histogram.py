"""The exponential χ² kernel on sparse histograms, through an inverted index."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.errors import InputError
from oisvm_place.kernels import _histogram
from oisvm_place.kernels._compact_histogram import COMPACT, compact, expanded
from oisvm_place.kernels.archive import Archive
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store
from oisvm_place.kernels.frozen import frozen
from oisvm_place.settings import Settings, setting

HISTOGRAM = _histogram.HISTOGRAM  # Records of a uint32 `bin` and a float32 `value`.

_INDEX_SIZE = _histogram.MAX_SAMPLES
_LEAST_IN_USE = 0.75  # An index with a smaller share of its samples still in use is rebuilt.


def check_histogram(sample: Sample) -> None:
    """Refuse anything but a sparse histogram."""
    _read(sample)


def _compacted(sample: Sample) -> Array:
    return frozen(sample) if _is_compact(sample) else compact(_read(sample)[0])


def _is_compact(sample: Sample) -> bool:
    return isinstance(sample, np.ndarray) and sample.dtype == COMPACT


def _read_either(sample: Sample) -> tuple[Array, float]:
    return _read(expanded(frozen(sample)) if _is_compact(sample) else sample)


def _read(sample: Sample) -> tuple[Array, float]:
    """Return a histogram read-only, and its sum."""
    if not isinstance(sample, np.ndarray) or sample.dtype != HISTOGRAM or sample.ndim != 1:
        found = (
            f'an array of {sample.dtype} with shape {sample.shape}'
            if isinstance(sample, np.ndarray)
            else f'a {type(sample).__name__}'
        )
        raise InputError(f'A histogram is a 1-D array of {HISTOGRAM}, as CRFH makes, not {found}.')
    histogram = frozen(sample)
    total = _histogram.total(histogram.view(np.uint8))
    if not total <= 1.001:
        raise InputError(
            'A histogram must have its bins in rising order, and values of zero or more '
            'that sum to at most 1. Sort it by bin, and divide it by its sum.'
        )
    return histogram, total


@dataclass(frozen=True)
class SparseChi2(Kernel, Settings):
    """K(x, y) = exp(−γ χ²), where χ² = Σ (x − y)² / (x + y) = Σ x + Σ y − 4 Σ xy / (x + y).

    A sample is an array of `HISTOGRAM`, sorted by bin. The last sum needs only the shared bins.
    Values count with 12 significant bits.
    """

    gamma: float = setting(1.0, 'Sharpness of the χ² kernel', low=1e-6, high=1e3)
    neighbors_at_once = 16

    def store(self, samples: Samples = ()) -> Store:
        return _HistogramStore(self.gamma, samples)

    def archive(self) -> Store:
        return Archive(self, _compacted)

    def diagonal(self, samples: Samples) -> Floats:
        return np.ones(len(samples))


class _HistogramStore(Store):
    """References to the samples, and a few immutable indexes, which stores share.

    Each sample has a slot among those of all the indexes. Dropping a sample only frees its slot.
    """

    def __init__(self, gamma: float, samples: Samples) -> None:
        self._gamma = gamma
        self._samples: list[Array] = []
        self._totals: Floats = np.empty(0)
        self._slots: Indices = np.empty(0, np.intp)
        self._indexes: tuple[_histogram.Index, ...] = ()
        self.extend(samples)

    def __reduce__(self) -> tuple[Any, ...]:
        return _HistogramStore, (self._gamma, self._samples)

    def __len__(self) -> int:
        return len(self._samples)

    def extend(self, samples: Samples) -> None:
        totals = [_read_either(sample)[1] for sample in samples]
        self._samples = self._samples + [frozen(sample) for sample in samples]
        self._totals = np.append(self._totals, totals)
        self._slots = np.append(self._slots, np.full(len(totals), -1))
        self._reindex()

    def samples(self, positions: Indices) -> Samples:
        return [expanded(self._samples[position]) for position in positions]

    def take(self, positions: Indices) -> Store:
        positions = np.asarray(positions, np.intp)
        taken = _HistogramStore(self._gamma, ())
        taken._samples = [self._samples[position] for position in positions]
        taken._totals = self._totals[positions]
        taken._slots = self._slots[positions]
        taken._indexes = self._indexes
        taken._reindex()
        return taken

    def rows(self, samples: Samples) -> Floats:
        rows = np.empty((len(samples), len(self)))
        for row, sample in zip(rows, samples):
            histogram, total = _read_either(sample)
            shared = _histogram.shared_sums(histogram.view(np.uint8), self._indexes)[self._slots]
            row[:] = self._totals + total - 4 / _histogram.SCALE * shared
        np.maximum(rows, 0, out=rows)
        rows *= -self._gamma
        return np.exp(rows, out=rows)

    def _reindex(self) -> None:
        """Give a slot to each sample that has none, or whose index is not worth keeping."""
        sizes = np.array([len(index) for index in self._indexes], np.intp)
        homes = np.searchsorted(sizes.cumsum(), self._slots, side='right')
        homes[self._slots < 0] = len(sizes)
        *in_use, homeless = np.bincount(homes, minlength=len(sizes) + 1)
        kept = _worth_keeping(sizes, np.array(in_use, np.intp), homeless)
        staying = np.append(kept, False)[homes]
        moving = np.flatnonzero(~staying)
        built = [
            _histogram.Index([self._samples[i] for i in moving[at:][:_INDEX_SIZE]], expanded)
            for at in range(0, len(moving), _INDEX_SIZE)
        ]
        self._slots[staying] -= (sizes * ~kept).cumsum()[homes[staying]]
        self._slots[moving] = sizes[kept].sum() + np.arange(len(moving))
        self._indexes = (*itertools.compress(self._indexes, kept), *built)


def _worth_keeping(sizes: Indices, in_use: Indices, homeless: int) -> Mask:
    """Choose the indexes that stay: those that are mostly in use, and much larger than the new one.

    Sizes then fall geometrically, so a query meets few indexes, and a sample is seldom moved.
    """
    kept = in_use >= _LEAST_IN_USE * sizes
    moving = homeless + in_use[~kept].sum()
    for index in np.argsort(in_use):
        if kept[index] and in_use[index] <= min(4 * moving, _INDEX_SIZE - moving):
            kept[index] = False
            moving += in_use[index]
    return kept
