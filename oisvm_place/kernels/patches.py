"""The matching kernel between two grids of a network's patches."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels import _patches
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store
from oisvm_place.kernels.frozen import frozen
from oisvm_place.kernels.geometry import LocalStore
from oisvm_place.settings import Settings, setting

PATCH_LENGTH = 64
MAX_PATCHES = 144  # 224×126 pixels.
UNIT = 127  # The length of a patch's vector.


@dataclass(frozen=True)
class PatchMatching(Kernel, Settings):
    """The mean similarity of a patch to its best match in the other frame, taken both ways.

    Similarity is exp(−rho (1 − cosine)). A sample is an int8 array of shape (rows, columns, 64).
    """

    rho: float = setting(2.0, 'Sharpness of the matching kernel', low=1e-6, high=50)

    @property
    def positive_definite(self) -> bool:
        return False

    def store(self, samples: Samples = ()) -> Store:
        return _PatchStore(self.rho, [checked_patches(sample) for sample in samples])

    def diagonal(self, samples: Samples) -> Floats:
        grids = map(checked_patches, samples)
        return np.array([_patches.match([grid], [grid], self.rho).item() for grid in grids])


class _PatchStore(LocalStore):
    """Samples are never changed, so stores share them."""

    def __init__(self, rho: float, samples: list[Array]) -> None:
        self._rho, self._samples = rho, samples

    def __len__(self) -> int:
        return len(self._samples)

    def extend(self, samples: Samples) -> None:
        self._samples += [checked_patches(sample) for sample in samples]

    def samples(self, positions: Indices) -> list[Array]:
        return [self._samples[position] for position in positions]

    def take(self, positions: Indices) -> Store:
        return _PatchStore(self._rho, self.samples(positions))

    def rows(self, samples: Samples) -> Floats:
        return _patches.match([checked_patches(each) for each in samples], self._samples, self._rho)

    def partners(self, sample: Sample, positions: Indices) -> Array:
        return _patches.partners(checked_patches(sample), self.samples(positions))

    def points(self, sample: Sample) -> Array:
        return _centers(*sample.shape[:2])


@cache
def _centers(rows: int, columns: int) -> Array:
    y, x = np.indices((rows, columns)).reshape(2, -1)
    centers = np.stack([x - (columns - 1) / 2, y - (rows - 1) / 2], axis=1)
    return frozen((centers / max(rows, columns)).astype(np.float32))


def unit_patches(grid: Array) -> Array:
    """Return a grid of vectors of length 1 as a sample."""
    return np.rint(UNIT * grid).astype(np.int8)


def checked_patches(sample: Sample) -> Array:
    """Return `sample` read-only, or refuse it if it is no grid of patches."""
    if not isinstance(sample, np.ndarray):
        found = type(sample).__name__
    elif (
        sample.dtype != np.int8
        or sample.shape[2:] != (PATCH_LENGTH,)
        or not 0 < sample.size <= MAX_PATCHES * PATCH_LENGTH
    ):
        found = f'{sample.dtype} of shape {sample.shape}'
    else:
        values = sample.astype(np.float32)
        errors = abs(np.sqrt(np.einsum('ijk,ijk->ij', values, values)) - UNIT)
        if errors.max() <= PATCH_LENGTH**0.5 / 2:  # The most that rounding can do.
            return frozen(sample)
        found = 'vectors of other lengths'
    raise InputError(
        f'patches must be an int8 array of shape (rows, columns, {PATCH_LENGTH}), with up to '
        f'{MAX_PATCHES} vectors of length {UNIT}, not {found}.'
    )
