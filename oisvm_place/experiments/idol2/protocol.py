"""The place recognition experiment of Orabona et al.: learn a robot's drives in steps, test each.

The sequences of one robot and lighting are taught in every order, each in five interleaved parts.
"""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.arrays import Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.experiments.gram import kernel_matrix
from oisvm_place.experiments.idol2.sequences import (
    PARTS,
    Extractor,
    Sequences,
    name_of,
    reference_crfh,
)
from oisvm_place.experiments.idol2.settings import Idol2Settings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.features.sift import HarrisLaplaceSift
from oisvm_place.kernels.base import Kernel
from oisvm_place.kernels.histogram import SparseChi2
from oisvm_place.kernels.matching import Matching
from oisvm_place.kernels.precomputed import Precomputed
from oisvm_place.learners.batch_solver import BatchSolver, FixedPartitionSolver
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.learners.solver import Solver
from oisvm_place.recordings.idol2 import Idol2Sequence, find_sequences

BATCH, FIXED_PARTITION = 'Batch SVM', 'Fixed partition'


class Group(NamedTuple):
    """The sequences of one robot and lighting, the orders to teach them in, and their tests."""

    taught: list[Idol2Sequence]
    tested: list[Idol2Sequence]
    orders: list[tuple[int, ...]]


class Method(NamedTuple):
    name: str
    eta: float | None = None

    def solver(self, kernel: Kernel, C: float) -> Solver:
        if self.eta is not None:
            return OISVMSolver(kernel, C, self.eta)
        return (BatchSolver if self.name == BATCH else FixedPartitionSolver)(kernel, C)


class _Cue(NamedTuple):
    extractor: Extractor
    kernel: Kernel
    C: float
    etas: Sequence[float]


class _Problem(NamedTuple):
    """The row numbers of each sequence's frames in a kernel matrix, and every row's class."""

    taught: list[Indices]
    tested: list[Indices]
    classes: Indices
    positive_definite: bool
    C: float


def run_idol2(folder: Path, settings: Idol2Settings, jobs: Jobs) -> dict[str, Any]:
    """Return the settings, and one run for each kernel, ordering and method."""
    found, sequences = find_sequences(folder), Sequences(jobs)
    runs = []
    for kernel in settings.kernels:
        groups = plan(found, settings.across_lighting, settings.most_orderings(kernel))
        for group in jobs.progress(groups, f'Robots and lightings, {kernel}', len(groups)):
            runs += _run_group(group, kernel, sequences, settings, jobs)
    return {'settings': settings.as_text(asdict(settings)), 'runs': runs}


def plan(sequences: list[Idol2Sequence], across_lighting: bool, most: int | None) -> list[Group]:
    """Test on the last sequence of each robot and lighting, and teach the others."""
    drives = [list(same) for _, same in groupby(sequences, lambda s: (s.robot, s.lighting))]
    groups: list[Group] = []
    for own in drives:
        taught, tested = (own[:-1], own[-1:]) if len(own) > 1 else (own, [])
        if across_lighting:
            tested += [d[-1] for d in drives if d is not own and d[0].robot == own[0].robot]
        orders = list(permutations(range(len(taught))))
        if most:
            orders = orders[: most - sum(len(group.orders) for group in groups)]
        if tested and orders:
            groups.append(Group(taught, tested, orders))
    if not groups:
        raise InputError(
            f'{", ".join(map(name_of, sequences))} cannot both teach and test. Add a sequence '
            'of one robot: in the same lighting, or in another with --across-lighting.'
        )
    return groups


def _run_group(
    group: Group, kernel_name: str, sequences: Sequences, settings: Idol2Settings, jobs: Jobs
) -> list[dict[str, Any]]:
    extractor, kernel, C, etas = _cue(kernel_name, settings)
    drives = [sequences.described(s, extractor) for s in group.taught + group.tested]
    samples, count = [drive.samples for drive in drives], len(group.taught)
    matrix = kernel_matrix(kernel, samples[:count], samples[count:], jobs)
    if kernel_name == 'chi2':
        matrix **= settings.chi2_gamma  # The values at γ = 1 serve every γ.
    rows = np.split(np.arange(len(matrix)), np.cumsum([len(each) for each in samples])[:-1])
    classes = np.unique([name for d in drives for name in d.labels], return_inverse=True)[1]
    problem = _Problem(rows[:count], rows[count:], classes, kernel.positive_definite, C)
    methods = [Method(BATCH), Method(FIXED_PARTITION)]
    methods += [Method(f'OISVM, η = {eta:g}', eta) for eta in sorted(set(etas))]
    units = [(order, method) for order in group.orders for method in methods]
    curves = jobs.map(_learn_in_steps, units, 'Learning', shared=(matrix, problem))
    return [
        {
            'kernel': kernel_name,
            'method': method.name,
            'eta': method.eta,
            'lighting': group.taught[0].lighting,
            'taught': [name_of(group.taught[index]) for index in order],
            'size': sizes,
            'tests': [
                {'sequence': name_of(test), 'lighting': test.lighting, 'accuracy': list(accuracy)}
                for test, accuracy in zip(group.tested, zip(*accuracies))
            ],
        }
        for (order, method), (sizes, accuracies) in zip(units, curves)
    ]


def _cue(kernel: str, settings: Idol2Settings) -> _Cue:
    if kernel == 'chi2':
        return _Cue(reference_crfh, SparseChi2(), settings.chi2_C, settings.chi2_etas)
    sift = HarrisLaplaceSift(settings.sift_points, upright=False, root=False)
    return _Cue(sift, Matching(settings.matching_rho), settings.matching_C, settings.matching_etas)


def _learn_in_steps(
    matrix: Floats, problem: _Problem, unit: tuple[tuple[int, ...], Method]
) -> tuple[list[int], list[list[float]]]:
    """Return, for each step, the model's size and its accuracy on each test sequence."""
    order, method = unit
    taught, tested = np.split(matrix, [matrix.shape[1]])
    solver = method.solver(Precomputed(taught, problem.positive_definite), problem.C)
    sizes, accuracies = [], []
    for part in (problem.taught[i][first::PARTS] for i in order for first in range(PARTS)):
        solver.learn(part, problem.classes[part])
        model = solver.predictor()
        kept = np.asarray(model.store.samples(np.arange(len(model.store))))
        answers = (tested.take(kept, axis=1) @ model.weights.T + model.bias).argmax(axis=1)
        right = answers == problem.classes[len(taught) :]
        sizes.append(len(kept))
        accuracies.append([float(right[rows - len(taught)].mean()) for rows in problem.tested])
    return sizes, accuracies
