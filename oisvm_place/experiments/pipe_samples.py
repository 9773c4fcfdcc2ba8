"""Labeled samples for the pipe experiments, from recordings or from tables."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.errors import InputError
from oisvm_place.experiments.cache import digest_of_files
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.pipes import open_drive
from oisvm_place.labels import Spellings
from oisvm_place.pipes.learning import labeled_samples
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.bag_folder import whole_bag
from oisvm_place.recordings.recording import Recording
from oisvm_place.recordings.table import read_table

TABLE_SUFFIXES = ('.csv', '.tsv', '.txt')


def read_samples(
    paths: Sequence[Path], settings: PipeSettings, jobs: Jobs, topic: str | None = None
) -> tuple[Floats, Array]:
    """Return the samples and the labels of all `paths`, one after another, in time order."""
    parts = [_read(path, settings, jobs, topic) for path in paths]
    for path, (samples, _) in zip(paths, parts):
        if samples.shape[1] != parts[0][0].shape[1]:
            raise InputError(
                f'{path} has {samples.shape[1]} numbers in a sample, but {paths[0]} has '
                f'{parts[0][0].shape[1]}. Give sources of one kind.'
            )
    spellings = Spellings()
    labels = [spellings.first(label) for _, part in parts for label in part.tolist()]
    return np.concatenate([samples for samples, _ in parts]), np.array(labels)


def _read(
    path: Path, settings: PipeSettings, jobs: Jobs, topic: str | None
) -> tuple[Floats, Array]:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path)
    recording = open_drive(path, topic)
    bag = whole_bag(recording.path)
    files = filter(Path.is_file, [bag, *bag.glob('*')])
    inputs = ('pipe samples', digest_of_files(files), recording.intervals(), topic, settings)
    return jobs.reuse(inputs, partial(_measure, recording, settings, jobs))


def _measure(recording: Recording, settings: PipeSettings, jobs: Jobs) -> tuple[Floats, Array]:
    sweeps = jobs.progress(recording.sweeps(), recording.name, recording.sweep_count())
    labeled = list(labeled_samples(sweeps, settings))
    if not labeled:
        raise InputError(f'No labeled scan of {recording.path} shows a pipe.')
    _, samples, labels = zip(*labeled)
    return np.array(samples), np.array(labels)
