"""Weights (b, w) from which Newton's method is quick, because few samples are active there.

From zero all would be, and the first steps would each build a Hessian over most of them.
"""

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.learners import _descent
from oisvm_place.learners.against_rest import classes_to_solve

_RIVALS = 100  # Samples of the rest that start active against a new class, beyond its own number.
_PASSES = 2, 4, 8, 16  # Of coordinate descent. Before each number, all samples are scored.
_NEAR = 0.15  # Samples that are no farther outside the margin are visited too.
_BIAS_SHARE = 0.03  # The bias's column, squared, beside a mean row.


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


def start_all_classes(rows: Floats, classes: Indices, costs: Floats) -> Floats:
    """Return each class's weights after some passes of coordinate descent near its margin."""
    count, width = rows.shape
    probed = rows[:: -(-count // 256)]
    mean = probed.mean(axis=0)  # The bias is free, so centering only speeds the descent.
    scale = np.sqrt(np.square(probed - mean).sum(axis=1).mean()) or 1.0
    centered = np.zeros((count, -(-width // 32) * 32), np.float32)
    np.subtract(rows, mean, out=centered[:, :width], casting='same_kind')
    centered[:, 0] = lead = np.sqrt(_BIAS_SHARE) * scale
    squares = np.einsum('ij,ij->i', centered, centered)
    softness = np.minimum(1 / costs, 1e30).astype(np.float32)
    numbers = np.array(classes_to_solve(np.bincount(classes)), np.intp)
    targets = np.where(classes == numbers[:, None], np.float32(1), np.float32(-1))
    pulls, found = np.zeros_like(targets), np.zeros((len(numbers), centered.shape[1]), np.float32)
    found[:, 0] = targets.mean(axis=1) / lead
    rivals = _RIVALS + count // max(2, len(numbers))
    working = (targets > 0) | (np.arange(count) * rivals % count < rivals)
    for passes in _PASSES:
        if passes != _PASSES[0]:
            working = (targets * (found @ centered.T) < 1 + _NEAR) | (pulls > 0)
        for own, near, pull, w in zip(targets, working, pulls, found):
            near = np.flatnonzero(near)
            _descent.descend(centered, squares, softness, own, near, pull, w, passes, _NEAR)
    weights = np.zeros((classes.max() + 1, width))
    weights[numbers] = found[:, :width]
    weights[:, 0] = lead * weights[:, 0] - weights[:, 1:] @ mean[1:]
    return weights if np.isfinite(weights).all() else np.zeros_like(weights)
