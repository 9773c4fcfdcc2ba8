"""The exact incremental SVM: after each sample learned or unlearned, the batch optimum."""

from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples
from oisvm_place.learners._isvm import Problem
from oisvm_place.learners.against_rest import (
    Expansion,
    assemble,
    classes_to_solve,
    counted,
    signs_of,
)
from oisvm_place.learners.kernel_cache import BLOCK, CACHE_BYTES, KernelCache
from oisvm_place.learners.lasvm_passes import rough_solution
from oisvm_place.learners.solver import EditableSolver, Predictor

_ROUGH_TAU = 1e-3


class ISVMSolver(EditableSolver):
    """One incremental SVM for each class, over one set of samples and one kernel cache."""

    def __init__(self, kernel: Kernel, C: float, cache_bytes: int = CACHE_BYTES) -> None:
        self._kernel, self._C, self._cache_bytes = kernel, C, cache_bytes
        self._cache = KernelCache(kernel, cache_bytes)
        self._classes: Indices = np.empty(0, np.intp)
        self._counts: Indices = np.empty(0, np.intp)
        self._problems: dict[int, Problem] = {}
        self._last: Predictor | None = None

    def __len__(self) -> int:
        return len(self._classes)

    def learn(self, samples: Samples, classes: Indices) -> None:
        self._kernel.checked_diagonal(samples)
        for start in range(0, len(classes), BLOCK):
            block = samples[start : start + BLOCK]
            block_classes = np.asarray(classes[start : start + BLOCK], np.intp)
            self._cache.extend(block, self._cache.store.rows(block))
            self._classes = np.append(self._classes, block_classes)
            self._counts = counted(self._counts, block_classes)
            lines = self._cache.lines()
            for index, problem in self._problems.items():
                problem.learn(lines, signs_of(block_classes, index))
            self._meet_classes()

    def fit(self, samples: Samples, classes: Indices) -> None:
        # The optimum does not depend on the path, and is only a few exact steps from LASVM's.
        alpha, bias = rough_solution(
            self._kernel, samples, classes, self._C, _ROUGH_TAU, self._cache_bytes
        )
        self._set_classes(classes)
        solved = classes_to_solve(self._counts)
        self._start_all(samples, solved, alpha[solved], bias[solved])

    def relabel(self, classes: Indices) -> None:
        self._set_classes(classes)
        for index, problem in self._problems.items():
            problem.change_signs(self._cache.lines(), signs_of(self._classes, index))
        self._meet_classes()

    def keep(self, kept: Mask) -> None:
        before, slots = self._classes, np.flatnonzero(kept)
        self._set_classes(before[slots])
        for index, problem in self._problems.items():
            problem.change_signs(self._cache.lines(), signs_of(before, index) * kept)
            problem.keep(slots)
        self._cache.keep(slots)
        self._cache.release_lines(self._alpha())
        self._last = None  # Its positions now mean other samples.
        self._meet_classes()

    def predictor(self) -> Predictor:
        slots = np.arange(len(self))
        expansions = {c: Expansion(slots, p.alpha, p.bias) for c, p in self._problems.items()}
        self._last = assemble(expansions, self._counts, self._cache.store, slots, self._last)
        return self._last

    def state(self) -> dict[str, Array]:
        return {
            'classes': self._classes.copy(),
            'counts': self._counts.copy(),
            'solved': np.array(list(self._problems), np.intp),
            'alpha': self._alpha(),
            'bias': np.array([problem.bias for problem in self._problems.values()]),
        }

    def restore(self, state: Mapping[str, Array], samples: Samples) -> None:
        self._classes = np.array(state['classes'], np.intp)
        self._counts = np.array(state['counts'], np.intp)
        self._start_all(samples, state['solved'].tolist(), state['alpha'], state['bias'])

    def _set_classes(self, classes: Indices) -> None:
        """Replace the classes, and drop the problems that are no longer needed."""
        self._classes = np.array(classes, np.intp)
        self._counts = np.bincount(self._classes, minlength=len(self._counts))
        wanted = classes_to_solve(self._counts)
        self._problems = {c: problem for c, problem in self._problems.items() if c in wanted}

    def _alpha(self) -> Floats:
        rows = [problem.alpha for problem in self._problems.values()]
        return np.reshape(rows, (len(rows), len(self)))

    def _meet_classes(self) -> None:
        for index in classes_to_solve(self._counts):
            if index not in self._problems:
                self._start(index, np.zeros(len(self)), np.zeros(len(self)), 0.0)

    def _start_all(self, samples: Samples, solved: list[int], alpha: Floats, bias: Floats) -> None:
        """Take the first samples, with a feasible row of `alpha` for each class in `solved`."""
        scores = self._cache.start(samples, alpha) + bias[:, None]
        for start in zip(solved, alpha, scores, bias):
            self._start(*start)

    def _start(self, index: int, alpha: Floats, scores: Floats, bias: float) -> None:
        self._problems[index] = problem = Problem(self._C)
        problem.start_from(self._cache.lines(), signs_of(self._classes, index), alpha, scores, bias)
