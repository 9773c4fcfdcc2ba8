"""LASVM, ISVM and the two baselines, beside scikit-learn's SVC and its Intel extension."""

import copy
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from harness import Row, data, race, seconds
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from svc_peers import fastest, new_peers

from oisvm_place import ISVM, LASVM, FixedPartitionSVM
from oisvm_place.experiments.comparison.paper import LEARNERS, table_1_gamma
from oisvm_place.experiments.comparison.protocol import compare, curve_sizes, three_sets
from oisvm_place.experiments.comparison.settings import CompareSettings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.learners.batch import BatchSVM
from oisvm_place.pipes.geometry.section import raw_ranges
from oisvm_place.recordings.table import read_table
from oisvm_place.simulation.pipe import Drive

TESTED = 1000
BATCH = 50
AGAINST_REST = 'each class is solved against all samples, where the peer solves small pairs'
SAME_WORK = 'both compute the same kernel values by one matrix product'
FIT_CAUSES = {
    LASVM: "Python's fixed cost for each block of samples",
    ISVM: 'it runs LASVM, and then moves to the exact optimum',
    FixedPartitionSVM: 'it is `SVC`, plus a copy of the samples',
    BatchSVM: 'it is `SVC`, plus a copy of the samples',
}


@dataclass
class Task:
    """All samples are taught but the last thousand, which test."""

    name: str
    samples: np.ndarray
    labels: np.ndarray
    parameters: dict

    def __post_init__(self):
        self.X, self.X_test = np.split(np.ascontiguousarray(self.samples), [-TESTED])
        self.y, self.y_test = np.split(self.labels, [-TESTED])

    def cut(self, count):
        kept = np.r_[:count, -TESTED:0]
        return replace(self, samples=self.samples[kept], labels=self.labels[kept])

    def __str__(self):
        return f'{len(self.X):,} {self.name}'

    def fitting(self, model):
        return partial(model.fit, self.X, self.y)

    def row(self, work, taken, ours, peer, target=None, cause=''):
        """Return a row with both sides' accuracy. `peer` is a name, its seconds and its model."""
        name, theirs, model = peer
        scores = [side.score(self.X_test, self.y_test) for side in (ours, model)]
        note = 'accuracy {:.3f} against {:.3f}'.format(*scores)
        note += f'; {cause}' if cause and taken > theirs else ''
        return Row(f'{type(ours).__name__} {work}, {self}', taken, name, theirs, target, note)

    def fit_cause(self, kind):
        return AGAINST_REST if len(set(self.y)) > 2 else FIT_CAUSES[kind]


def raw_scans(count):
    """Shuffled scans in meters, healthy against defect, with the paper's parameters."""
    sweeps = list(Drive(0, count + TESTED).sweeps())
    order = np.random.default_rng(0).permutation(len(sweeps))
    X = np.array([raw_ranges(sweep.scan) for sweep in sweeps])
    y = np.array([sweep.label != 'healthy' for sweep in sweeps])
    return Task('simulated raw scans', X[order], y[order], {'C': 100, 'gamma': 'auto'})


def satimage():
    X, y = read_table(data('tables/satimage.csv'))
    classes = np.unique(y, return_inverse=True)[1]
    return Task('of satimage', scale(X), classes, {'C': 10, 'gamma': 2 / X.shape[1]})


def clouds(count, classes):
    """Overlapping clouds in 20 dimensions."""
    random = np.random.default_rng(7)
    y = random.integers(classes, size=count + TESTED)
    centers = random.normal(size=(classes, 20)) * (0.5 if classes == 2 else 1.2)
    X = centers[y] + random.normal(size=(len(y), 20))
    return Task(f'simulated samples of {classes} classes', X, y, {'C': 10, 'gamma': 0.02})


def timed(*sides, rounds=3):
    return race(*sides, budget=0, rounds=rounds)


def updating(task, kind, svc, target=None, streamed=200):
    """Return the row of `learn_one`'s mean over the last samples, and the model."""
    ours = kind(**task.parameters).fit(task.X[:-streamed], task.y[:-streamed])
    stream = zip(task.X[-streamed:], task.y[-streamed:].tolist())
    taken = seconds(lambda: ours.learn_one(*next(stream)), calls=streamed)
    return task.row('`learn_one`', taken, ours, svc, target), ours


def refitting(task):
    svc = SVC(**task.parameters)
    return '`SVC.fit`', *timed(task.fitting(svc)), svc


def pipe_rows() -> Iterator[Row]:
    task = raw_scans(12_000)
    once, usual = LASVM(passes=1, **task.parameters), LASVM(**task.parameters)
    peers = new_peers(**task.parameters)
    *quick, svc = peers.values()  # SVC is timed once, because it takes so long.
    one_pass, fit, *times = timed(*map(task.fitting, [once, usual, *quick]))
    peer = fastest(peers, [*times, seconds(task.fitting(svc))])
    yield task.row('one pass with finishing', one_pass, once, peer, target=2)
    yield task.row('`fit`', fit, usual, peer)
    task = task.cut(3000)
    svc = refitting(task)
    yield updating(task, LASVM, svc)[0]
    yield updating(task, ISVM, svc, target=20)[0]


