"""One class against the rest, for the learners whose model is a set of support vectors."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.kernels.base import Samples, Store
from oisvm_place.learners.solver import Predictor


class Expansion(NamedTuple):
    """One class's score: Σ weight × K(x, the sample in that slot of a store) + bias."""

    slots: Indices
    weights: Floats
    bias: float


def pick(samples: Samples, which: Indices) -> Samples:
    return samples[which] if isinstance(samples, np.ndarray) else [samples[i] for i in which]


def counted(counts: Indices, classes: Indices) -> Indices:
    """Return the number of samples of each class, once `classes` have joined `counts`."""
    total = np.bincount(classes, minlength=len(counts))
    total[: len(counts)] += counts
    return total


def classes_to_solve(counts: Indices) -> list[int]:
    """Return the classes that need a solver. Of two, the first is the mirror of the second."""
    present = np.flatnonzero(counts).tolist()
    return present if len(present) > 2 else present[1:]


def signs_of(classes: Indices, positive: int | Indices) -> Floats:
    return np.where(classes == positive, 1.0, -1.0)


def all_weights(
    expansions: Mapping[int, Expansion], counts: Indices, slots: int
) -> tuple[Floats, Floats]:
    """Return the weights, classes by slots, and the biases, also of classes without a solver."""
    weights, bias = np.zeros((len(counts), slots)), np.full(len(counts), -1.0)
    for index, expansion in expansions.items():
        weights[index, expansion.slots], bias[index] = expansion.weights, expansion.bias
    present = np.flatnonzero(counts)
    if len(present) == 1:
        bias[present] = 1
    elif len(present) == 2:
        solved, mirror = present if present[0] in expansions else present[::-1]
        weights[mirror], bias[mirror] = -weights[solved], -bias[solved]
    return weights, bias


def assemble(
    expansions: Mapping[int, Expansion],
    counts: Indices,
    store: Store,
    positions: Indices,
    last: Predictor | None = None,
) -> Predictor:
    """Join the classes' scores, given the position of each slot of `store` among all samples."""
    weights, bias = all_weights(expansions, counts, len(store))
    support = np.flatnonzero(weights.any(axis=0))
    if last is not None and np.array_equal(last.positions, positions[support]):
        support_store = last.store
    else:
        support_store = store.take(support)
    return Predictor(support_store, positions[support], weights.take(support, axis=1), bias)
