"""LASVM for lessons: it keeps every sample, so that any can be dropped, relabeled or recalled."""

import math
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._finishing import Finishing
from oisvm_place.learners.against_rest import Expansion, assemble, classes_to_solve, signs_of
from oisvm_place.learners.kernel_cache import BLOCK, CACHE_BYTES, KernelCache
from oisvm_place.learners.lasvm_passes import NEAR_MARGIN, TAU, rough_solution
from oisvm_place.learners.solver import EditableSolver, Predictor

_MAX_ROUNDS = 100


class LASVMSolver(EditableSolver):
    """One LASVM for each class, in whose model no pair of all the samples is τ-violating.

    An edit only keeps α feasible and Kα current. Finishing waits until the model is asked for,
    since one edit is often followed by another.
    """

    def __init__(
        self, kernel: Kernel, C: float, tau: float = TAU, cache_bytes: int = CACHE_BYTES
    ) -> None:
        self._kernel, self._C, self._tau, self._cache_bytes = kernel, C, tau, cache_bytes
        self._cache = KernelCache(kernel, cache_bytes)
        self._classes: Indices = np.empty(0, np.intp)
        self._alpha: Floats = np.empty((0, 0))  # Classes by samples.
        self._sums: Floats = np.empty((0, 0))  # Kα, likewise.
        self._bias: Floats = np.empty(0)
        self._last: Predictor | None = None

    def learn(self, samples: Samples, classes: Indices) -> None:
        if not len(self._classes):
            self.fit(samples, classes)
            return
        self._kernel.checked_diagonal(samples)
        for start in range(0, len(classes), BLOCK):
            self._cache.release_lines(self._alpha)
            block = samples[start : start + BLOCK]
            rows = self._cache.store.rows(block)
            self._cache.extend(block, rows)
            self._sums = np.hstack([self._sums, self._alpha @ rows.T])
            self._alpha = np.pad(self._alpha, [(0, 0), (0, len(block))])
        self._set_classes(np.append(self._classes, classes))

    def fit(self, samples: Samples, classes: Indices) -> None:
        alpha, bias = rough_solution(
            self._kernel, samples, classes, self._C, self._tau, self._cache_bytes
        )
        self.restore({'classes': classes, 'alpha': alpha, 'bias': bias}, samples)

    def relabel(self, classes: Indices) -> None:
        self._set_classes(classes)
        self._make_feasible(np.ones(len(classes), bool))

    def keep(self, kept: Mask) -> None:
        self._make_feasible(kept)
        slots = np.flatnonzero(kept)
        self._classes = self._classes[slots]
        self._alpha, self._sums = self._alpha.take(slots, axis=1), self._sums.take(slots, axis=1)
        self._cache.keep(slots)
        self._last = None  # Its positions now mean other samples.

    def predictor(self) -> Predictor:
        slots = np.arange(len(self._classes))
        expansions = {c: Expansion(slots, self._alpha[c], self._bias[c]) for c in self._finish()}
        self._last = assemble(expansions, self._counts(), self._cache.store, slots, self._last)
        return self._last

    def state(self) -> dict[str, Array]:
        self._finish()
        state = {'classes': self._classes, 'alpha': self._alpha, 'bias': self._bias}
        return {name: values.copy() for name, values in state.items()}

    def restore(self, state: Mapping[str, Array], samples: Samples) -> None:
        self._classes = np.array(state['classes'], np.intp)
        self._alpha, self._bias = np.array(state['alpha'], float), np.array(state['bias'], float)
        self._sums = self._cache.start(samples, self._alpha)
        self._make_feasible(np.ones(len(self._classes), bool))  # C may have changed.

    def _counts(self) -> Indices:
        return np.bincount(self._classes, minlength=len(self._bias))

    def _set_classes(self, classes: Indices) -> None:
        self._classes = np.array(classes, np.intp)
        if new := len(self._counts()) - len(self._bias):
            self._alpha = np.pad(self._alpha, [(0, new), (0, 0)])
            self._sums = np.pad(self._sums, [(0, new), (0, 0)])
            self._bias = np.append(self._bias, np.full(new, -1.0))

    def _make_feasible(self, kept: Mask) -> None:
        """Put each α within its bounds, at 0 unless it is `kept`, and restore Σ α = 0."""
        for index, old in enumerate(self._alpha):
            support = np.flatnonzero(old)
            signs = signs_of(self._classes[support], index)
            sizes = np.clip(signs * old[support], 0, self._C) * kept[support]
            if np.array_equal(signs * sizes, old[support]):
                continue
            # The heavier side gives way, beginning with those who are farthest outside the margin.
            excess = signs @ sizes
            side = np.flatnonzero(signs * excess > 0)
            side = side[np.argsort(-signs[side] * self._sums[index, support[side]])]
            sizes[side] = np.clip(np.cumsum(sizes[side]) - abs(excess), 0, sizes[side])
            self._set_alpha(index, support, signs * sizes * (sizes > 1e-12 * abs(excess)))

    def _set_alpha(self, index: int, slots: Indices, alpha: Floats) -> None:
        change = alpha - self._alpha[index, slots]
        moved = np.flatnonzero(change)
        self._cache.add_rows(slots[moved], change[moved], self._sums[index])
        self._alpha[index, slots] = alpha

    def _finish(self) -> list[int]:
        """Solve the classes that need it, and return them."""
        solved = classes_to_solve(self._counts())
        for index in solved:
            self._solve(index)
        self._cache.release_lines(self._alpha)
        return solved

    def _solve(self, index: int) -> None:
        """REPROCESS the samples in or near the margin, until no other sample objects."""
        positive = self._classes == index
        signs, highest = np.where(positive, 1.0, -1.0), self._C * positive
        alpha, converging = self._alpha[index], True
        for rounds_left in range(_MAX_ROUNDS, -1, -1):
            gradient = signs - self._sums[index]
            top = np.where(alpha < highest, gradient, -np.inf).argmax()
            bottom = np.where(alpha > highest - self._C, gradient, np.inf).argmin()
            if gradient[top] - gradient[bottom] <= self._tau or not (converging and rounds_left):
                self._bias[index] = (gradient[top] + gradient[bottom]) / 2
                return
            near = (alpha != 0) | (signs * (gradient - self._bias[index]) > -NEAR_MARGIN)
            near[[top, bottom]] = True
            converging = self._reprocess(index, np.flatnonzero(near), signs, gradient)

    def _reprocess(self, index: int, slots: Indices, signs: Floats, gradient: Floats) -> bool:
        """Finish with the candidates in `slots`, and tell whether that reached τ."""
        cache = self._cache
        if math.isfinite(cache.cost(slots)):
            lines, places = cache.lines(), slots.astype(np.intc)
        else:
            lines, places = cache.lines_among(slots), np.arange(len(slots), dtype=np.intc)
        alpha, diagonal = self._alpha[index, slots], cache.diagonal[slots].astype(float)
        finishing = Finishing(places, signs[slots], alpha, gradient[slots], diagonal, self._C)
        converged = finishing.run(lines, self._tau)
        self._set_alpha(index, slots, alpha)
        self._bias[index] = finishing.bias
        return converged
