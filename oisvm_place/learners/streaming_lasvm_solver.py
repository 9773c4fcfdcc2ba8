"""LASVM for a stream without end: it keeps only candidates and a bounded replay buffer."""

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._lasvm import Problem
from oisvm_place.learners.against_rest import Expansion, assemble, classes_to_solve, pick, signs_of
from oisvm_place.learners.kernel_cache import BLOCK, KernelCache
from oisvm_place.learners.lasvm_passes import SERIOUS_VIOLATION, solve_in_passes
from oisvm_place.learners.replay_buffer import ReplayBuffer
from oisvm_place.learners.solver import Predictor, Solver

_REHEARSAL_BLOCK = 64


class StreamingLASVMSolver(Solver):
    """One LASVM for each class, over one set of samples and one kernel cache.

    `oisvm_place.LASVM` describes the parameters. `period` is its `epoch_size` × `finish_every`.
    """

    def __init__(
        self,
        kernel: Kernel,
        C: float,
        tau: float,
        *,
        period: int,
        always_finish: bool,
        passes: int,
        reserve: int,
        cache_bytes: int,
    ) -> None:
        self._kernel, self._C, self._tau, self._passes = kernel, C, tau, passes
        self._period, self._always_finish = period, always_finish
        self._cache_bytes = cache_bytes
        self._cache = KernelCache(kernel, cache_bytes)
        self._positions: Indices = np.empty(0, np.intp)  # Of the sample in each slot.
        self._classes: Indices = np.empty(0, np.intp)
        self._problems: list[Problem] = []
        self._mirror = 0  # While there are two classes, the one without a problem of its own.
        self._replay = ReplayBuffer(kernel, reserve)
        self._taught = False  # Whether any sample has become a candidate since the last finishing.
        self._unfinished = 0  # Samples since the last scheduled finishing.
        self._last: Predictor | None = None

    def learn(self, samples: Samples, classes: Indices) -> None:
        self._kernel.checked_diagonal(samples)
        start = 0
        while start < len(classes):
            size = min(BLOCK, self._period - self._unfinished, len(classes) - start)
            block = samples[start : start + size]
            block_classes = np.array(classes[start : start + size], np.intp)
            positions = self._replay.offer(block, block_classes)
            self._meet_classes()
            self._taught |= self._visit(block, block_classes, positions) > self._tau
            start += size
            self._unfinished = (self._unfinished + size) % self._period
            if not self._unfinished:
                self.finish()
        if self._always_finish:
            self.finish()

    def fit(self, samples: Samples, classes: Indices) -> None:
        classes = np.asarray(classes, np.intp)
        solved = solve_in_passes(
            self._kernel, samples, classes, self._C, self._tau, self._cache_bytes, self._passes
        )
        self._replay.offer(samples, classes)
        self._meet_classes()
        if not solved:
            return
        self._positions = np.unique(np.concatenate([each.positions for each in solved]))
        self._classes = classes[self._positions]
        self._cache.hold(pick(samples, self._positions))
        for problem, its in zip(self._problems, solved):
            slots = np.searchsorted(self._positions, its.positions)
            signs = signs_of(classes[its.positions], its.positive)
            problem.start_from(slots, signs, its.alpha, its.gradient, self._cache.diagonal)

    def finish(self) -> None:
        """Reach the optimum over the candidates, and over what the replay buffer has to add."""
        if not self._taught:
            return
        self._taught = False
        self._optimize()
        # One outlier or a new class can turn over a region whose samples were all discarded.
        for block in self._replay.blocks(_REHEARSAL_BLOCK):
            worst = self._visit(*block)
            self._optimize()
            if worst < SERIOUS_VIOLATION:
                break

    def predictor(self) -> Predictor:
        expansions = {p.positive: Expansion(p.slots, p.alpha, p.bias) for p in self._problems}
        self._last = assemble(
            expansions, self._replay.counts, self._cache.store, self._positions, self._last
        )
        return self._last

    def _meet_classes(self) -> None:
        wanted = classes_to_solve(self._replay.counts)
        if len(wanted) == len(self._problems):
            return
        if len(self._problems) == 1:
            (problem,) = self._problems
            self._problems.append(problem.mirrored(self._mirror))
        elif len(wanted) == 1:
            self._mirror = int(np.flatnonzero(self._replay.counts)[0])
        known = {problem.positive for problem in self._problems}
        self._problems += [Problem(c, self._C, self._tau) for c in wanted if c not in known]

    def _visit(self, samples: Samples, classes: Indices, positions: Indices) -> float:
        """PROCESS and REPROCESS a block, and return the worst violation that it came with."""
        if not self._problems:
            return 0.0
        cache = self._cache
        rows = cache.store.rows(samples) if len(cache) else np.empty((len(classes), 0))
        slots, violations = self._slots_of(positions), np.empty((len(self._problems), len(rows)))
        for problem, its_violations in zip(self._problems, violations):
            problem.violations(rows, classes, slots, its_violations)
        worst = violations.max()
        if worst <= self._tau and all(problem.finished for problem in self._problems):
            return worst
        wanted = violations > self._tau
        new = np.flatnonzero(wanted.any(axis=0) & (slots < 0))
        if len(new):
            slots[new] = len(cache) + np.arange(len(new))
            cache.extend(pick(samples, new), rows[new])
            self._positions = np.append(self._positions, positions[new])
            self._classes = np.append(self._classes, classes[new])
        lines = cache.lines()
        for problem, its_slots in zip(self._problems, np.where(wanted, slots, -1)):
            problem.learn(lines, its_slots, classes, cache.diagonal)
        if len(new):
            self._release_slots()
        return worst

    def _optimize(self) -> None:
        lines = self._cache.lines()
        for problem in self._problems:
            problem.finish(lines)

    def _slots_of(self, positions: Indices) -> Indices:
        """Return the slot of each sample, or -1."""
        slots = np.full(len(positions), -1)
        if positions.min() <= self._positions.max(initial=-1):
            _, here, there = np.intersect1d(positions, self._positions, True, return_indices=True)
            slots[here] = there
        return slots

    def _release_slots(self) -> None:
        """Drop the samples that no class needs, once they are enough to pay for the move."""
        needed = np.zeros(len(self._cache), np.uint8)
        for problem in self._problems:
            problem.mark_slots(needed)
        count = np.count_nonzero(needed)
        if len(needed) - count < 32 + count // 5:
            return
        kept = np.flatnonzero(needed)
        self._cache.keep(kept)
        self._positions, self._classes = self._positions[kept], self._classes[kept]
        new_slots = np.cumsum(needed, dtype=np.intp) - 1
        for problem in self._problems:
            problem.slots[:] = new_slots[problem.slots]
