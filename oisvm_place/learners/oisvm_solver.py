"""The online independent SVM of Orabona, Castellini, Caputo, Luo and Sandini.

    minimize  ½‖w‖² + (C/2) Σ max(0, 1 - y(w·φ(x) + b))²  with w in the span of the basis

A sample joins the basis if it is farther than √η from that span. All samples count in the loss.
"""

import sys
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.basis import Basis
from oisvm_place.learners.newton import OneAgainstRest
from oisvm_place.learners.solver import EditableSolver, Predictor
from oisvm_place.learners.spread import spread

_BLOCK = 256  # Samples projected in one step.
_ROUGH_PAIRS = 10_000  # Kernel values that `learn_roughly` may spend on new basis vectors.
_SPREAD_ROUNDS = 4  # Samples are chosen again when those chosen prove dependent on each other.


class OISVMSolver(EditableSolver):
    """One basis for all classes, of at most `max_basis` vectors unless that is None."""

    def __init__(self, kernel: Kernel, C: float, eta: float, max_basis: int | None = None) -> None:
        self._kernel, self._C = kernel, C
        self._max_basis = sys.maxsize if max_basis is None else max_basis
        self._basis = Basis(kernel, eta)
        self._classes: Indices = np.empty(0, dtype=np.intp)
        self._crowded = False  # More samples are independent than the basis can hold.
        self._known = 0  # How many of the samples the weights have been solved for.
        self._start_from(np.zeros((0, 1)))

    @property
    def basis_size(self) -> int:
        return len(self._basis)

    def learn(self, samples: Samples, classes: Indices) -> None:
        diagonal = self._kernel.checked_diagonal(samples)
        classes = np.concatenate([self._classes, classes], dtype=np.intp)
        if len(samples) > _BLOCK:
            self._append_in_blocks(samples, diagonal, classes)
        else:
            self._append(samples, diagonal, classes)
        self.refine()

    def learn_roughly(self, samples: Samples, classes: Indices) -> None:
        """Learn a short lesson with few new basis vectors: each costs a pass over all samples."""
        if not 0 < len(samples) <= _BLOCK:
            self.learn(samples, classes)
            return
        first, size = self._basis.count, len(self._basis)
        classes = np.concatenate([self._classes, classes], dtype=np.intp)
        self._append(samples, self._kernel.checked_diagonal(samples), classes)
        limit = max(2, _ROUGH_PAIRS // self._basis.count)
        self._admit_in_order(limit)
        if self._crowded:
            entering, _ = self._plan()
            self._basis.admit(entering[entering >= first], size + limit - len(self._basis))
            self._evict_surplus(self._plan()[1])
        self._solve()

    def refine(self) -> bool:
        """Give the basis what `learn_roughly` or `keep` left it owing. True if it changed."""
        before = self._basis.positions
        self._admit_in_order()
        self._admit_spread()
        self._solve()
        return self._basis.positions is not before

    def predictor(self) -> Predictor:
        self._solve()
        weights = self._weights()
        expansion = self._basis.expansion(weights[:, 1:])
        return Predictor(
            self._basis.frozen_store(), self._basis.positions, expansion, weights[:, 0].copy()
        )

    def gram(self, positions: Indices) -> Floats:
        """Return the kernel values between the samples at `positions` and the basis, as Z Lᵀ."""
        return self._basis.features[positions] @ self._basis.factor.T

    def relabel(self, classes: Indices) -> None:
        classes = np.array(classes, dtype=np.intp)
        if np.array_equal(classes, self._classes):
            return
        old = self._weights()
        weights = np.zeros((classes.max() + 1, old.shape[1]))
        for number in np.unique(classes):  # Start from the class that most of its samples had.
            weights[number] = old[np.bincount(self._classes[classes == number]).argmax()]
        self._classes = classes
        self._start_from(weights)

    def keep(self, kept: Mask) -> None:
        kept = np.asarray(kept, dtype=bool)
        if kept.all():
            return
        self._evict(self._basis.positions[~kept[self._basis.positions]])
        self._basis.keep(kept)
        self._classes = self._classes[kept]
        self._known = int(kept[: self._known].sum())
        self._crowded &= len(self._classes) > self._max_basis
        self._start_from(self._weights()[: self._classes.max(initial=-1) + 1])

    def state(self) -> dict[str, Array]:
        self._solve()
        return {
            **self._basis.state(),
            'classes': self._classes.copy(),
            'weights': self._weights(),
            'crowded': np.array([self._crowded]),
            'C': np.array([self._C], dtype=np.float64),
        }

    def restore(self, state: Mapping[str, Array], samples: Samples) -> None:
        self._basis.restore(state, samples)
        self._classes = state['classes'].astype(np.intp)
        self._crowded = len(self._basis) > self._max_basis or bool(
            state['crowded'].item() and len(samples) > self._max_basis
        )
        self._known = len(samples)
        self._start_from(state['weights'])
        self._solved = state['C'].item() == self._C

    def _append(self, samples: Samples, diagonal: Floats, classes: Indices) -> None:
        """`classes` has those of the earlier samples too."""
        self._basis.append(samples, diagonal)
        self._classes, self._solved = classes[: self._basis.count], False

    def _append_in_blocks(self, samples: Samples, diagonal: Floats, classes: Indices) -> None:
        """Under a bound, find out early that the basis is full: much of it is then to leave."""
        self._basis.reserve(len(classes), 0)
        evicted = False
        for start in range(0, len(samples), _BLOCK):
            if self._crowded and len(samples) - start > _BLOCK and not evicted:
                self._evict_ahead_of(classes)
                evicted = True
            self._append(samples[start : start + _BLOCK], diagonal[start : start + _BLOCK], classes)
            if len(classes) > self._max_basis:
                self._admit_in_order()

    def _admit_in_order(self, limit: int = sys.maxsize) -> None:
        """The paper's rule, until the basis has no room for a sample that passes it."""
        if self._crowded or not len(candidates := self._basis.independent()):
            return
        self._basis.admit(candidates, min(limit, self._max_basis - len(self._basis)))
        self._crowded = len(self._basis) == self._max_basis and len(self._basis.independent()) > 0
        self._solved = False

    def _admit_spread(self) -> None:
        if not self._crowded:
            return
        entering, leaving = self._plan()
        for _ in range(_SPREAD_ROUNDS):
            if not len(entering):
                break
            self._basis.admit(entering, len(entering))
            self._solved = False
            entering, leaving = self._plan()
        self._evict_surplus(leaving)

    def _evict_ahead_of(self, classes: Indices) -> None:
        """Evict ahead of a long lesson, so that it is not projected on vectors about to leave."""
        coming = np.arange(self._basis.count, len(classes))
        candidates = np.concatenate([self._basis.independent(), coming])
        self._evict(spread(classes, self._basis.positions, candidates, self._max_basis)[1])

    def _plan(self) -> tuple[Indices, Indices]:
        basis = self._basis
        return spread(self._classes, basis.positions, basis.independent(), self._max_basis)

    def _evict_surplus(self, leaving: Indices) -> None:
        self._evict(leaving[: max(0, len(self._basis) - self._max_basis)])

    def _evict(self, positions: Indices) -> None:
        if len(positions):
            self._start_from(self._basis.evict(positions, self._weights()))

    def _weights(self) -> Floats:
        return self._newton.weights(len(self._basis) + 1)

    def _start_from(self, weights: Floats) -> None:
        """Drop the Hessians. Solving waits, since one edit is often followed by another."""
        self._newton = OneAgainstRest(self._C, weights, self._known)
        self._solved = False

    def _solve(self) -> None:
        if not self._solved and len(self._classes):
            self._newton.solve(self._basis.rows, self._classes, len(self._basis) + 1)
        self._known, self._solved = len(self._classes), True
