"""Several cues as one kernel, so that a learner still has one basis."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Kernel, Sample, Samples, Store


class Fusion(Kernel):
    """The weighted mean of `kernels`. A sample is a dict with one array for each of their names.

    `weights` are in the order of `kernels`, and equal by default.
    """

    def __init__(self, kernels: Mapping[str, Kernel], weights: Sequence[float] | None = None):
        weights = [1.0] * len(kernels) if weights is None else list(weights)
        if not kernels:
            raise InputError('A fusion needs at least one kernel.')
        if len(weights) != len(kernels) or not all(0 < weight < math.inf for weight in weights):
            raise InputError(
                f'weights must be one positive number for each of {", ".join(kernels)}, '
                f'not {weights}.'
            )
        self.kernels = dict(kernels)
        self.weights = {name: weight / sum(weights) for name, weight in zip(kernels, weights)}

    def __repr__(self) -> str:
        return f'Fusion({self.kernels}, {list(self.weights.values())})'

    @property
    def positive_definite(self) -> bool:
        return all(kernel.positive_definite for kernel in self.kernels.values())

    def store(self, samples: Samples = ()) -> Store:
        parts = {name: kernel.store(_cue(samples, name)) for name, kernel in self.kernels.items()}
        return FusionStore(parts, self.weights)

    def archive(self) -> Store:
        if len(self.kernels) == 1:  # One cue with its index is about as large as two without.
            return self.store()
        parts = {name: kernel.archive() for name, kernel in self.kernels.items()}
        return FusionStore(parts, self.weights)

    def diagonal(self, samples: Samples) -> Floats:
        diagonal = np.zeros(len(samples))
        for name, kernel in self.kernels.items():
            diagonal += self.weights[name] * kernel.diagonal(_cue(samples, name))
        return diagonal

    def between_neighbors(self, samples: Samples) -> Floats:
        values = [
            self.kernels[name].between_neighbors(_cue(samples, name)) for name in self.kernels
        ]
        return np.array([*self.weights.values()]) @ values


class FusionStore(Store):
    def __init__(self, parts: dict[str, Store], weights: dict[str, float]) -> None:
        self.parts = parts
        self.weights = weights

    @property
    def indexed(self) -> bool:
        return all(part.indexed for part in self.parts.values())

    def __len__(self) -> int:
        return len(next(iter(self.parts.values())))

    def extend(self, samples: Samples) -> None:
        before = len(self)
        try:
            for name, part in self.parts.items():
                part.extend(_cue(samples, name))
        except InputError:
            # A sample that one cue refuses must not stay in the others.
            self.parts = self.take(np.arange(before)).parts
            raise

    def samples(self, positions: Indices) -> Samples:
        cues = [part.samples(positions) for part in self.parts.values()]
        return [dict(zip(self.parts, arrays)) for arrays in zip(*cues)]

    def take(self, positions: Indices) -> 'FusionStore':
        parts = {name: part.take(positions) for name, part in self.parts.items()}
        return FusionStore(parts, self.weights)

    def row_by_cue(self, sample: Sample) -> dict[str, Floats]:
        return {name: part.rows(_cue([sample], name))[0] for name, part in self.parts.items()}

    def rows(self, samples: Samples) -> Floats:
        rows = np.zeros((len(samples), len(self)))
        for name, part in self.parts.items() if len(samples) else ():
            rows += self.weights[name] * part.rows(_cue(samples, name))
        return rows


def _cue(samples: Samples, name: str) -> Samples:
    if not all(isinstance(sample, Mapping) and name in sample for sample in samples):
        raise InputError(f'Each sample of this fusion must be a dict with an array named {name}.')
    return [sample[name] for sample in samples]
