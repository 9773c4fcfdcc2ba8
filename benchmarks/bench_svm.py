"""LASVM, ISVM and the batch SVM, beside scikit-learn's SVC and its Intel extension."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from harness import Row, data, race, seconds
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from svc_peers import fastest, new_peers

from oisvm_place import ISVM, LASVM
from oisvm_place.experiments.comparison.paper import LEARNERS, table_1_gamma
from oisvm_place.experiments.comparison.protocol import compare, curve_sizes, three_sets
from oisvm_place.experiments.comparison.settings import CompareSettings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.learners.batch import BatchSVM
from oisvm_place.pipes.geometry.section import raw_ranges
from oisvm_place.recordings.table import read_table
from oisvm_place.simulation.pipe import Drive

TESTED = 1000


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

    def row(self, work, taken, ours, peer, target=None):
        """Return a row with both sides' accuracy. `peer` is a name, its seconds and its model."""
        name, theirs, model = peer
        scores = [side.score(self.X_test, self.y_test) for side in (ours, model)]
        note = 'accuracy {:.3f} against {:.3f}'.format(*scores)
        return Row(f'{type(ours).__name__} {work}, {self}', taken, name, theirs, target, note)


def raw_scans(count):
    """Shuffled scans in meters, healthy against defect, with the paper's parameters."""
    sweeps = list(Drive(0, count + TESTED).sweeps())
    order = np.random.default_rng(0).permutation(len(sweeps))
    X = np.array([raw_ranges(sweep.scan) for sweep in sweeps])
    y = np.array([sweep.label != 'healthy' for sweep in sweeps])
    return Task('simulated raw scans', X[order], y[order], {'C': 100, 'gamma': 'auto'})


def table(name):
    X, y = read_table(data(f'tables/{name}.csv'))
    classes = np.unique(y, return_inverse=True)[1]
    return Task(f'of {name}', scale(X), classes, {'C': 10, 'gamma': 2 / X.shape[1]})


def clouds(count, classes):
    """Overlapping clouds in 20 dimensions."""
    random = np.random.default_rng(7)
    y = random.integers(classes, size=count + TESTED)
    centers = random.normal(size=(classes, 20)) * (0.5 if classes == 2 else 1.2)
    X = centers[y] + random.normal(size=(len(y), 20))
    return Task(f'simulated samples of {classes} classes', X, y, {'C': 10, 'gamma': 0.02})


def timed(*sides, rounds=3):
    return race(*sides, budget=0, rounds=rounds)


def fit_rows(task, *others, work='`fit`') -> Iterator[Row]:
    """Each peer is tried once, and the faster then takes turns with LASVM and the `others`."""
    peers = new_peers(**task.parameters)
    if task.parameters.get('kernel') == 'chi2':
        peers = {'`SVC`': SVC(kernel=partial(chi2_kernel, gamma=task.parameters['gamma']), C=1)}
    for peer in peers.values():
        task.cut(100).fitting(peer)()
    name, once, peer = fastest(peers, [seconds(task.fitting(peer)) for peer in peers.values()])
    models = [kind(**task.parameters) for kind in (LASVM, *others)]
    *times, theirs = timed(*map(task.fitting, [*models, peer]), rounds=1 if once > 1 else 3)
    for ours, taken in zip(models, times):
        target = 1.5 if isinstance(ours, LASVM) and len(task.X) >= 3000 else None
        yield task.row(work, taken, ours, (name, theirs, peer), target)


def kernel_rows() -> Iterator[Row]:
    X, y = read_table(data('tables/satimage.csv'))
    damp = np.isin(y, ['3', '4'])
    for kernel, gamma in [('linear', 1), ('poly', 0.02), ('sigmoid', 0.002), ('chi2', 0.01)]:
        samples = X if kernel == 'chi2' else scale(X)
        parameters = {'kernel': kernel, 'C': 1, 'gamma': gamma}
        task = Task('of satimage in 2 classes', samples, damp, parameters).cut(3000)
        yield from fit_rows(task, work=f'`fit` with the {kernel} kernel')


def predict_rows(task) -> Iterator[Row]:
    ours, peers = LASVM(**task.parameters), new_peers(**task.parameters)
    sides = [task.fitting(side)() for side in (ours, *peers.values())]
    taken, *times = timed(*(partial(side.predict, task.X_test) for side in sides))
    yield task.row(f'`predict` of {TESTED:,}', taken, ours, fastest(peers, times))
    x = task.X_test[0]
    theirs = (partial(peer.predict, x[None]) for peer in peers.values())
    taken, *times = timed(partial(ours.predict_one, x), *theirs)
    yield task.row('`predict_one`', taken, ours, fastest(peers, times))


def exact_update_rows(task, streamed=200) -> Iterator[Row]:
    """ISVM has the batch optimum after each change, which the peer reaches only by a new fit."""
    svc = SVC(**task.parameters)
    peer = '`SVC.fit`', *timed(task.fitting(svc)), svc
    ours = ISVM(**task.parameters).fit(task.X[:-streamed], task.y[:-streamed])
    stream = zip(task.X[-streamed:], task.y[-streamed:].tolist())
    taken = seconds(lambda: ours.learn_one(*next(stream)), calls=streamed)
    yield task.row('`learn_one`', taken, ours, peer)
    yield task.row('`unlearn`', seconds(partial(ours.unlearn, [0]), calls=50), ours, peer)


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
        work = f'`pipes compare`, one repeat on {count:,} of satimage'
        yield Row(work, taken, '`SVC` at each size', peer)


def rows() -> Iterator[Row]:
    yield from fit_rows(raw_scans(12_000))
    for count, classes in [(600, 2), (3000, 2), (20_000, 2), (3000, 50), (20_000, 50)]:
        yield from fit_rows(clouds(count, classes))
    yield from fit_rows(clouds(6000, 50), ISVM, BatchSVM)
    yield from predict_rows(clouds(6000, 2))
    satimage = table('satimage').cut(3000)
    yield from fit_rows(satimage, ISVM, BatchSVM)
    yield from fit_rows(table('optdigits'))
    yield from fit_rows(table('banana'))
    yield from kernel_rows()
    yield from predict_rows(satimage)
    yield from exact_update_rows(satimage)
    yield from compare_rows()
