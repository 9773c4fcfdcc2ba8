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
IMAGES = {
    'gardens-point': ('day_left', 'day_right'),
    'ie-tower': ('teach', 'test'),
    'emlab': ('out', 'back'),
}
SHARES = 0.5, 0.28, 0.18  # Of SVC's vectors. The last two are the paper's.


def line(*cells):
    print('|', ' | '.join(cells), '|', flush=True)


def tables():
    line('Table', '`SVC`', 'Small η', 'Middle η', 'Large η')
    line(*['---'] * 5)
    for name, etas in TABLES.items():
        task = table(name)
        shared = {'C': C, 'gamma': task.gamma * (2 if task.standardize else 1)}
        tested, svc = (task.X_test, task.y_test), SVC(**shared).fit(task.X, task.y)
        svms = [OISVM(eta=eta, **shared).fit(task.X, task.y) for eta in etas]
        cells = [f'η = {svm.eta}: {svm.n_basis_}, {svm.score(*tested):.3f}' for svm in svms]
        line(name, f'{len(svc.support_):,}, {svc.score(*tested):.3f}', *cells)


def described(path):
    extract = Extractor(RoomSettings())
    frames = [
        (extract(frame.load()).arrays, frame.label) for frame in open_recording(path).frames()
    ]
    return zip(*(frame for frame in frames if frame[0]))


def images():
    line('Images', 'Cues', '`SVC`', 'Defaults', *(f'`max_basis` at {each:.0%}' for each in SHARES))
    line(*['---'] * 7)
    for name, folders in IMAGES.items():
        (X, y), (X_test, y_test) = (described(data(name) / folder) for folder in folders)
        crfh, sift = (
            cue_kernel(RoomSettings(cues=(cue,)))(X + X_test, X) for cue in ('crfh', 'sift')
        )
        line(name, 'crfh', *image_cells(crfh, True, y, y_test))
        line(name, 'crfh,sift', *image_cells((crfh + sift) / 2, False, y, y_test))


def image_cells(values, positive_definite, y, y_test):
    """`values` has a row for each taught and tested frame, against the taught ones."""
    taught, tested = np.split(np.arange(len(values)), [len(y)])
    svc = SVC(kernel='precomputed', C=RoomSettings.C).fit(values[taught], y)
    accuracy = balanced_accuracy_score(y_test, svc.predict(values[tested]))
    yield f'{len(svc.support_):,}, {accuracy:.3f}'
    lookup = Precomputed(np.pad(values, [(0, 0), (0, len(tested))]), positive_definite)
    for bound in RoomSettings.max_basis, *(round(share * len(svc.support_)) for share in SHARES):
        svm = OISVM(lookup, C=RoomSettings.C, eta=RoomSettings.eta, max_basis=bound).fit(taught, y)
        yield f'{svm.n_basis_}, {balanced_accuracy_score(y_test, svm.predict(tested)):.3f}'


if __name__ == '__main__':
    tables()
    print()
    images()
