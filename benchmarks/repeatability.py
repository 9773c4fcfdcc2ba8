"""Repeatability of interest points under a known homography (Mikolajczyk and Schmid)."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

MAX_OVERLAP_ERROR = 0.4
NORMAL_RADIUS = 30  # Regions are scaled to this size first, so that large ones gain nothing.


def repeatability(first, second, homography, shape) -> float:
    """Return the share of points in the common view that have their own partner in the other.

    Points are rows of x, y and scale, in two images of one `shape`.
    """
    second = second[_inside(_mapped(second, np.linalg.inv(homography))[0], shape)]
    first = first[_inside(_mapped(first, homography)[0], shape)]
    centers, jacobians = _mapped(first, homography)
    scales = first[:, 2] * np.sqrt(np.abs(np.linalg.det(jacobians)))
    near = np.linalg.norm(centers[:, None] - second[:, :2], axis=2) < NORMAL_RADIUS / 2
    alike = np.abs(np.log(scales[:, None] / second[:, 2])) < -np.log(1 - MAX_OVERLAP_ERROR) / 2
    i, j = np.nonzero(near & alike)
    zoom = NORMAL_RADIUS / scales[i]
    ellipses = jacobians[i] * (first[i, 2] * zoom)[:, None, None]
    errors = _overlap_errors(ellipses, centers[i] - second[j, :2], second[j, 2] * zoom)
    taken_first, taken_second = set(), set()
    for k in np.argsort(errors):
        if errors[k] < MAX_OVERLAP_ERROR and i[k] not in taken_first and j[k] not in taken_second:
            taken_first.add(i[k])
            taken_second.add(j[k])
    return len(taken_first) / min(len(first), len(second))


def scores(sequence: Path, detect: Callable[[np.ndarray], np.ndarray]) -> Iterator[float]:
    """Yield the repeatability from an Oxford sequence's first image to each of the next three."""
    images = [cv2.imread(str(sequence / f'img{k}.png'), cv2.IMREAD_GRAYSCALE) for k in range(1, 5)]
    first = detect(images[0])
    for k, image in enumerate(images[1:], 2):
        file = cv2.FileStorage(str(sequence / f'H1to{k}p.xml'), cv2.FILE_STORAGE_READ)
        yield repeatability(first, detect(image), file.getFirstTopLevelNode().mat(), image.shape)


def _mapped(points, homography):
    """Return where the points go, and the homography's derivative there."""
    moved = np.c_[points[:, :2], np.ones(len(points))] @ homography.T
    centers = moved[:, :2] / moved[:, 2:]
    return centers, (homography[:2, :2] - centers[..., None] * homography[2, :2]) / moved[
        :, 2:, None
    ]


def _inside(centers, shape):
    return ((centers >= 0) & (centers < shape[1::-1])).all(axis=1)


def _overlap_errors(ellipses, offsets, radii):
    """Return 1 − intersection / union of ellipses and circles, from samples in the ellipses."""
    grid = np.mgrid[-1:1:24j, -1:1:24j].reshape(2, -1)
    samples = ellipses @ grid[:, np.hypot(*grid) <= 1] + offsets[..., None]
    shared = (np.linalg.norm(samples, axis=1) <= radii[:, None]).mean(axis=1) * NORMAL_RADIUS**2
    return 1 - shared / (NORMAL_RADIUS**2 + radii**2 - shared)
