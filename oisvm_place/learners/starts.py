"""Weights (b, w) from which Newton's method is quick, because few samples are active there.

From zero all would be, and the first steps would each build a Hessian over most of them.
"""

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.learners import _basis

_RIVALS = 100  # Samples of the rest that start active against a new class, beyond its own number.
_STEPS = 16
_STIFFNESS = 0.04  # ADMM's ρ, as a share of C.
_RELAXATION = 1.8
_SINGLE_CONDITION = 1e6  # Below this condition number, float32 is exact enough.


def start_new_class(rows: Floats, own: Mask) -> Floats:
    """Return weights along the mean of the `own` rows, which scores 1."""
    mean = rows[own].mean(axis=0)
    mean[0] = 0
    rivals = np.sort((rows @ mean)[~own])
    high, low = mean @ mean, rivals[-min(len(rivals), int(own.sum()) + _RIVALS)]
    if not low < 0.99 * high:
        return np.zeros_like(mean)
    weights = 2 / (high - low) * mean
    weights[0] = (high + low) / (low - high)
    return weights


def start_all_classes(rows: Array, classes: Indices, C: float) -> Floats:
    """Return each class's weights after a few steps of ADMM, in which all share one Hessian."""
    stiffness = _STIFFNESS * C
    if stiffness * np.einsum('ij,ij->', rows, rows) < _SINGLE_CONDITION:
        rows = rows.astype(np.float32)
    hessian = (rows.T @ rows).astype(np.float64)
    diagonal = np.einsum('ii->i', hessian)
    diagonal *= 1 + 1e-10  # Regular in spite of rounding, however long the rows are.
    diagonal[1:] += 1 / stiffness
    factor: Array = np.linalg.cholesky(hessian)
    targets = np.where(classes[:, None] == np.arange(classes.max() + 1), 1, -1).astype(rows.dtype)
    margins, lift = np.ones_like(targets), np.zeros_like(targets)
    for _ in range(_STEPS):
        weights = np.array((rows.T @ (targets * (margins + lift))).T, np.float64, order='C')
        _basis.solve(factor, weights)
        _basis.solve(factor, weights, transposed=True)
        scores = rows @ weights.T.astype(rows.dtype)
        margins += _RELAXATION * (targets * scores - margins) - lift
        lift = np.maximum(1 - margins, 0) / (1 + _STIFFNESS)
        margins += lift
    return weights
