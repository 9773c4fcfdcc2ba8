"""The matching kernel (Wallraven, Caputo and Graf) between sets of local descriptors."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels import _matching
from oisvm_place.kernels._matching import TILE_SIZE, PackedSet
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store
from oisvm_place.kernels.frozen import frozen
from oisvm_place.kernels.geometry import LocalStore
from oisvm_place.limits import check_limit
from oisvm_place.settings import Settings, setting

DESCRIPTOR_LENGTH = 128
MAX_DESCRIPTORS = 10_000
POSITION_STEPS = 256  # Along the longer side of the image.

_KEPT = 64  # Codes are at least this long, for a partner that needs more of them.
# Each wave's thousandths of the variance of descriptors in photographs. A row is a pair of spatial
# frequencies and a column is a wave around the directions. Other data only needs longer codes.
_STRENGTHS = (
    (-1, 67, 73, 80, 25, 7, 6, 16),
    (17, 41, 12, 39, 10, 5, 3, 3),
    (31, 58, 6, 10, 5, 3, 2, 1),
    (2, 21, 1, 5, 2, 1, 1, 0),
    (17, 11, 38, 34, 10, 3, 4, 3),
    (6, 15, 15, 7, 5, 2, 2, 1),
    (3, 12, 6, 5, 3, 2, 1, 1),
    (1, 5, 2, 1, 1, 1, 0, 0),
    (29, 5, 54, 10, 4, 2, 3, 1),
    (2, 5, 13, 5, 4, 1, 2, 1),
    (4, 7, 8, 2, 3, 1, 1, 0),
    (1, 4, 1, 1, 2, 0, 0, 0),
    (2, 1, 17, 4, 2, 1, 1, 0),
    (1, 2, 5, 1, 1, 0, 1, 0),
    (1, 1, 4, 1, 1, 0, 0, 0),
    (1, 1, 1, 0, 0, 0, 0, 0),
)
_ROW_SHAPES = (DESCRIPTOR_LENGTH,), (DESCRIPTOR_LENGTH + 2,)
_BLANK = np.zeros((1, DESCRIPTOR_LENGTH), np.uint8)


@dataclass(frozen=True)
class Matching(Kernel, Settings):
    """The mean similarity of a descriptor to its best match in the other set, taken both ways.

    Similarity is exp(−rho (1 − correlation)). A sample is a uint8 array of shape (n, 128), or
    (n, 130) with each point's x and y, which the kernel ignores. A constant descriptor correlates
    with nothing, and neither does a sample without descriptors.
    """

    rho: float = setting(2.0, 'Sharpness of the matching kernel', low=1e-6, high=50)

    @property
    def positive_definite(self) -> bool:
        return False

    def store(self, samples: Samples = ()) -> Store:
        store = _MatchingStore(self.rho, [], [])
        store.extend(samples)
        return store

    def diagonal(self, samples: Samples) -> Floats:
        sets = [_or_blank(checked_descriptors(sample))[:, :DESCRIPTOR_LENGTH] for sample in samples]
        varying = np.array([(values != values[:, :1]).any(axis=1).mean() for values in sets])
        return varying + (1 - varying) * math.exp(-self.rho)


class _MatchingStore(LocalStore):
    """Samples are never changed, so stores share them and `take` copies no descriptor."""

    def __init__(self, rho: float, samples: list[Array], packed: list[PackedSet]) -> None:
        self._rho, self._samples, self._packed = rho, samples, packed

    def __len__(self) -> int:
        return len(self._samples)

    def extend(self, samples: Samples) -> None:
        checked = [checked_descriptors(sample) for sample in samples]
        self._packed += [_pack(descriptors, self._rho) for descriptors in checked]
        self._samples += checked

    def samples(self, positions: Indices) -> list[Array]:
        return [self._samples[position] for position in positions]

    def take(self, positions: Indices) -> Store:
        packed = [self._packed[position] for position in positions]
        return _MatchingStore(self._rho, self.samples(positions), packed)

    def rows(self, samples: Samples) -> Floats:
        queries = [_pack(checked_descriptors(sample), self._rho) for sample in samples]
        return _matching.match(queries, self._packed, self._rho)

    def partners(self, sample: Sample, positions: Indices) -> Array:
        query = _pack(checked_descriptors(sample), self._rho)
        return _matching.partners(query, [self._packed[position] for position in positions])

    def points(self, sample: Sample) -> Array | None:
        if sample.shape[1] == DESCRIPTOR_LENGTH or not len(sample):
            return None
        return (sample[:, DESCRIPTOR_LENGTH:] - np.float32(POSITION_STEPS / 2)) / POSITION_STEPS


def checked_descriptors(sample: Sample) -> Array:
    """Return `sample` read-only, or refuse it if it is no set of descriptors."""
    if not isinstance(sample, np.ndarray):
        found = type(sample).__name__
    elif sample.dtype != np.uint8 or sample.shape[1:] not in _ROW_SHAPES:
        found = f'{sample.dtype} of shape {sample.shape}'
    else:
        check_limit('descriptors in a frame', len(sample), MAX_DESCRIPTORS)
        return frozen(sample)
    raise InputError(
        f'The matching kernel needs a uint8 array of shape (n, {DESCRIPTOR_LENGTH}), '
        f'not {found}. HarrisLaplaceSift makes one.'
    )


def _or_blank(descriptors: Array) -> Array:
    return descriptors if len(descriptors) else _BLANK


def _pack(descriptors: Array, rho: float) -> PackedSet:
    """Add what a correlation needs, (128 x·y − sum_x sum_y) gain_x gain_y, and the short codes."""
    values = _or_blank(descriptors)
    centered = values[:, :DESCRIPTOR_LENGTH].astype(np.float32)
    sums = centered.sum(axis=1)
    centered -= sums[:, None] / DESCRIPTOR_LENGTH
    lengths = np.sqrt(np.einsum('ij,ij->i', centered, centered))
    inverses = np.reciprocal(lengths, where=lengths > 0, out=np.zeros_like(lengths))
    waves = _waves() @ (centered.T * inverses)
    depth = _depth(waves, rho)
    codes = _tiled(np.rint(127 * waves[: max(depth, _KEPT)]).astype(np.int8))
    gains = inverses / np.float32(DESCRIPTOR_LENGTH**0.5)
    return PackedSet(values, sums.astype(np.intc), gains, codes, depth)


def _depth(waves: Array, rho: float) -> int:
    """Return how many waves it takes to choose matches well enough for an error under 0.01."""
    left_out = min(0.14, 0.6 / rho)  # Of the variance. A sharp kernel feels a poor choice more.
    variance = np.cumsum(np.einsum('ij,ij->i', waves, waves))
    return int(np.searchsorted(variance, (1 - left_out) * variance[-1])) + 1


def _tiled(codes: Array) -> Array:
    """Cut columns of codes into whole tiles, repeating the last."""
    count = codes.shape[1]
    filled = codes.take(np.arange(count + -count % TILE_SIZE), axis=1, mode='clip')
    return np.ascontiguousarray(filled.reshape(len(codes), -1, TILE_SIZE).swapaxes(0, 1))


@cache
def _waves() -> Array:
    """Return an orthonormal basis of waves over SIFT's 4 × 4 × 8 bins, the strongest first."""
    cells, harmonics = np.arange(4), np.array([0, 1, 1, 2, 2, 3, 3, 4])
    across = np.cos(np.pi * np.outer(cells, cells + 0.5) / 4)
    phases = np.array([0, 0, 1, 0, 1, 0, 1, 0])[:, None] * np.pi / 2
    around = np.cos(np.pi * np.outer(harmonics, np.arange(8)) / 4 - phases)
    waves = np.kron(np.kron(across, across), around)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    order = np.argsort(-np.array(_STRENGTHS), axis=None, kind='stable')
    return waves[order[:-1]].astype(np.float32)  # The last is the mean.
