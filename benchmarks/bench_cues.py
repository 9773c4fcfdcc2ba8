"""CRFH, the χ² kernel, and the whole way from image to room."""

import itertools

import cue_peers as peers
import cv2
import numpy as np
from harness import Row, data, race
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from oisvm_place import RoomRecognizer
from oisvm_place.features import CRFH
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels.frozen import frozen
from oisvm_place.kernels.histogram import SparseChi2

GAMMA = CueSettings.crfh_gamma
WALKS = ['gardens-point/day_left', 'gardens-point/day_right', 'gardens-point/night_right']


def rows():
    paths = [
        path
        for folder in [*WALKS, 'ie-tower/teach', 'ie-tower/test']
        for path in sorted(data(folder).glob('*/*.jpg'), key=lambda path: path.name)
    ]
    images = [cv2.imread(str(path)) for path in paths]
    labels = np.array([path.parent.name for path in paths])
    yield from crfh_rows(images[::100])
    # Every fourth frame is held out, which leaves about a thousand to teach.
    tested = np.arange(len(images)) % 4 == 0
    tested[np.flatnonzero(tested)[len(images) - 1000 :]] = False
    taught, tests = (list(itertools.compress(images, mask)) for mask in (~tested, tested))
    extract = CRFH(normalize=True)
    histograms = [frozen(extract(image)) for image in taught]
    yield from kernel_rows(histograms, [extract(image) for image in tests[::32]])
    yield from room_rows(histograms, labels[~tested], tests, labels[tested])


def race_over(items, *sides, **options):
    """Return each side's seconds for one of `items`."""
    calls = [lambda side=side: [side(item) for item in items] for side in sides]
    return [taken / len(items) for taken in race(*calls, **options)]


def pairs(histogram):
    return histogram['bin'], histogram['value']


def crfh_rows(images):
    extract = CRFH(normalize=True)
    for size in (320, 240), (640, 480):
        frames = [cv2.resize(image, size) for image in images]
        ours, theirs, blurs = race_over(
            [(frame, peers.gray_of(frame)) for frame in frames],
            lambda pair: extract(pair[0]),
            lambda pair: peers.crfh(pair[0], normalize=True),
            lambda pair: peers.blurs(pair[1]),
        )
        note = f"OpenCV's two blurs alone take {1000 * blurs:.2f} ms"
        yield Row(
            f'Normalized CRFH, {size[0]}×{size[1]}', ours, 'OpenCV and NumPy', theirs, 2, note
        )


def kernel_rows(histograms, queries):
    for stored in histograms[::2], histograms * 5:
        store = SparseChi2(GAMMA).store(stored)
        peer = peers.Chi2([pairs(histogram) for histogram in stored], GAMMA).row_by_bins
        error = max(abs(store.row(query) - peer(*pairs(query))).max() for query in queries[:2])
        ours, theirs = race_over(queries, store.row, lambda query, peer=peer: peer(*pairs(query)))
        work = f'χ² row, {len(stored):,} histograms'
        yield Row(work, ours, 'SciPy, by columns', theirs, note=f'values within {error:.0e}')


def room_rows(histograms, labels, tests, truth):
    # The peer's features equal ours but for rounding, so it is spared the slow part of training.
    svc = SVC(kernel='precomputed', C=100).fit(SparseChi2(GAMMA)(histograms, histograms), labels)
    support = peers.Chi2([pairs(histograms[i]) for i in svc.support_], GAMMA)

    def peer(image):
        row = np.zeros((1, len(labels)))
        row[0, svc.support_] = support.row_by_bins(*peers.crfh(image, normalize=True))
        return svc.predict(row)[0]

    their_score = balanced_accuracy_score(truth, [peer(image) for image in tests])
    for max_basis, target in (500, 8), (0, None):
        with RoomRecognizer(cues=['crfh'], max_basis=max_basis) as rooms:
            with rooms.teacher.batch():
                for label, run in itertools.groupby(zip(labels, histograms), lambda pair: pair[0]):
                    rooms.teacher.teach([{'crfh': histogram} for _, histogram in run], str(label))
            score = balanced_accuracy_score(truth, [rooms.recognize(i).top_label for i in tests])
            store = rooms.teacher.model.predictor.store
            ours, theirs, blurs, one_pass = race_over(
                [(image, peers.gray_of(image), rooms.sample(image)) for image in tests[::16]],
                lambda seen, rooms=rooms: rooms.recognize(seen[0]),
                lambda seen: peer(seen[0]),
                lambda seen: peers.blurs(seen[1]),
                lambda seen, store=store: store.row(seen[2]),
            )
        note = (
            f'Balanced accuracy {score:.3f} against {their_score:.3f}; '
            f"floor: OpenCV's two blurs take {1000 * blurs:.2f} ms, "
            f'and one pass over our index {1000 * one_pass:.2f} ms'
        )
        work = f'Image to room, crfh, {len(labels):,} frames taught, {len(store)} kept'
        yield Row(work, ours, 'OpenCV, SciPy by columns and SVC', theirs, target, note)
