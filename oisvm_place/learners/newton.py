"""Squared-hinge linear SVMs, each class against the rest, on rows that grow in both directions."""

from typing import Any

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.learners._newton import Hinge, Problem
from oisvm_place.learners.against_rest import classes_to_solve
from oisvm_place.learners.starts import start_all_classes, start_new_class

# The classes past this much factorize their Hessian anew when they change. Less is kept after a
# fresh start, which may be the last solve, and with costs, since a change to those drops them all.
_FACTOR_BYTES, _PASSING_FACTOR_BYTES = 2**28, 2**23
_FEW_ROWS = 100  # Newton's method takes this many new rows in its stride.


class OneAgainstRest:
    """Starts each solve from the last optimum, unless most of the rows are new since then.

    `weights` has a row (b, w) for each class, near the optimum of the first `known` rows.
    Rows and columns may be appended between solves. After any other change, make a new one.
    """

    def __init__(self, C: float, weights: Floats, known: int) -> None:
        self._C = C
        self._known = known
        self._forget_all_but(weights)

    def _forget_all_but(self, weights: Floats) -> None:
        self._start = weights
        self._width = weights.shape[1]
        self._problem = Problem(self._C)
        self._hinges: dict[int, Hinge] = {}
        self._present: set[int] = set()
        self._seen = 0
        self._costs: Floats | None = None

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

    def solve(self, rows: Floats, classes: Indices, width: int, costs: Floats | None) -> None:
        """Find the optimum on rows[:len(classes), :width]. Without `costs`, each error costs C."""
        if self._seen and not _extends(costs, self._costs):
            self._forget_all_but(self.weights(self._width))
        self._costs = costs
        new = set(classes[self._seen :].tolist()) - self._present
        afresh = len(classes) > 2 * self._known + _FEW_ROWS
        if new or afresh:
            used = rows[: len(classes), :width]
            prices = np.full(len(classes), self._C) if costs is None else costs
            weights = start_all_classes(used, classes, prices) if afresh else self.weights(width)
            self._present |= new
            self._hinges = {} if afresh else self._hinges
            self._add_hinges(weights, used, classes)
        self._known = len(classes)
        self._seen, self._width = len(classes), width
        self._problem.extend(rows, classes, len(classes), width, costs)
        room = _FACTOR_BYTES if costs is None and not afresh else _PASSING_FACTOR_BYTES
        for hinge in self._hinges.values():
            room -= hinge.solve(room)

    def _add_hinges(self, weights: Floats, rows: Floats, classes: Indices) -> None:
        for number in classes_to_solve(np.bincount(classes)):
            if number not in self._hinges:
                known = number < len(weights) and weights[number, 1:].any()
                start = weights[number] if known else start_new_class(rows, classes == number)
                self._hinges[number] = Hinge(self._problem, number, start)


def _extends(costs: Floats | None, earlier: Floats | None) -> bool:
    if costs is None or earlier is None:
        return costs is earlier
    return np.array_equal(costs[: len(earlier)], earlier)
