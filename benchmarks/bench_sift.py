"""Harris-Laplace, SIFT and the matching kernel.

OpenCV contrib replaces `cv2`, so this file also runs as a script, in a process that has it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from harness import Row, Unavailable, data, race
from repeatability import scores

from oisvm_place.features import HarrisLaplace, HarrisLaplaceSift
from oisvm_place.kernels.matching import Matching

SIZES = [(320, 240), (640, 480)]


def rows() -> Iterator[Row]:
    yield from description_rows()
    yield from matching_rows()
    contrib = Path(sys.prefix) / 'contrib'
    if not contrib.is_dir():
        raise Unavailable(f'OpenCV contrib is not in {contrib}; `make bench` installs it')
    path = os.pathsep.join(filter(None, [str(contrib), os.environ.get('PYTHONPATH')]))
    lines = subprocess.check_output(
        [sys.executable, __file__], env=os.environ | {'PYTHONPATH': path}
    )
    yield from (Row(**json.loads(line)) for line in lines.splitlines())


def photograph(width: int, height: int) -> np.ndarray:
    image = cv2.imread(str(data('oxford-affine/graf/img1.png')), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def description_rows() -> Iterator[Row]:
    peer = cv2.SIFT_create(100)
    extract = HarrisLaplaceSift(100, upright=False)  # OpenCV's points are oriented too.
    for width, height in SIZES:
        image = photograph(width, height)
        ours, theirs = race(partial(extract, image), partial(peer.detectAndCompute, image, None))
        note = f'{len(extract(image))} points against {len(peer.detect(image))}'
        work = f'Find and describe 100 oriented points, {width}×{height}'
        yield Row(work, ours, 'OpenCV SIFT', theirs, 2, note)


def detection_rows() -> Iterator[Row]:
    name, detect = 'OpenCV contrib', HarrisLaplace(500)
    peer = cv2.xfeatures2d.HarrisLaplaceFeatureDetector_create(maxCorners=500)

    def peer_points(image):
        return np.array([(*point.pt, point.size / 2) for point in peer.detect(image)])

    for sequence in map(data, ['oxford-affine/graf', 'oxford-affine/boat']):
        image = cv2.imread(str(sequence / 'img1.png'), cv2.IMREAD_GRAYSCALE)
        ours, theirs = race(partial(detect, image), partial(peer.detect, image))
        found = [' '.join(f'{s:.2f}' for s in scores(sequence, f)) for f in (detect, peer_points)]
        note = f'Repeatability of 500 points in images 2, 3, 4: {found[0]} against {found[1]}'
        yield Row(f'Harris-Laplace, {sequence.name}', ours, name, theirs, 2, note)


def matching_rows() -> Iterator[Row]:
    paths = sorted(data('gardens-point').glob('*/*/*.jpg'))
    frames = [cv2.imread(str(path)) for path in paths]
    *sets, query = map(HarrisLaplaceSift(), frames)
    yield matching_row(query, sets[:500])


def matching_row(query, stored) -> Row:
    store, units = Matching().store(stored), [unit(descriptors) for descriptors in stored]
    # NumPy is fastest a few frames at a time, while the product fits the cache.
    groups = [units[first : first + 8] for first in range(0, len(units), 8)]
    blocks = [(np.vstack(group), np.array([len(one) for one in group])) for group in groups]

    def numpy_row():
        own, parts = np.ascontiguousarray(unit(query).T), []
        for block, counts in blocks:
            product, starts = block @ own, counts.cumsum() - counts
            forth = np.array([product[s : s + n].max(axis=0) for s, n in zip(starts, counts)])
            back = np.add.reduceat(np.exp(2 * product.max(axis=1) - 2), starts) / counts
            parts.append((np.exp(2 * forth - 2).mean(axis=1) + back) / 2)
        return np.concatenate(parts)

    ours, theirs = race(partial(store.row, query), numpy_row)
    note = f'Largest difference {np.abs(store.row(query) - numpy_row()).max():.4f}'
    work = f'Matching kernel, {len(query):,} points against {len(stored):,} frames'
    return Row(work, ours, 'NumPy float32 product', theirs, 2, note)


def unit(descriptors: np.ndarray) -> np.ndarray:
    centered = descriptors - descriptors.mean(axis=1, keepdims=True, dtype=np.float32)
    return centered / np.linalg.norm(centered, axis=1, keepdims=True)


if __name__ == '__main__':
    for row in detection_rows():
        print(json.dumps(asdict(row)))
