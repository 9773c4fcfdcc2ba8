"""The matching kernel (Wallraven, Caputo and Graf) between sets of local descriptors."""

import math
from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels import _matching, _wave_codes
from oisvm_place.kernels._matching import PackedSet
from oisvm_place.kernels.archive import Archive
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store
from oisvm_place.kernels.frozen import frozen
from oisvm_place.kernels.geometry import LocalStore
from oisvm_place.limits import check_limit
from oisvm_place.settings import Settings, setting

DESCRIPTOR_LENGTH = 128
MAX_DESCRIPTORS = 10_000
POSITION_STEPS = 256  # Along the longer side of the image.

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

    def archive(self) -> Store:
        return Archive(self, checked_descriptors)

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
    # So much of the variance may be left out for an error under 0.01. A sharp kernel feels a poor
    # choice of matches more.
    left_out = min(0.14, 0.6 / rho)
    return PackedSet(*_wave_codes.encode(_or_blank(descriptors), left_out))
