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

# Width, height and target. The last has ten times the usual area.
SIZES = [(160, 120, None), (320, 240, 2), (640, 480, 2), (1024, 768, None)]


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
    for width, height, target, upright in [(*size, True) for size in SIZES] + [(*SIZES[1], False)]:
        image, extract = photograph(width, height), HarrisLaplaceSift(100, upright)
        ours, theirs = race(partial(extract, image), partial(peer.detectAndCompute, image, None))
        work = (
            f'Find and describe 100 {"upright" if upright else "turned"} points, {width}×{height}'
        )
        yield Row(work, ours, 'OpenCV SIFT', theirs, target, f'{len(extract(image))} points')


def detection_rows() -> Iterator[Row]:
    name, detect = 'OpenCV contrib', HarrisLaplace(500)
    peer = cv2.xfeatures2d.HarrisLaplaceFeatureDetector_create(maxCorners=500)

    def peer_points(image):
        return np.array([(*point.pt, point.size / 2) for point in peer.detect(image)])

    for width, height, target in SIZES:
        image = photograph(width, height)
        ours, theirs = race(partial(detect, image), partial(peer.detect, image))
        note = f'{len(detect(image))} points against {len(peer.detect(image))}'
        yield Row(f'Harris-Laplace, {width}×{height}', ours, name, theirs, target, note)
    for sequence in map(data, ['oxford-affine/graf', 'oxford-affine/boat']):
        image = cv2.imread(str(sequence / 'img1.png'), cv2.IMREAD_GRAYSCALE)
        ours, theirs = race(partial(detect, image), partial(peer.detect, image))
        found = [' '.join(f'{s:.2f}' for s in scores(sequence, f)) for f in (detect, peer_points)]
        note = f'Repeatability of 500 points in images 2, 3, 4: {found[0]} against {found[1]}'
        yield Row(f'Harris-Laplace, {sequence.name}', ours, name, theirs, note=note)


def matching_rows() -> Iterator[Row]:
    paths = sorted(data('gardens-point').glob('*/*/*.jpg'))
    frames = [cv2.imread(str(path)) for path in paths]
    *sets, query = map(HarrisLaplaceSift(), frames)
    for count, target in [(10, None), (500, 2), (5000, None)]:
        yield matching_row(query, (sets * 10)[:count], target)
    photographs = [cv2.imread(str(path)) for path in sorted(data('oxford-affine').glob('*/*.png'))]
    *large, query = map(HarrisLaplaceSift(1000), photographs)
    yield matching_row(query, large * 3)

    store, units = Matching().store(sets * 8 + sets[:208]), [unit(s) for s in sets]
    matrix, kept = np.vstack(units * 8 + units[:208]), np.arange(10, len(store))
    ours, theirs = race(lambda: store.take(kept), lambda: matrix[1000:].copy())
    yield Row('Drop 10 of 5,000 stored frames', ours, 'NumPy copy', theirs)
    ours, theirs = race(lambda: Matching().store(sets[:100]), lambda: list(map(unit, sets[:100])))
    note = 'Slower: it also makes the short codes, once a frame, that speed up every later row'
    yield Row('Store 100 frames', ours, 'NumPy, normalizing', theirs, note=note)


def matching_row(query, stored, target=None) -> Row:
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
    return Row(work, ours, 'NumPy float32 product', theirs, target, note)


def unit(descriptors: np.ndarray) -> np.ndarray:
    centered = descriptors - descriptors.mean(axis=1, keepdims=True, dtype=np.float32)
    return centered / np.linalg.norm(centered, axis=1, keepdims=True)


if __name__ == '__main__':
    for row in detection_rows():
        print(json.dumps(asdict(row)))
