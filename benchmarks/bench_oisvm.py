"""OISVM and the dense kernels, beside LIBSVM, scikit-learn-intelex, River and scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from harness import Row, data, race, seconds
from online_peers import RIVER, NystroemSGD
from scipy.linalg.blas import dtrsv
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import chi2_kernel, pairwise_kernels
from sklearn.svm import SVC
from svc_peers import fastest, new_peers

from oisvm_place import OISVM
from oisvm_place.kernels.dense import dense_kernel
from oisvm_place.recordings.table import read_table

C = 10
STREAMED, TESTED = 2000, 1000
STREAM_WORK = '`learn_one`', '`learn_one` and `predict_one`'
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
    standardize: bool = True
    slow: bool = False  # Each side is then fitted only once.

    def __post_init__(self):
        split = int(0.7 * len(self.X))
        taught = self.X[:split]
        X = (self.X - taught.mean(0)) / taught.std(0) if self.standardize else self.X
        self.gamma = 1 / (X[:split].var() * X.shape[1])  # What 'scale' would be for all of them.
        self.X, self.X_test = np.split(np.ascontiguousarray(X), [split])
        self.y, self.y_test = np.split(np.unique(self.y, return_inverse=True)[1], [split])

    def note(self, ours, theirs, X_test=None):
        X, y = (self.X_test if X_test is None else X_test)[:2000], self.y_test[:2000]
        return (
            f'accuracy {ours.score(X, y):.3f} with {ours.n_basis_:,} vectors, '
            f'against {theirs.score(X, y):.3f} with {len(theirs.support_):,}'
        )


def table(name):
    return Task(name, *read_table(data(f'tables/{name}.csv')), standardize=name != 'optdigits')


def clouds(taught, classes):
    """Two overlapping clouds for each class, in 6 dimensions that 36 features show."""
    random = np.random.default_rng(0)
    cloud = random.integers(2 * classes, size=round(taught / 0.7 + 0.5))
    points = 2 * random.normal(size=(2 * classes, 6))[cloud] + random.normal(size=(len(cloud), 6))
    name = f'{taught:,} simulated samples of {classes} classes'
    X = points @ random.normal(size=(6, 36))
    return Task(name, X, cloud % classes, slow=taught * classes > 100_000)


def corners(taught, classes, informative, features):
    """scikit-learn's own problem: clouds at the corners of a cube, and 1% of wrong labels."""
    X, y = make_classification(
        round(taught / 0.7 + 0.5),
        features,
        n_informative=informative,
        n_redundant=features - informative,
        n_classes=classes,
        random_state=0,
    )
    name = f'{taught:,} simulated samples of {classes} classes in {informative} dimensions'
    return Task(name, X, y, slow=classes > 2)