def satimage_rows() -> Iterator[Row]:
    task = satimage().cut(3000)
    svc = refitting(task)
    yield updating(task, LASVM, svc)[0]
    row, isvm = updating(task, ISVM, svc, target=20)
    yield row
    yield task.row('`unlearn`', seconds(partial(isvm.unlearn, [0]), calls=50), isvm, svc)
    peers = new_peers(**task.parameters)
    models = [kind(**task.parameters) for kind in (LASVM, ISVM, BatchSVM)]
    times = timed(*map(task.fitting, [*models, *peers.values()]))
    peer = fastest(peers, times[len(models) :])
    for ours, taken in zip(models, times):
        yield task.row('`fit`', taken, ours, peer, cause=AGAINST_REST)


def kernel_rows() -> Iterator[Row]:
    X, y = read_table(data('tables/satimage.csv'))
    damp = np.isin(y, ['3', '4'])
    for kernel, gamma in [('linear', 1), ('poly', 0.02), ('sigmoid', 0.002), ('chi2', 0.01)]:
        samples, parameters = X if kernel == 'chi2' else scale(X), {'C': 1, 'gamma': gamma}
        task = Task('of satimage in 2 classes', samples, damp, parameters).cut(3000)
        theirs = partial(chi2_kernel, gamma=gamma) if kernel == 'chi2' else kernel
        ours, svc = LASVM(kernel, **parameters), SVC(kernel=theirs, **parameters)
        taken, peer = timed(task.fitting(ours), task.fitting(svc))
        yield task.row(
            f'`fit` with the {kernel} kernel',
            taken,
            ours,
            ('`SVC`', peer, svc),
            cause=FIT_CAUSES[LASVM],
        )


def scaling_rows(task) -> Iterator[Row]:
    """Each learner's `fit`, `partial_fit` and `predict`, beside the faster peer at each."""
    peers = new_peers(**task.parameters)
    models = [kind(**task.parameters) for kind in (LASVM, ISVM, FixedPartitionSVM)]
    sides = [*models, *peers.values()]
    rounds = 1 if len(task.X) * len(set(task.y)) > 100_000 else 3
    fits = timed(*map(task.fitting, sides), rounds=rounds)
    predictions = timed(*(partial(side.predict, task.X_test) for side in sides), rounds=rounds)
    fit_peer, predict_peer = (fastest(peers, t[len(models) :]) for t in (fits, predictions))
    for ours, fit, predict in zip(models, fits, predictions):
        cause = task.fit_cause(type(ours))
        yield task.row('`fit`', fit, ours, fit_peer, cause=cause)
        yield task.row(f'`predict` of {TESTED:,}', predict, ours, predict_peer, cause=SAME_WORK)
        taken = statistics.median(learning_a_batch(copy.copy(ours), task))
        yield task.row(f'`partial_fit` of {BATCH}', taken, ours, fit_peer, cause=cause)
    x, svc = task.X_test[0], peers['`SVC`']
    taken, peer = timed(partial(models[0].predict_one, x), partial(svc.predict, x[None]))
    yield task.row('`predict_one`', taken, models[0], ('`SVC`', peer, svc))


def learning_a_batch(model, task):
    """Yield the seconds of each of the last three batches, with the first answer after it."""
    first = len(task.X) - 3 * BATCH
    model.fit(task.X[:first], task.y[:first])
    for X, y in zip(np.split(task.X[first:], 3), np.split(task.y[first:], 3)):
        yield seconds(lambda X=X, y=y: model.partial_fit(X, y).predict_one(X[0]))


def curves_by_svc(X, defects):
    """One repeat of `pipes compare`, with a new SVC for each point of each learner's curve."""
    train, *held_out = three_sets(defects, 0, False)
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    for learner in LEARNERS:
        for size in curve_sizes(len(train)):
            svc = SVC(C=100, gamma=table_1_gamma(learner, X.shape[1]))
            svc.fit(X[train[:size]], defects[train[:size]])
            svc.decision_function(X[np.concatenate(held_out)])


def compare_rows() -> Iterator[Row]:
    X, y = read_table(data('tables/satimage.csv'))
    settings = CompareSettings(repeats=1, healthy='3')
    for count in (640, 6400):
        taken, peer = timed(
            partial(compare, X[:count], y[:count], settings, False, Jobs()),
            partial(curves_by_svc, X[:count], y[:count] != '3'),
        )
        note = "scikit-learn's metrics have a fixed cost, and the peer computes none" * (
            taken > peer
        )
        work = f'`pipes compare`, one repeat on {count:,} of satimage'
        yield Row(work, taken, '`SVC` at each size', peer, note=note)


def rows() -> Iterator[Row]:
    yield from pipe_rows()
    for classes in (2, 50):
        for count in (600, 6000):
            yield from scaling_rows(clouds(count, classes))
    yield from satimage_rows()
    yield from kernel_rows()
    yield from compare_rows()
