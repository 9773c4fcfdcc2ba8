"""Tuning and the IDOL2 experiment, beside the same work in scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np
from cue_peers import Chi2
from harness import Row, data, race, seconds
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from oisvm_place.experiments.idol2.protocol import run_idol2
from oisvm_place.experiments.idol2.settings import Idol2Settings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.splits import folds
from oisvm_place.experiments.tuning import pipes, rooms
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.features import CRFH
from oisvm_place.pipes.learning import labeled_samples
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.recording import open_recording
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.simulation.building import Building
from oisvm_place.simulation.idol2 import SEQUENCES, write_sequences

BAGS = Path(__file__).parents[1] / 'rosbags'
GAMMAS, COSTS = (0.5, 1.0, 2.0, 4.0), (1.0, 10.0, 100.0, 1000.0)
BLOCK = 100
ACCURACY = 'Best balanced accuracy {ours:.3f} and {peer:.3f}'


def rows():
    yield pipe_tuning()
    yield idol2(300)
    yield room_tuning('simulated frames', Building(seed=5).tour(frames=1000, loops=3))
    yield room_tuning('frames of ie-tower', open_recording(data('ie-tower/teach')).frames())


def best_of(estimator, grid, samples, labels):
    search = GridSearchCV(
        estimator, grid, scoring='balanced_accuracy', cv=folds(labels), refit=False
    )
    return search.fit(samples, labels).best_score_


def sparse_chi2_matrix(histograms):
    """Return the kernel matrix for γ = 1. It is symmetric, so only half of it is computed."""
    pairs = [(histogram['bin'], histogram['value']) for histogram in histograms]
    lower = np.zeros((len(pairs), len(pairs)))
    for start in range(0, len(pairs), BLOCK):
        end = start + BLOCK
        index = Chi2(pairs[:end], gamma=1)
        lower[start:end, :end] = [index.row_by_bins(*pair) for pair in pairs[start:end]]
    return np.maximum(lower, lower.T)


def room_tuning(name, frames):
    """The peer, too, computes one kernel matrix and raises it to each γ."""
    crfh = CRFH(normalize=True)
    histograms, labels = zip(*((crfh(frame.image), frame.label) for frame in frames))
    samples, best = [{'crfh': each} for each in histograms], {}
    grid = Grid(RoomSettings(cues='crfh'), {'crfh_gamma': GAMMAS, 'C': COSTS})

    def ours():
        best['ours'] = rooms.search(samples, labels, grid, False, jobs)['best']['balanced_accuracy']

    def peer():
        svc, matrix = SVC(kernel='precomputed'), sparse_chi2_matrix(histograms)
        best['peer'] = max(best_of(svc, {'C': COSTS}, matrix**gamma, labels) for gamma in GAMMAS)

    with Jobs() as jobs:
        our_time, theirs = race(ours, peer)
    work = f'Tune C and γ, 16 candidates, {len(labels):,} {name}'
    return Row(work, our_time, 'GridSearchCV, SciPy by columns', theirs, 2, ACCURACY.format(**best))


def pipe_tuning():
    scans = labeled_samples(open_recording(BAGS / 'pipe_teach').sweeps(), PipeSettings())
    _, samples, labels = zip(*scans)
    samples, values, best = np.array(samples), {'gamma': (0.01, 0.1, 1), 'C': (1, 10, 100)}, {}

    def ours():
        result = pipes.search(samples, labels, Grid(PipeSettings(), values), False, jobs)
        best['ours'] = result['best']['balanced_accuracy']

    with Jobs() as jobs:
        our_time, theirs = race(
            ours, lambda: best.update(peer=best_of(SVC(), values, samples, labels))
        )
    work = f'Tune C and γ, 9 candidates, {len(labels):,} simulated scans'
    return Row(work, our_time, 'GridSearchCV over SVC', theirs, 2, ACCURACY.format(**best))


def idol2(frames):
    settings = Idol2Settings(kernels='chi2', orderings=1)
    with tempfile.TemporaryDirectory() as name, Jobs(cache=Path(name, 'cache')) as jobs:
        files = list(write_sequences(Path(name), SEQUENCES[:4], frames))
        first, again = (seconds(lambda: run_idol2(Path(name), settings, jobs)) for _ in range(2))
    work = f'One IDOL2 ordering, χ², five methods, {len(files):,} simulated frames'
    return Row(work, first, note=f'{again / first:.0%} of that again, from the cache')