def fitting_and_predicting(task, targets=(None, None)) -> Iterator[Row]:
    """The floor is one matrix product with as many operations as the samples' coordinates take."""
    ours, peers = OISVM(), new_peers(C=C)
    svc = peers['`SVC`']
    models, X = [ours, *peers.values()], task.X_test[:TESTED]
    fits = [partial(model.fit, task.X, task.y) for model in models]
    fit, *times = race(*fits, budget=0, rounds=1 if task.slow else 2)
    size = ours.n_basis_
    floor = seconds(partial(np.dot, np.ones((len(task.X), size)), np.ones((size, size // 2))))
    note = f'{task.note(ours, svc)}; {fit / floor:.1f}× the product for the coordinates'
    target = 1.5 if len(task.X) >= 3000 else None
    yield Row(f'`fit`, {task.name}', fit, *fastest(peers, times)[:2], target, note)
    one, peer = race(partial(ours.predict_one, X[0]), partial(svc.predict, X[:1]), budget=0.1)
    yield Row(f'`predict_one`, {task.name}', one, '`SVC.predict`', peer, targets[0])
    bulk, *times = race(*(partial(model.predict, X) for model in models), budget=0, rounds=1)
    yield Row(f'`predict` of {len(X):,}, {task.name}', bulk, *fastest(peers, times)[:2], targets[1])


def our_stream(svm, X, labels, asking):
    """Return the seconds for each sample. An answer at the end counts the work that was put off."""

    def learn():
        for x, label, following in zip(X, labels, np.roll(X, -1, axis=0)):
            svm.learn_one(x, label)
            if asking:
                svm.predict_one(following)
        svm.predict_one(X[0])

    return seconds(learn) / len(labels)


def their_stream(model, samples, labels):
    """Return the seconds to learn a sample, and with an answer. No peer puts work off."""
    learning, answers = [], []
    for count, (x, label) in enumerate(zip(samples, labels)):
        if count % 20 == 10 and getattr(model, 'held', None) is None:
            answers.append(seconds(partial(model.predict_one, x)))
        learning.append(seconds(partial(model.learn_one, x, label)))
    return np.mean(learning), np.mean(learning) + np.median(answers)


def streaming(task) -> Iterator[Row]:
    """Each side learns from nothing, and is given its samples in the form that it likes."""
    X, labels, X_test = task.X[:STREAMED], task.y[:STREAMED].tolist(), task.X_test[:TESTED]
    dicts, test_dicts = ([dict(enumerate(row)) for row in x.tolist()] for x in (X, X_test))
    ours = []
    for asking in False, True:
        ours.append(our_stream(svm := OISVM(gamma=task.gamma), X, labels, asking))
    accuracy = svm.score(X_test, task.y_test[:TESTED])
    factor = np.asfortranarray(np.eye(svm.n_basis_))
    (floor,) = race(partial(dtrsv, factor, np.ones(svm.n_basis_)), budget=0.05)
    peers = [(f'River `{name}`', new(), dicts, test_dicts) for name, new in RIVER.items()]
    nystroem = NystroemSGD(task.gamma, svm.n_basis_, np.unique(task.y))
    for peer, model, samples, tests in *peers, ('`Nystroem`, `SGDClassifier`', nystroem, X, X_test):
        theirs = their_stream(model, samples, labels)
        their_accuracy = np.mean([model.predict_one(x) == y for x, y in zip(tests, task.y_test)])
        for work, mine, other in zip(STREAM_WORK, ours, theirs):
            note = (
                f'accuracy {accuracy:.3f} against {their_accuracy:.3f}; '
                f'{mine / floor:.1f}× one pass over the factor'
            )
            yield Row(f'{work}, {STREAMED:,} of {task.name}', mine, peer, other, 2, note)


def in_blocks(task) -> Row:
    """The peer refits on the samples so far: on average, all but half of the last 500."""
    svm, svc = OISVM().fit(task.X[:-500], task.y[:-500]), SVC(C=C)
    blocks = zip(np.split(task.X[-500:], 10), np.split(task.y[-500:], 10))
    ours = seconds(lambda: svm.partial_fit(*next(blocks)), 10)
    theirs = seconds(partial(svc.fit, task.X[:-250], task.y[:-250]))
    return Row(f'`partial_fit` of 50, {task.name}', ours, '`SVC.fit`', theirs)


def with_each_kernel(task) -> Iterator[Row]:
    """Fit, then predict. χ² needs values of one sign, and reaches LIBSVM as a matrix."""
    for name, eta, parameters in KERNELS:
        X, X_test = (x - task.X.min() * 2 if name == 'chi2' else x for x in (task.X, task.X_test))
        ours = OISVM(name, C=C, eta=eta, **parameters)
        svc = SVC(C=C, kernel=partial(chi2_kernel, **parameters) if name == 'chi2' else name)
        models = ours, svc.set_params(**parameters)
        fit, peer = race(*(partial(m.fit, X, task.y) for m in models), budget=0, rounds=1)
        note = task.note(*models, X_test)
        yield Row(f'`fit` with the {name} kernel, {task.name}', fit, '`SVC`', peer, note=note)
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
            yield Row(work, ours, '`pairwise_kernels`', theirs)


def rows() -> Iterator[Row]:
    satimage, *tables = map(table, ['satimage', 'banana', 'optdigits'])
    yield from fitting_and_predicting(satimage, targets=(10, 2))
    simulated = [clouds(200, 6), clouds(4_500, 6), clouds(20_000, 6), clouds(4_500, 50)]
    simulated += [corners(3_000, 2, 8, 20), corners(8_000, 20, 8, 12), corners(3_000, 5, 30, 40)]
    for task in *tables, *simulated:
        yield from fitting_and_predicting(task)
    for task in satimage, *tables:
        yield from streaming(task)
        yield in_blocks(task)
    yield from with_each_kernel(satimage)
    yield from kernel_values(satimage)
