"""Grid search for the pipe inspector's learner."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.errors import InputError
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.pipe_samples import read_samples
from oisvm_place.experiments.tuning.cross_validation import (
    CrossValidation,
    Score,
    check_sample_count,
    ranking,
    thinned,
)
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.pipes.learning import new_solver, pipe_kernel
from oisvm_place.pipes.settings import PipeSettings


def tune_pipes(
    bags: Sequence[Path], topic: str | None, grid: Grid[PipeSettings], random: bool, jobs: Jobs
) -> dict[str, Any]:
    samples, labels = read_samples(bags, grid.start, jobs, topic)
    most = grid.start.max_samples
    check_sample_count(len(samples), most)
    kept, names = thinned(zip(samples, labels.tolist()), pipe_kernel(grid.start), most)
    return search(np.array(kept), names, grid, random, jobs)


def search(
    samples: Floats, labels: Sequence[str], grid: Grid[PipeSettings], random: bool, jobs: Jobs
) -> dict[str, Any]:
    """Cross-validate every candidate on `samples`, which are in time order."""
    candidates = grid.candidates()
    outcomes = jobs.map(
        _score, candidates, 'Candidates', (samples, CrossValidation.of(labels, random))
    )
    return ranking(grid, dict(zip(candidates, outcomes)), labels, random)


def _score(
    samples: Floats, validation: CrossValidation, settings: PipeSettings
) -> list[Score] | str:
    kernel, scores = pipe_kernel(settings), []
    for train, test in validation.splits:
        solver = new_solver(settings, kernel)
        try:
            solver.fit(samples[train], validation.classes[train])
            scores.append(validation.score(solver.predictor(), samples, test))
        except InputError as error:  # This kernel does not suit these samples; others may.
            return str(error)
    return scores
