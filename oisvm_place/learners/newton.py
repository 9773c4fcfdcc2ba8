"""Squared-hinge linear SVMs, each class against the rest, on rows that grow in both directions."""

from typing import Any

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.learners._newton import Hinge, Problem

_FACTOR_BYTES = 2**28  # The classes past this much factorize their Hessian anew when they change.
_FEW_ROWS = 100
_ROUGH_STEPS = 16
_ROUGH_STIFFNESS = 0.04  # ADMM's ρ, as a share of C.
_ROUGH_RELAXATION = 1.8


class OneAgainstRest:
    """Starts each solve from the last optimum, unless most of the rows are new since then.

    `weights` has a row (b, w) for each class, near the optimum of the first `known` rows.
    Rows and columns may be appended between solves. After any other change, make a new one.
    """

    def __init__(self, C: float, weights: Floats, known: int) -> None:
        self._C = C
        self._known = known
        self._start = weights
        self._width = weights.shape[1]
        self._problem = Problem(C)
        self._hinges: dict[int, Hinge] = {}
        self._present: set[int] = set()
        self._seen = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return OneAgainstRest, (self._C, self.weights(self._width), self._known)

    def weights(self, width: int) -> Floats:
        """Return the last solution, with zeros for the columns that have come since."""
        if not self._present:
            return np.pad(self._start, [(0, 0), (0, width - self._start.shape[1])])
        weights = np.zeros((max(self._present) + 1, width))
        weights[:, 0] = -1
        for number, hinge in self._hinges.items():
            weights[number, : self._width] = hinge.weights
        if len(self._present) == 1:
            weights[-1, 0] = 1
        elif len(self._present) == 2:
            weights[min(self._present)] = -weights[-1]
        return weights

    def solve(self, rows: Floats, classes: Indices, width: int) -> None:
        """Find the optimum on rows[:len(classes), :width]."""
        new = set(classes[self._seen :].tolist()) - self._present
        afresh = len(classes) > 2 * self._known + _FEW_ROWS
        if new or afresh:
            used = rows[: len(classes), :width]
            weights = _rough_weights(used, classes, self._C) if afresh else self.weights(width)
            self._present |= new
            self._hinges = {} if afresh else self._hinges
            self._add_hinges(weights, used, classes)
        self._known = len(classes)
        self._seen, self._width = len(classes), width
        self._problem.extend(rows, classes, len(classes), width)
        room = _FACTOR_BYTES
        for hinge in self._hinges.values():
            room -= hinge.solve(room)

    def _add_hinges(self, weights: Floats, rows: Floats, classes: Indices) -> None:
        present = sorted(self._present)
        # Of two classes, one mirrors the other. A lone one has nothing to be told from.
        needed = present if len(present) > 2 else present[1:]
        for number in needed:
            if number not in self._hinges:
                known = number < len(weights) and weights[number, 1:].any()
                start = weights[number] if known else _first_guess(rows, classes == number)
                self._hinges[number] = Hinge(self._problem, number, start)


def _first_guess(rows: Floats, own: Mask) -> Floats:
    """Return weights along a new class's mean, at which few samples of the rest are active.

    From zero all would be, and the first steps would each build a Hessian over most of them.
    """
    mean = rows[own].mean(axis=0)
    mean[0] = 0
    rivals = np.sort((rows @ mean)[~own])
    high, low = mean @ mean, rivals[-min(len(rivals), own.sum() + _FEW_ROWS)]
    if not low < 0.99 * high:
        return np.zeros_like(mean)
    weights = 2 / (high - low) * mean
    weights[0] = (high + low) / (low - high)
    return weights


def _rough_weights(rows: Floats, classes: Indices, C: float) -> Floats:
    """Return weights near the optimum, by a few steps of ADMM on the scores of all classes.

    Those share one Hessian, where Newton's first steps would each build one over most samples.
    """
    targets = np.where(classes == np.arange(classes.max() + 1)[:, None], 1.0, -1.0)
    hessian = rows.T @ rows
    diagonal = np.einsum('ii->i', hessian)
    diagonal *= 1 + 1e-12  # Regular in spite of rounding, however long the rows are.
    diagonal[1:] += 1 / (_ROUGH_STIFFNESS * C)
    inverse = np.linalg.inv(hessian)
    margins, lift = np.ones_like(targets), np.zeros_like(targets)
    for _ in range(_ROUGH_STEPS):
        weights = (targets * (margins + lift)) @ rows @ inverse
        margins += _ROUGH_RELAXATION * (targets * (weights @ rows.T) - margins) - lift
        lift = np.maximum(1 - margins, 0) / (1 + _ROUGH_STIFFNESS)
        margins += lift
    return weights
