"""The online independent SVM of Orabona, Castellini, Caputo, Luo and Sandini.

    minimize  ½‖w‖² + (C/2) Σ max(0, 1 - y(w·φ(x) + b))²  with w in the span of the basis

A sample joins the basis if it is farther than √η from that span. All samples count in the loss.
Those that a full basis has no room for count less: see `OISVMSolver.costs`.
"""

import sys
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners.basis import Basis
from oisvm_place.learners.greedy import least_missed, worst_fitted
from oisvm_place.learners.newton import OneAgainstRest
from oisvm_place.learners.solver import EditableSolver, Predictor
from oisvm_place.learners.spread import spread

_BLOCK = 256  # Samples projected in one step.
_ROUGH_PAIRS = 10_000  # Kernel values that `learn_roughly` may spend on new basis vectors.
_SPREAD_ROUNDS = 4  # Samples are chosen again when those chosen prove dependent on each other.
# This share of a full basis is spread over classes and time, since it also tells where a view was
# taken and whether it is familiar. The rest is chosen by loss.
_SPREAD_SHARE = 0.5
_STEPS = 8  # The loss is found anew whenever one in so many vectors has been chosen by it.


class OISVMSolver(EditableSolver):
    """One basis for all classes, of at most `max_basis` vectors unless that is None."""

    _unweighed = 0  # Samples learned since basis vectors were last exchanged for better ones.
    _on_trial = 0  # The last so many basis vectors have rough coordinates.

    def __init__(self, kernel: Kernel, C: float, eta: float, max_basis: int | None = None) -> None:
        self._kernel, self._C = kernel, C
        self._max_basis = sys.maxsize if max_basis is None else max_basis
        self._basis = Basis(kernel, eta, self._max_basis)
        self._classes: Indices = np.empty(0, dtype=np.intp)
        self._crowded = False  # More samples are independent than the basis can hold.
        self._known = 0  # How many of the samples the weights have been solved for.
        self._start_from(np.zeros((0, 1)))

    @property
    def basis_size(self) -> int:
        return len(self._basis)

    def learn(self, samples: Samples, classes: Indices) -> None:
        self._end_trial()
        diagonal = self._kernel.checked_diagonal(samples)
        classes = np.concatenate([self._classes, classes], dtype=np.intp)
        if len(samples) > _BLOCK:
            self._append_in_blocks(samples, diagonal, classes)
        else:
            self._append(samples, diagonal, classes)
        self._unweighed += len(samples)
        self.refine()

    def learn_roughly(self, samples: Samples, classes: Indices) -> None:
        """Learn a short lesson with few new basis vectors: each costs a pass over all samples."""
        if not 0 < len(samples) <= _BLOCK:
            self.learn(samples, classes)
            return
        self._end_trial()
        first, size = self._basis.count, len(self._basis)
        classes = np.concatenate([self._classes, classes], dtype=np.intp)
        self._append(samples, self._kernel.checked_diagonal(samples), classes)
        self._unweighed += len(samples)
        limit = max(2, _ROUGH_PAIRS // self._basis.count)
        self._admit_in_order(limit)
        if self._crowded:
            basis = self._basis
            entering, _ = spread(classes, basis.positions, basis.independent(), self._max_basis)
            entering = entering[entering >= first]
            if basis.indexed:
                entering = entering[: size + limit - len(basis)]
                self._exchange(entering, len(entering), self._plan()[1])
            else:
                self._admit_on_trial(entering, first)
        self._solve()

    def refine(self) -> bool:
        """Give the basis what `learn_roughly` or `keep` left it owing. True if it changed."""
        before = self._basis.positions
        self._end_trial()
        self._admit_in_order()
        if self._crowded:
            self._admit_spread()
            self._admit_by_loss()
        else:
            self._unweighed = 0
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

    def costs(self) -> Floats | None:
        """Return the price of each sample's error if the basis is full, or None if all are C.

        Without a bound, a sample's own axis would take up part of its error, at a price of 1 / Δ.
        Asking that of the other axes overfits, so it is allowed for: 1/c = 1/C + κ (Δ - η). Where
        far more samples are left out than are in, they alone shape the model, and κ goes to 0.
        """
        if not self._crowded:
            return None
        excess = self._basis.excess
        share = min(1, max(1, len(self._basis)) / max(1, np.count_nonzero(excess)))
        kappa = 2.0 ** round(2 * np.log2(share))  # Rounded, so that it seldom changes.
        return 1 / (1 / self._C + kappa * excess)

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
        self._end_trial()
        self._evict(self._basis.positions[~kept[self._basis.positions]])
        self._basis.keep(kept)
        self._classes = self._classes[kept]
        self._known = int(kept[: self._known].sum())
        self._crowded &= len(self._classes) > self._max_basis
        self._start_from(self._weights()[: self._classes.max(initial=-1) + 1])

    def state(self) -> dict[str, Array]:
        self._end_trial()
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
        self._solved = state['C'].item() == self._C and state['crowded'].item() == self._crowded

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

    def _admit_on_trial(self, candidates: Indices, first: int) -> None:
        """Admit them as if they added nothing to the samples before `first`, until `_end_trial`."""
        basis = self._basis
        self._make_room(len(candidates), self._plan()[1])
        size = len(basis)
        basis.admit(candidates, self._max_basis - size, since=first)
        self._on_trial, self._solved = len(basis) - size, False

    def _end_trial(self) -> None:
        if count := self._on_trial:
            self._on_trial = 0
            self._evict(self._basis.positions[-count:])

    def _admit_spread(self) -> None:
        for _ in range(_SPREAD_ROUNDS):
            entering, spare = self._plan()
            self._exchange(entering, len(entering), spare)
            if not len(entering):
                break

    def _admit_by_loss(self) -> None:
        """Fill the basis, or exchange as large a share of it as new samples are of all."""
        basis, most = self._basis, self._max_basis
        exchanges = min(most * self._unweighed // basis.count, most - int(_SPREAD_SHARE * most))
        if exchanges:
            self._unweighed = 0
        owed = max(most - len(basis), exchanges)
        while owed and len(candidates := basis.independent()):
            self._solve()
            count = min(-(-most // _STEPS), owed, len(candidates))
            scores = basis.rows[: basis.count, : len(basis) + 1] @ self._weights().T
            self._exchange(worst_fitted(scores, self._classes, candidates), count, self._plan()[1])
            owed -= count

    def _evict_ahead_of(self, classes: Indices) -> None:
        """Evict ahead of a long lesson, so that it is not projected on vectors about to leave."""
        coming = np.arange(self._basis.count, len(classes))
        spare = self._spread(classes, np.concatenate([self._basis.independent(), coming]))[1]
        self._make_room(self._max_basis * (len(classes) - self._known) // len(classes), spare)

    def _plan(self) -> tuple[Indices, Indices]:
        return self._spread(self._classes, self._basis.independent())

    def _spread(self, classes: Indices, candidates: Indices) -> tuple[Indices, Indices]:
        """Return the candidates that the spread share needs, and the members that it does not."""
        size = min(self._max_basis, max(int(_SPREAD_SHARE * self._max_basis), classes.max() + 1))
        return spread(classes, self._basis.positions, candidates, size)

    def _exchange(self, candidates: Indices, count: int, spare: Indices) -> None:
        """Admit the first `count` independent `candidates`, if need be in place of `spare` ones."""
        self._make_room(count, spare)
        if count:
            self._basis.admit(candidates, min(count, self._max_basis - len(self._basis)))
            self._solved = False

    def _make_room(self, count: int, spare: Indices) -> None:
        basis = self._basis
        if (surplus := min(len(basis) + count - self._max_basis, len(spare))) > 0:
            weights, free = basis.expansion(self._weights()[:, 1:]), np.isin(basis.positions, spare)
            self._evict(basis.positions[least_missed(basis.factor, weights, free, surplus)])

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
            self._newton.solve(self._basis.rows, self._classes, len(self._basis) + 1, self.costs())
        self._known, self._solved = len(self._classes), True
