"""OISVM and the dense kernels, beside LIBSVM, scikit-learn-intelex and scikit-learn's kernels."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from harness import Row, data, race, seconds
from scipy.linalg.blas import dtrsv
from sklearn.metrics.pairwise import chi2_kernel, pairwise_kernels
from sklearn.svm import SVC
from svc_peers import fastest, new_peers

from oisvm_place import OISVM
from oisvm_place.kernels.dense import dense_kernel
from oisvm_place.recordings.table import read_table

C = 10
FIT_CAUSE = 'each class is solved against all samples, where the peer solves small pairs of classes'
KERNELS = [
    ('linear', 0.01, {}),
    ('poly', 0.05, {'gamma': 1 / 36, 'coef0': 1, 'degree': 2}),
    ('sigmoid', 0.005, {'gamma': 0.002}),
    ('chi2', 0.1, {'gamma': 0.5}),
]


@dataclass
class Task:
    """The first 70% is taught, and the rest tests."""

    name: str
    X: np.ndarray
    y: np.ndarray
    eta: float
    standardize: bool = True
    slow: bool = False  # Each side is then fitted only once.

    def __post_init__(self):
        split = int(0.7 * len(self.X))
        taught = self.X[:split]
        X = (self.X - taught.mean(0)) / taught.std(0) if self.standardize else self.X
        self.gamma = (2 if self.standardize else 1 / taught.var()) / X.shape[1]
        self.X, self.X_test = np.split(np.ascontiguousarray(X), [split])
        self.y, self.y_test = np.split(np.unique(self.y, return_inverse=True)[1], [split])

    def ours(self, **parameters):
        return OISVM(**{'C': C, 'gamma': self.gamma, 'eta': self.eta, **parameters})

    def theirs(self):
        return SVC(C=C, gamma=self.gamma)

    def note(self, ours, theirs, X_test=None):
        X, y = (self.X_test if X_test is None else X_test)[:2000], self.y_test[:2000]
        return (
            f'accuracy {ours.score(X, y):.3f} with {ours.n_basis_:,} vectors, '
            f'against {theirs.score(X, y):.3f} with {len(theirs.support_):,}'
        )


def table(name, eta, standardize=True):
    return Task(name, *read_table(data(f'tables/{name}.csv')), eta, standardize)


def clouds(taught, classes):
    """Two overlapping clouds for each class, in 6 dimensions that 36 features show."""
    random = np.random.default_rng(0)
    cloud = random.integers(2 * classes, size=round(taught / 0.7 + 0.5))
    points = 2 * random.normal(size=(2 * classes, 6))[cloud] + random.normal(size=(len(cloud), 6))
    name = f'{taught:,} simulated samples of {classes} classes'
    X = points @ random.normal(size=(6, 36))
    return Task(name, X, cloud % classes, eta=0.3, slow=taught * classes > 100_000)


def row(work, ours, peer, theirs, target=None, note=''):
    notes = [note, FIT_CAUSE if ours > theirs else '']
    return Row(work, ours, peer, theirs, target, '; '.join(filter(None, notes)))


def fitting_and_predicting(task, targets=(None, None)) -> Iterator[Row]:
    ours, peers = task.ours(), new_peers(C=C, gamma=task.gamma)
    svc = peers['`SVC`']
    models, X = [ours, *peers.values()], task.X_test[:2000]
    fits = [partial(model.fit, task.X, task.y) for model in models]
    fit, *times = race(*fits, budget=0, rounds=1 if task.slow else 2)
    yield row(f'`fit`, {task.name}', fit, *fastest(peers, times)[:2], note=task.note(ours, svc))
    one, peer = race(partial(ours.predict_one, X[0]), partial(svc.predict, X[:1]), budget=0.2)
    yield Row(f'`predict_one`, {task.name}', one, '`SVC.predict`', peer, targets[0])
    bulk, *times = race(*(partial(model.predict, X) for model in models), budget=0.2, rounds=2)
    yield Row(f'`predict` of {len(X):,}, {task.name}', bulk, *fastest(peers, times)[:2], targets[1])


def streaming(task, target=None) -> Iterator[Row]:
    """The peer refits on the samples so far: on average, all but half of those streamed."""
    streamed = min(500, len(task.X) // 2)
    first, middle = len(task.X) - streamed, len(task.X) - streamed // 2
    ones, blocks, refits = [], [], []
    for _ in range(5 if target else 1):
        one, svc = task.ours().fit(task.X[:first], task.y[:first]), task.theirs()
        ones.append(each_call(one.learn_one, task.X[first:], task.y[first:]))
        refits.append(seconds(partial(svc.fit, task.X[:middle], task.y[:middle])))
        block = task.ours().fit(task.X[:first], task.y[:first])
        parts = np.split(task.X[first:], 10), np.split(task.y[first:], 10)
        blocks.append(each_call(block.partial_fit, *parts))
    each, peer = statistics.median(ones), statistics.median(refits)
    factor = np.asfortranarray(np.eye(one.n_basis_))
    (floor,) = race(partial(dtrsv, factor, np.ones(one.n_basis_)), budget=0.05)
    note = f'{task.note(one, svc)}; {each / floor:.0f}× one pass over the factor'
    yield row(f'`learn_one`, last {streamed} of {task.name}', each, '`SVC.fit`', peer, target, note)
    work = f'`partial_fit` of {streamed // 10}, {task.name}'
    yield row(work, statistics.median(blocks), '`SVC.fit`', peer)


def each_call(learn, samples, labels):
    pairs = zip(samples, labels)
    return seconds(lambda: learn(*next(pairs)), len(labels))


def with_each_kernel(task) -> Iterator[Row]:
    """Fit, then predict. χ² needs values of one sign, and reaches LIBSVM as a matrix."""
    for name, eta, parameters in KERNELS:
        X, X_test = (x - task.X.min() * 2 if name == 'chi2' else x for x in (task.X, task.X_test))
        ours = OISVM(name, C=C, eta=eta, **parameters)
        svc = SVC(C=C, kernel=partial(chi2_kernel, **parameters) if name == 'chi2' else name)
        models = ours, svc.set_params(**parameters)
        fit, peer = race(*(partial(m.fit, X, task.y) for m in models), budget=0, rounds=1)
        note = task.note(*models, X_test)
        yield row(f'`fit` with the {name} kernel, {task.name}', fit, '`SVC`', peer, note=note)
        bulk, peer = race(*(partial(m.predict, X_test) for m in models), budget=0, rounds=1)
        yield Row(f'`predict` with the {name} kernel, {task.name}', bulk, '`SVC`', peer)


def kernel_values(task) -> Iterator[Row]:
    rows = np.abs(task.X)
    for name in 'linear', 'poly', 'rbf', 'sigmoid', 'chi2':
        for queries, stored in (rows[:1], rows[:400]), (rows[:400], rows[:4000]):
            store = dense_kernel(name, task.gamma, coef0=1.0).store(stored)
            peer = partial(pairwise_kernels, filter_params=True, gamma=task.gamma, coef0=1.0)
            ours, theirs = race(
                partial(store.rows, queries), partial(peer, queries, stored, name), budget=0.1
            )
            work = f'{name} kernel, {len(queries)} × {len(stored):,}'
            note = 'both are one matrix product' * (name == 'linear' and len(queries) > 1)
            yield Row(work, ours, '`pairwise_kernels`', theirs, note=note)


def rows() -> Iterator[Row]:
    satimage = table('satimage', eta=0.3)
    yield from streaming(satimage, target=300)
    yield from fitting_and_predicting(satimage, targets=(10, 2))
    tables = table('banana', eta=0.01), table('optdigits', eta=0.2, standardize=False)
    for task in *tables, clouds(200, 6), clouds(4_500, 6), clouds(45_000, 6), clouds(4_500, 50):
        yield from streaming(task)
        yield from fitting_and_predicting(task)
    yield from with_each_kernel(satimage)
    yield from kernel_values(satimage)
