"""LASVM on a whole set: shuffled passes, in blocks that grow, with finishing after each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._finishing import Finishing
from oisvm_place.learners._kernel_cache import add_products
from oisvm_place.learners.against_rest import (
    Expansion,
    all_weights,
    classes_to_solve,
    pick,
    signs_of,
)
from oisvm_place.learners.kernel_cache import KernelCache
from oisvm_place.learners.single_rbf import SingleRBF, quickest_form

TAU = 0.01
NEAR_MARGIN = 0.2  # Samples this near are candidates too, since the margin will yet move.
SERIOUS_VIOLATION = 0.5  # Halfway into the margin. Rehearsals end when they find nobody there.
_FIRST_BLOCK = 400  # At most.
_GROWTH = 3
_ROUGH_TAU = 0.5  # For finishing that more samples will follow.
_DRAWN = 2000  # A draw then seldom misses a region of one sample in 500.
_REHEARSED = 10_000  # At a time.
_MAX_REHEARSALS = 20
_TILE = 512  # Samples on either side of a matrix of kernel values that stays in the CPU's cache.


@dataclass
class Candidates:
    """The samples that are, or may well become, support vectors of class `positive`."""

    positive: int
    positions: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    alpha: Floats = field(default_factory=lambda: np.empty(0))
    gradient: Floats = field(default_factory=lambda: np.empty(0))
    bias: float = 0.0

    @property
    def expansion(self) -> Expansion:
        return Expansion(self.positions, self.alpha, self.bias)

    def depths(self, positions: Indices, gradient: Floats, classes: Indices) -> Floats:
        """Return how far inside the margin the samples at `positions` are."""
        return signs_of(classes[positions], self.positive) * (gradient - self.bias)

    def depth_of_new(self, positions: Indices, gradient: Floats, classes: Indices) -> float:
        return self.depths(positions, gradient, classes).max(initial=0, where=self.lacks(positions))

    def lacks(self, positions: Indices) -> Mask:
        return np.bincount(self.positions, minlength=positions.max(initial=0) + 1)[positions] == 0

    def admit(self, positions: Indices, gradient: Floats) -> None:
        new = self.lacks(positions)
        self.positions = np.concatenate([self.positions, positions[new]])
        self.gradient = np.concatenate([self.gradient, gradient[new]])
        self.alpha = np.concatenate([self.alpha, np.zeros(np.count_nonzero(new))])

    def keep(self, kept: Mask) -> None:
        self.positions, self.alpha = self.positions[kept], self.alpha[kept]
        self.gradient = self.gradient[kept]


def _joined(problems: list[Candidates]) -> tuple[Indices, Floats]:
    """Return the support vectors of any class, and their α with a row for each class."""
    support = np.unique(np.concatenate([p.positions[p.alpha != 0] for p in problems]))
    weights = np.zeros((len(problems), len(support)))
    for problem, row in zip(problems, weights):
        used = problem.alpha != 0
        row[np.searchsorted(support, problem.positions[used])] = problem.alpha[used]
    return support, weights


def solve_in_passes(
    kernel: Kernel,
    samples: Samples,
    classes: Indices,
    C: float,
    tau: float,
    cache_bytes: int,
    passes: int,
) -> list[Candidates]:
    """Return the candidates of each class that needs solving. None of their pairs violates by τ."""
    kernel.checked_diagonal(samples)
    if not classes_to_solve(np.bincount(classes)):
        return []
    whole = _WholeSet(*quickest_form(kernel, samples, error=tau / C), classes, C, cache_bytes)
    *early, last = _growing_blocks(classes)
    for block in early:
        whole.visit(block, max(tau, _ROUGH_TAU))
        whole.discard()
    whole.visit(last, max(tau, _ROUGH_TAU) if passes > 1 and early else tau)
    whole.discard()  # For the last time, or the same samples would leave and come back in turn.
    if all(whole.visit(whole.outsiders(), tau) for _ in range(passes - 1)):
        whole.rehearse(tau)
    whole.discard()
    return whole.problems


def rough_solution(
    kernel: Kernel, samples: Samples, classes: Indices, C: float, tau: float, cache_bytes: int
) -> tuple[Floats, Floats]:
    """Return a feasible α, classes by samples, and the biases: a start for an exact solver."""
    solved = solve_in_passes(kernel, samples, classes, C, tau, cache_bytes, passes=2)
    expansions = {each.positive: each.expansion for each in solved}
    return all_weights(expansions, np.bincount(classes), len(classes))


def _growing_blocks(classes: Indices) -> list[Indices]:
    """Split a shuffled order into blocks. The first has every class, and rare ones come early."""
    keys = np.random.default_rng(0).random(len(classes)) * np.bincount(classes)[classes] ** 0.5
    firsts = np.unique(classes, return_index=True)[1]
    keys[firsts] = -1
    ends = [len(classes)]
    while ends[-1] > max(_FIRST_BLOCK, _GROWTH * len(firsts)):
        ends.append(ends[-1] // _GROWTH)
    return np.split(np.argsort(keys), ends[:0:-1])


class _WholeSet:
    """Kernel values come from one cache of rows against all samples, or are computed as needed.

    The cache pays when the classes have many candidates in common, or many of the samples.
    """

    def __init__(
        self, kernel: Kernel, samples: Samples, classes: Indices, C: float, cache_bytes: int
    ) -> None:
        self.problems = [Candidates(c) for c in classes_to_solve(np.bincount(classes))]
        self._kernel, self._samples, self._classes = kernel, samples, classes
        self._C = C
        # What a value in the cache is worth, in values computed. Float32 RBF is cheap to redo.
        self._reuse = 1 if isinstance(kernel, SingleRBF) else 2
        self._cache = KernelCache(kernel, cache_bytes)
        self._cache.hold(samples)

    def visit(self, block: Indices, tau: float) -> bool:
        """Offer `block` to each class, and finish. Tell whether that took any step."""
        for problem, near in zip(self.problems, self._near_margin(block)):
            problem.admit(*near)
        by_themselves = sum(len(problem.positions) ** 2 for problem in self.problems)
        shared = self._cache.cost(np.flatnonzero(self._holders())) < self._reuse * by_themselves
        return sum(self._finish(problem, tau, shared) for problem in self.problems) > 0

    def rehearse(self, tau: float) -> None:
        """Offer discarded samples again, for as long as a draw of them objects seriously.

        Finishing can turn over a region whose samples were all discarded, above all with a large C.
        """
        random = np.random.default_rng(0)
        for _ in range(_MAX_REHEARSALS):
            shuffled = random.permutation(self.outsiders())
            nears = list(zip(self.problems, self._near_margin(shuffled[:_DRAWN])))
            if max(p.depth_of_new(*near, self._classes) for p, near in nears) < SERIOUS_VIOLATION:
                return
            for problem, near in nears:
                problem.admit(*near)
            self.visit(shuffled[_DRAWN:_REHEARSED], tau)

    def discard(self) -> None:
        """Drop the candidates without a weight that are not near the margin."""
        for problem in self.problems:
            inside = problem.depths(problem.positions, problem.gradient, self._classes)
            problem.keep((inside > -NEAR_MARGIN) | (problem.alpha != 0))

    def outsiders(self) -> Indices:
        """Return the samples that are not a candidate of every class."""
        return np.flatnonzero(self._holders() < len(self.problems))

    def _holders(self) -> Indices:
        """Count for each sample the classes whose candidate it is."""
        held = np.concatenate([problem.positions for problem in self.problems])
        return np.bincount(held, minlength=len(self._classes))

    def _near_margin(self, block: Indices) -> list[tuple[Indices, Floats]]:
        """Return for each class those of `block` that are in or near its margin, and their g."""
        if not len(block):
            return [(block, np.empty(0))] * len(self.problems)
        found = []
        positives = np.array([[problem.positive] for problem in self.problems])
        bias = np.array([[problem.bias] for problem in self.problems])
        for part, sums in self._sums(block):
            signs = signs_of(self._classes[part], positives)
            owners, places = np.nonzero(signs * (sums + bias) < 1 + NEAR_MARGIN)
            found.append((owners, part[places], signs[owners, places] - sums[owners, places]))
        owners, positions, gradient = map(np.concatenate, zip(*found))
        order = np.argsort(owners, kind='stable')
        ends = np.searchsorted(owners[order], np.arange(1, len(self.problems)))
        return [(positions[own], gradient[own]) for own in np.split(order, ends)]

    def _sums(self, block: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Yield parts of `block`, and their Kα with a row for each class."""
        support, weights = _joined(self.problems)
        if self._cache.cost(support) < len(support) * len(block):
            sums = np.zeros((len(weights), len(self._classes)))
            for its_weights, its_sums in zip(weights, sums):
                used = its_weights != 0
                self._cache.add_rows(support[used], its_weights[used], its_sums)
            yield block, sums[:, block]
            return
        tiles = [
            (pick(self._samples, support[tile]), weights.T[tile].copy()) for tile in _tiles(support)
        ]
        for part in (block[tile] for tile in _tiles(block)):
            store = self._kernel.store(pick(self._samples, part))
            sums = np.zeros((len(weights), len(part)))
            for vectors, their_weights in tiles:
                add_products(np.asarray(store.rows(vectors), np.float32), their_weights, sums)
            yield part, sums

    def _finish(self, problem: Candidates, tau: float, shared: bool) -> bool:
        positions, cache = problem.positions, self._cache
        signs = signs_of(self._classes[positions], problem.positive)
        slots = (positions if shared else np.arange(len(positions))).astype(np.intc)
        diagonal = cache.diagonal[positions].astype(float)
        finishing = Finishing(slots, signs, problem.alpha, problem.gradient, diagonal, self._C)
        if stepped := finishing.violation > tau:
            finishing.run(cache.lines() if shared else cache.lines_among(positions), tau)
        problem.bias = finishing.bias
        return stepped


def _tiles(positions: Indices) -> list[slice]:
    return [slice(start, start + _TILE) for start in range(0, len(positions), _TILE)]
