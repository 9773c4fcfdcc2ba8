"""Grid search for the pipe inspector's learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.errors import InputError
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.tuning.exam import Exam, Score, evenly_thinned, ranking
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.pipes.learning import labeled_samples, new_machine, pipe_kernel
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.labels import Spellings
from oisvm_place.recordings.recording import Recording


def tune_pipes(
    recordings: Sequence[Recording], grid: Grid[PipeSettings], random: bool, jobs: Jobs
) -> dict[str, Any]:
    samples, labels, spellings = [], [], Spellings()
    for recording in recordings:
        sweeps = jobs.progress(recording.sweeps(), recording.name, recording.sweep_count())
        for _, sample, label in labeled_samples(sweeps, grid.start):
            samples.append(sample)
            labels.append(spellings.first(label))
    kept = evenly_thinned(labels, grid.start.max_samples)
    return search(np.array(samples)[kept], [labels[i] for i in kept], grid, random, jobs)


def search(
    samples: Floats, labels: Sequence[str], grid: Grid[PipeSettings], random: bool, jobs: Jobs
) -> dict[str, Any]:
    """Cross-validate every candidate on `samples`, which are in time order."""
    candidates = grid.candidates()
    outcomes = jobs.map(_score, candidates, 'Candidates', (samples, Exam.of(labels, random)))
    return ranking(grid, dict(zip(candidates, outcomes)), labels, random)


def _score(samples: Floats, exam: Exam, settings: PipeSettings) -> list[Score] | str:
    kernel, scores = pipe_kernel(settings), []
    for train, test in exam.splits:
        machine = new_machine(settings, kernel)
        try:
            machine.fit(samples[train], exam.classes[train])
            scores.append(exam.score(machine.predictor(), samples, test))
        except InputError as error:  # This kernel does not suit these samples; others may.
            return str(error)
    return scores
