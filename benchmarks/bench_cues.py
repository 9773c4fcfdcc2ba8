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
from oisvm_place.features.cues import Extractor
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels.frozen import frozen
from oisvm_place.kernels.histogram import SparseChi2

GAMMA = CueSettings.crfh_gamma
BY_COLUMNS = 'This peer is an inverted index too; ours waits for memory'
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
    yield from frame_rows(images[0])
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
    for size, normalize, target in [
        ((160, 120), False, None),
        ((320, 240), False, 3),
        ((640, 480), False, 3),
        ((1024, 768), False, None),
        ((320, 240), True, None),
    ]:
        frames = [cv2.resize(image, size) for image in images]
        frames = [(frame, peers.gray_of(frame)) for frame in frames]
        extract = CRFH(normalize=normalize)
        ours, theirs, blurs = race_over(
            frames,
            lambda pair, extract=extract: extract(pair[0]),
            lambda pair, normalize=normalize: peers.crfh(pair[0], normalize),
            lambda pair: peers.blurs(pair[1]),
        )
        work = f'{"Normalized " * normalize}CRFH, {size[0]}×{size[1]}'
        note = f"{ours / blurs:.1f}× the time of OpenCV's two blurs alone"
        yield Row(work, ours, 'OpenCV and NumPy', theirs, target, note)


def frame_rows(image):
    extract = Extractor(CueSettings(cues=('crfh',)))
    for size in (640, 360), (1280, 720), (3840, 2160):
        frame = cv2.resize(image, size)
        ours, theirs = race(
            lambda frame=frame: extract(frame),
            lambda frame=frame: peers.crfh(
                cv2.resize(frame, (384, 216), interpolation=cv2.INTER_AREA), normalize=True
            ),
            budget=0.5,
        )
        yield Row(f'Frame to features, crfh, {size[0]}×{size[1]}', ours, 'OpenCV and NumPy', theirs)


def kernel_rows(histograms, queries):
    kernel = SparseChi2(GAMMA)
    for stored in histograms[::10], histograms, histograms * 5:
        store, peer = kernel.store(stored), peers.Chi2([pairs(h) for h in stored], GAMMA)
        error = max(abs(store.row(q) - peer.row_by_samples(*pairs(q))).max() for q in queries[:2])
        ours, *theirs = race_over(
            queries,
            store.row,
            lambda query, peer=peer: peer.row_by_samples(*pairs(query)),
            lambda query, peer=peer: peer.row_by_bins(*pairs(query)),
        )
        work, target = f'χ² row, {len(stored):,} histograms', 20 if stored is histograms else None
        yield Row(work, ours, 'NumPy, sparse', theirs[0], target, f'values within {error:.0e}')
        yield Row(work, ours, 'SciPy, by columns', theirs[1], target, BY_COLUMNS)
    kept = np.delete(np.arange(len(store)), np.s_[::500])
    yield Row(
        'χ² store of 5,000: drop 10, add 10',
        *race(lambda: store.take(kept).extend(queries[:10]), budget=0.2),
    )
    ours, theirs = race(
        lambda: kernel.store(histograms[::2]),
        lambda: peers.Chi2([pairs(h) for h in histograms[::2]], GAMMA),
    )
    yield Row('χ² store of 500: build', ours, 'SciPy', theirs)


def room_rows(histograms, labels, tests, truth):
    # The peer's features equal ours but for rounding, so it is spared the slow part of training.
    svc = SVC(kernel='precomputed', C=100).fit(SparseChi2(GAMMA)(histograms, histograms), labels)
    support = peers.Chi2([pairs(histograms[i]) for i in svc.support_], GAMMA)

    def peer(image, kernel_row=support.row_by_bins):
        row = np.zeros((1, len(labels)))
        row[0, svc.support_] = kernel_row(*peers.crfh(image, normalize=True))
        return svc.predict(row)[0]

    their_score = balanced_accuracy_score(truth, [peer(image) for image in tests])
    # The peer keeps as many vectors as it likes, so the targets are for an unbounded basis.
    for max_basis, target in (0, 12), (500, None):
        with RoomRecognizer(cues=['crfh'], max_basis=max_basis) as rooms:
            with rooms.teacher.batch():
                for label, run in itertools.groupby(zip(labels, histograms), lambda pair: pair[0]):
                    rooms.teacher.teach([{'crfh': histogram} for _, histogram in run], str(label))
            score = balanced_accuracy_score(truth, [rooms.recognize(i).top_label for i in tests])
            store = rooms.teacher.model.predictor.store
            ours, by_samples, by_bins, blurs, one_pass = race_over(
                [(image, peers.gray_of(image), rooms.sample(image)) for image in tests[::16]],
                lambda seen, rooms=rooms: rooms.recognize(seen[0]),
                lambda seen: peer(seen[0], support.row_by_samples),
                lambda seen: peer(seen[0]),
                lambda seen: peers.blurs(seen[1]),
                lambda seen, store=store: store.row(seen[2]),
            )
        note = (
            f'Balanced accuracy {score:.3f} against {their_score:.3f}; '
            f"{ours / (blurs + one_pass):.1f}× OpenCV's blurs and one pass over our index"
        )
        work = f'Image to room, crfh, {len(labels):,} frames taught, {len(store)} kept'
        yield Row(work, ours, 'OpenCV, sparse NumPy and SVC', by_samples, target, note)
        yield Row(work, ours, 'OpenCV, SciPy by columns and SVC', by_bins, target, BY_COLUMNS)
