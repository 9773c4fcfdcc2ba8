"""Prints, as Markdown, what a smaller basis costs in accuracy beside `SVC`, on the real data.

Usage: basis_size.py
"""

import numpy as np
from bench_oisvm import C, table
from harness import data
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from oisvm_place import OISVM
from oisvm_place.features.cues import Extractor, cue_kernel
from oisvm_place.kernels.precomputed import Precomputed
from oisvm_place.recordings.recording import open_recording
from oisvm_place.rooms.settings import RoomSettings

TABLES = {'banana': [0.001, 0.01, 0.1], 'satimage': [0.1, 0.25, 0.5], 'optdigits': [0.1, 0.2, 0.4]}
IMAGES = {'gardens-point': ('day_left', 'day_right'), 'ie-tower': ('teach', 'test')}
PAPER_SHARES = 0.28, 0.18


def line(*cells):
    print('|', ' | '.join(cells), '|', flush=True)


def result(svm, svc, accuracy):
    return f'{svm.n_basis_} ({svm.n_basis_ / len(svc.support_):.0%}), {accuracy:.3f}'


def tables():
    line('Table', '`SVC`', 'Small η', 'Middle η', 'Large η')
    line(*['---'] * 5)
    for name, etas in TABLES.items():
        task = table(name)
        shared = {'C': C, 'gamma': task.gamma * (2 if task.standardize else 1)}
        tested, svc = (task.X_test, task.y_test), SVC(**shared).fit(task.X, task.y)
        svms = [OISVM(eta=eta, **shared).fit(task.X, task.y) for eta in etas]
        cells = [f'η = {svm.eta}: {result(svm, svc, svm.score(*tested))}' for svm in svms]
        line(name, f'{len(svc.support_):,}, {svc.score(*tested):.3f}', *cells)


def described(path):
    extract = Extractor(RoomSettings())
    frames = [
        (extract(frame.load()).arrays, frame.label) for frame in open_recording(path).frames()
    ]
    return zip(*(frame for frame in frames if frame[0]))


def images():
    line('Images', 'Cues', '`SVC`', 'Default η', '`max_basis` at 28%', '`max_basis` at 18%')
    line(*['---'] * 6)
    for name, folders in IMAGES.items():
        taught, tested = (tuple(described(data(name) / folder)) for folder in folders)
        for cues in ('crfh',), ('sift',), ('crfh', 'sift'):
            line(name, ','.join(cues), *image_cells(RoomSettings(cues=cues), *taught, *tested))


def image_cells(settings, X, y, X_test, y_test):
    kernel, split = cue_kernel(settings), len(X)
    matrix = kernel(X + X_test, X + X_test)
    svc = SVC(kernel='precomputed', C=settings.C).fit(matrix[:split, :split], y)
    accuracy = balanced_accuracy_score(y_test, svc.predict(matrix[split:, :split]))
    yield f'{len(svc.support_)}, {accuracy:.3f}'
    lookup = Precomputed(matrix, kernel.positive_definite)
    taught, tested = np.split(np.arange(len(matrix)), [split])
    for bound in None, *(round(share * len(svc.support_)) for share in PAPER_SHARES):
        svm = OISVM(lookup, C=settings.C, eta=settings.eta, max_basis=bound).fit(taught, y)
        yield result(svm, svc, balanced_accuracy_score(y_test, svm.predict(tested)))


if __name__ == '__main__':
    tables()
    print()
    images()
