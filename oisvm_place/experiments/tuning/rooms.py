"""Grid search for the room recognizer. One kernel matrix for each cue serves the whole grid."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, cast

import numpy as np

from oisvm_place.arrays import Array, Floats, Image
from oisvm_place.experiments.frames import frame_samples
from oisvm_place.experiments.gram import kernel_matrix
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.skipped import warn_of_skipped
from oisvm_place.experiments.tuning.cross_validation import (
    CrossValidation,
    Score,
    check_sample_count,
    ranking,
    thinned,
)
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.features.cues import Extractor, cue_kernel
from oisvm_place.features.settings import CUES, CueSettings
from oisvm_place.kernels.base import Kernel
from oisvm_place.kernels.dense import RBF
from oisvm_place.kernels.fusion import Fusion
from oisvm_place.kernels.histogram import SparseChi2
from oisvm_place.kernels.precomputed import Precomputed
from oisvm_place.labels import Spellings
from oisvm_place.learners.oisvm_solver import OISVMSolver
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.recording import Recording
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.settings import RoomSettings


def tune_rooms(
    recordings: Sequence[Recording], grid: Grid[RoomSettings], random: bool, jobs: Jobs
) -> dict[str, Any]:
    cues = {cue for candidate in grid.candidates() for cue in candidate.cues}
    settings = replace(grid.start, cues=tuple(cues), weights=())
    samples, labels = _taught_samples(recordings, settings, jobs)
    return search(samples, labels, grid, random, jobs)


def search(
    samples: Sequence[dict[str, Array]],
    labels: Sequence[str],
    grid: Grid[RoomSettings],
    random: bool,
    jobs: Jobs,
) -> dict[str, Any]:
    """Cross-validate every candidate on `samples`, which are in time order."""
    validation = CrossValidation.of(labels, random)
    matrices = _Matrices(samples, jobs)
    # By kernel, and then by basis: candidates that differ only in C share both.
    families: dict[CueSettings, dict[tuple[float, int], list[RoomSettings]]] = {}
    for candidate in grid.candidates():
        bases = families.setdefault(_cue_settings(candidate), defaultdict(list))
        bases[candidate.eta, candidate.max_basis].append(candidate)
    outcomes: dict[RoomSettings, list[Score]] = defaultdict(list)
    for cue_settings, bases in jobs.progress(families.items(), 'Kernels', len(families)):
        kernel = cast(Fusion, cue_kernel(cue_settings))
        trials = [(basis, fold) for basis in bases for fold in range(len(validation.splits))]
        units = [(*basis, [each.C for each in bases[basis]], fold) for basis, fold in trials]
        shared = matrices.fused(kernel), kernel.positive_definite, validation
        for (basis, _), scores in zip(trials, jobs.map(_score_fold, units, 'Folds', shared)):
            for candidate, score in zip(bases[basis], scores):
                outcomes[candidate].append(score)
    return ranking(grid, outcomes, labels, random)


def _score_fold(
    matrix: Floats,
    positive_definite: bool,
    validation: CrossValidation,
    unit: tuple[float, int, list[float], int],
) -> list[Score]:
    """Score each C on the basis chosen for the least. Each optimum is a start for the next."""
    eta, max_basis, costs, fold = unit
    train, test = validation.splits[fold]
    kernel, rows = Precomputed(matrix, positive_definite), np.arange(len(matrix))
    scores, state = {}, None
    for C in sorted(costs):
        solver = OISVMSolver(kernel, C, eta, max_basis or None)
        if state:
            solver.restore(state, list(train))
        else:
            solver.fit(train, validation.classes[train])
            solver.refine()
        state = solver.state()
        scores[C] = validation.score(solver.predictor(), rows, test)
    return [scores[C] for C in costs]


class _Matrices:
    def __init__(self, samples: Sequence[dict[str, Array]], jobs: Jobs) -> None:
        self._samples, self._jobs = samples, jobs
        self._computed = lru_cache(len(CUES) + 2)(self._compute)

    def fused(self, fusion: Fusion) -> Floats:
        matrix = np.zeros((len(self._samples),) * 2)
        for cue, kernel in fusion.kernels.items():
            matrix += fusion.weights[cue] * self._of(cue, kernel)
        return matrix

    def _of(self, cue: str, kernel: Kernel) -> Floats:
        if isinstance(kernel, SparseChi2 | RBF):  # exp(−γd) = exp(−d)^γ
            return self._computed(cue, replace(kernel, gamma=1.0)) ** kernel.gamma
        return self._computed(cue, kernel)

    def _compute(self, cue: str, kernel: Kernel) -> Floats:
        return kernel_matrix(kernel, [[sample[cue] for sample in self._samples]], [], self._jobs)


def _taught_samples(
    recordings: Sequence[Recording], settings: RoomSettings, jobs: Jobs
) -> tuple[list[dict[str, Array]], list[str]]:
    """Return the samples that teaching would keep, and their labels."""

    def frames() -> Iterator[Frame]:
        spellings = Spellings()
        for recording in recordings:
            limiter = RateLimiter(settings.max_rate)
            for frame in recording.frames():
                if limiter.admit(frame.stamp) and frame.label is not None:
                    yield replace(frame, label=spellings.first(frame.label))

    count = sum(1 for _ in frames())
    check_sample_count(count, settings.max_samples)
    cues = _cue_settings(settings)
    # A blank frame's settings hold the digest of the embedding's file, which a path does not.
    signature = Extractor(cues)(np.zeros((240, 320), np.uint8)).settings
    recipe = cues, tuple(signature.items())
    skipped: Counter[str] = Counter()
    shown = jobs.progress(frames(), 'Features', count)
    labeled = frame_samples(shown, _extract, recipe, jobs.map, skipped)
    samples, labels = thinned(labeled, cue_kernel(cues), settings.max_samples)
    warn_of_skipped(skipped, len(samples))
    return samples, labels


def _extract(recipe: tuple[CueSettings, Any], images: list[Image]) -> list[dict[str, Array] | None]:
    return [_extractor(recipe)(image).arrays or None for image in images]


@lru_cache(1)
def _extractor(recipe: tuple[CueSettings, Any]) -> Extractor:
    return Extractor(recipe[0])


def _cue_settings(settings: RoomSettings) -> CueSettings:
    return CueSettings(**{item.name: getattr(settings, item.name) for item in fields(CueSettings)})
