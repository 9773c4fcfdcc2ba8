"""Kernel matrices, in blocks that jobs compute side by side and that later runs reuse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.experiments.cache import key_of
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.kernels.base import Kernel, Samples

_BLOCK = 512


class _Block(NamedTuple):
    place: slice
    samples: Samples
    digest: str


def kernel_matrix(
    kernel: Kernel, taught: Sequence[Samples], tested: Sequence[Samples], jobs: Jobs
) -> Floats:
    """Return a row for each sample of the sets `taught` and `tested`, a column for each taught."""
    columns = _blocks(taught, 0)
    width = sum(map(len, taught))
    rows = columns + _blocks(tested, width)
    pairs = [(row, column) for at, row in enumerate(rows) for column in columns[: at + 1]]
    blocks = jobs.map(
        _values,
        [(row.samples, column.samples) for row, column in pairs],
        'Kernel values',
        shared=(kernel,),
        digests=[(row.digest, column.digest) for row, column in pairs],
    )
    matrix = np.empty((width + sum(map(len, tested)), width))
    for (row, column), values in zip(pairs, blocks):
        if row.place.start < width:
            matrix[column.place, row.place] = values.T
        matrix[row.place, column.place] = values
    return matrix


def _blocks(sets: Sequence[Samples], start: int) -> list[_Block]:
    blocks = []
    for samples in sets:
        for at in range(0, len(samples), _BLOCK):
            part = samples[at : at + _BLOCK]
            blocks.append(_Block(slice(start, start + len(part)), part, _digest(part)))
            start += len(part)
    return blocks


def _digest(samples: Samples) -> str:
    """Hash one array for all of them, as joblib is slow to walk many small ones."""
    return key_of(np.concatenate(samples), np.array([len(sample) for sample in samples]))


def _values(kernel: Kernel, pair: tuple[Samples, Samples]) -> Floats:
    return kernel(*pair)
