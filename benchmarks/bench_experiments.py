"""Tuning and the IDOL2 experiment, beside the same work in scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Row, data, race, seconds
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from oisvm_place.experiments.gram import kernel_matrix
from oisvm_place.experiments.idol2.protocol import run_idol2
from oisvm_place.experiments.idol2.settings import Idol2Settings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.splits import folds
from oisvm_place.experiments.tuning import pipes, rooms
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.features import CRFH
from oisvm_place.kernels.histogram import SparseChi2
from oisvm_place.pipes.learning import labeled_samples
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.recording import open_recording
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.simulation.building import Building
from oisvm_place.simulation.idol2 import SEQUENCES, write_sequences

BAGS = Path(__file__).parents[1] / 'rosbags'
GAMMAS, COSTS = (0.5, 1.0, 2.0, 4.0), (1.0, 10.0, 100.0, 1000.0)
PEER_ROWS = 308  # Beyond this many frames, chi2_kernel is timed on a part of its rows.


def rows():
    yield pipe_tuning()
    yield from idol2(30)
    yield from idol2(300)
    yield room_tuning('simulated frames', Building(seed=5).tour(frames=3000, loops=3))
    yield room_tuning('frames of ie-tower', open_recording(data('ie-tower/teach')).frames())


def best_of(estimator, grid, samples, labels):
    search = GridSearchCV(
        estimator, grid, scoring='balanced_accuracy', cv=folds(labels), refit=False
    )
    return search.fit(samples, labels).best_score_


def dense(histograms):
    """Return a matrix of only those bins that some histogram fills."""
    bins = np.unique(np.concatenate([histogram['bin'] for histogram in histograms]))
    matrix = np.zeros((len(histograms), len(bins)), np.float32)
    for row, histogram in zip(matrix, histograms):
        row[np.searchsorted(bins, histogram['bin'])] = histogram['value']
    return matrix


def scaled_from_ten_rows(table):
    """One row is taken off, and with it the checks of the input that are made only once."""
    eleven = seconds(lambda: chi2_kernel(table[:11], table))
    return (eleven - seconds(lambda: chi2_kernel(table[:1], table))) / 10 * len(table)


def room_tuning(name, frames):
    """The peer, too, computes one kernel matrix and raises it to each γ."""
    crfh = CRFH(normalize=True)
    histograms, labels = zip(*((crfh(frame.image), frame.label) for frame in frames))
    samples, table, best = [{'crfh': each} for each in histograms], dense(histograms), {}
    grid = Grid(RoomSettings(cues='crfh'), {'crfh_gamma': GAMMAS, 'C': COSTS})

    def ours():
        best['ours'] = rooms.search(samples, labels, grid, False, jobs)['best']['balanced_accuracy']

    def peer_search():
        svc = SVC(kernel='precomputed')
        best['peer'] = max(best_of(svc, {'C': COSTS}, matrix**gamma, labels) for gamma in GAMMAS)

    whole = len(table) <= PEER_ROWS
    kernel_time = seconds(lambda: chi2_kernel(table)) if whole else scaled_from_ten_rows(table)
    with Jobs() as jobs:
        matrix = kernel_matrix(SparseChi2(), [histograms], [], jobs)
        our_time, search_time = race(ours, peer_search, rounds=3 if whole else 1)
    note = (
        f'Best balanced accuracy {best["ours"]:.3f} and {best["peer"]:.3f}. '
        f'The peer spends {kernel_time / (kernel_time + search_time):.0%} in chi2_kernel'
    ) + ('' if whole else ', which was timed on ten rows and scaled')
    work = f'Tune C and γ, 16 candidates, {len(labels):,} {name}'
    return Row(work, our_time, 'GridSearchCV, chi2_kernel', kernel_time + search_time, 5, note)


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
    note = f'Best balanced accuracy {best["ours"]:.3f} and {best["peer"]:.3f}'
    if our_time > theirs:
        note += (
            ". We train the node's own LASVM for each label against the rest; "
            "SVC's pairs of labels leave the many healthy scans out of most of its problems"
        )
    work = f'Tune C and γ, 9 candidates, {len(labels):,} simulated scans'
    return Row(work, our_time, 'GridSearchCV over SVC', theirs, note=note)


def idol2(frames):
    settings = Idol2Settings(kernels='chi2', orderings=1)
    with tempfile.TemporaryDirectory() as name, Jobs(cache=Path(name, 'cache')) as jobs:
        files = list(write_sequences(Path(name), SEQUENCES[:4], frames))
        first, again = (seconds(lambda: run_idol2(Path(name), settings, jobs)) for _ in range(2))
    work = f'One IDOL2 ordering, χ², five methods, {len(files):,} simulated frames'
    yield Row(work, first, note='No other program runs this protocol')
    yield Row('The same again, from the cache', again, note='It reads each file to know it')
