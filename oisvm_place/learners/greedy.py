"""Which samples a basis of limited size should take in and give up, for the least loss."""

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.learners import _basis


def worst_fitted(scores: Floats, classes: Indices, candidates: Indices) -> Indices:
    """Order the `candidates` by falling loss, given every sample's score for every class.

    A sample's own axis takes away most of its loss, so that ranks them without a kernel value.
    """
    own = classes[candidates, None] == np.arange(scores.shape[1])
    shortfalls = np.maximum(0, 1 - np.where(own, scores[candidates], -scores[candidates]))
    return candidates[np.argsort(-np.square(shortfalls).sum(axis=1), kind='stable')]


def least_missed(factor: Floats, weights: Floats, free: Mask, count: int) -> Indices:
    """Pick `count` of the `free` basis vectors, each time the one without which w moves least.

    With K = L Lᵀ and w = Σ β φ, projecting w on the span of all but j moves it by β_j² / (K⁻¹)_jj.
    `factor` is L, and `weights` has each class's β as a row.
    """
    columns = np.eye(len(factor))
    _basis.solve(factor, columns)  # K⁻¹ is their Gram matrix, less that of `downdates`.
    diagonal = np.square(columns).sum(axis=1)
    downdates, weights, free = np.empty((count, len(factor))), weights.copy(), free.copy()
    picked = np.empty(count, np.intp)
    for step in range(count):
        moves = np.square(weights).sum(axis=0) / np.maximum(diagonal, 1e-100)
        j = picked[step] = np.flatnonzero(free)[moves[free].argmin()]
        row = columns @ columns[j] - downdates[:step, j] @ downdates[:step]
        pivot = max(row[j], 1 / (factor[j] @ factor[j]))  # Only rounding could make it less.
        weights -= np.outer(weights[:, j] / pivot, row)
        downdates[step] = row / np.sqrt(pivot)
        diagonal -= np.square(downdates[step])
        free[j] = False
    return picked
