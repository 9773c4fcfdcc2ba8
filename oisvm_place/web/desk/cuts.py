"""Proposes cuts where a recording begins to look different. It needs no model."""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from oisvm_place.arrays import Array, Floats, Image
from oisvm_place.errors import InputError
from oisvm_place.recordings.items import Frame
from oisvm_place.rooms.rate import RateLimiter

MOST_RATE, MOST_SAMPLES = 5.0, 3600
SHORTEST_SECONDS = 2.0
PENALTY = 6.0  # A cut must explain this many times the variance of views that are close in time.
_LEAST_VARIANCE = 0.005  # So that a camera that stands still gets no cuts from its noise.
_COLOR_EDGES = 128 + np.array([-20, -10, -3, 3, 10, 20])  # Of a and b in Lab, where 128 is gray.


def propose_cuts(frames: Iterable[Frame], seconds: float) -> list[float]:
    """Return the stamps at which new stretches begin, in a recording that lasts `seconds`."""
    limiter = RateLimiter(min(MOST_RATE, MOST_SAMPLES / max(seconds, 1)))
    stamps, looks = [], []
    for frame in frames:
        if limiter.admit(frame.stamp):
            with suppress(InputError):  # The page shows why, in place of the picture.
                looks.append(_look(frame.image))
                stamps.append(frame.stamp)
    rate = len(stamps) / max(seconds, 1)
    shortest = max(2, round(SHORTEST_SECONDS * rate))
    if len(stamps) < 2 * shortest:
        return []
    rows = np.array(looks)
    variance = np.square(rows[shortest:] - rows[:-shortest]).sum(axis=1).mean() / 2
    penalty = max(variance, _LEAST_VARIANCE) * PENALTY
    return sorted(stamps[index] for index in _partition(rows, penalty, shortest))


def _look(image: Image) -> Floats:
    """Return the roots of a histogram of colors, so that distances are Hellinger's."""
    small = cv2.resize(cv2.resize(image, (128, 96)), (32, 24), interpolation=cv2.INTER_AREA)
    small = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if small.ndim == 2 else small
    lab: Array = cv2.cvtColor(small, cv2.COLOR_BGR2Lab).reshape(-1, 3)
    a, b = np.digitize(lab[:, 1:], _COLOR_EDGES).T
    bins = (a * 7 + b) * 4 + lab[:, 0] // 64
    return np.sqrt(np.bincount(bins, minlength=7 * 7 * 4) / len(bins))


def _partition(rows: Floats, penalty: float, shortest: int) -> list[int]:
    """Minimize Σ |row - its stretch's mean|² + penalty × cuts (Jackson et al., 2005).

    Up to a constant, a stretch costs -|Σ row|² / its length.
    """
    sums = np.vstack([np.zeros(rows.shape[1]), (rows - rows.mean(axis=0)).cumsum(axis=0)])
    squares = np.square(sums).sum(axis=1)
    best, starts = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    best[0] = 0
    for end in range(shortest, len(sums)):
        n = end - shortest + 1
        gains = (squares[end] + squares[:n] - 2 * (sums[:n] @ sums[end])) / (end - np.arange(n))
        costs = best[:n] - gains + penalty
        starts[end], best[end] = costs.argmin(), costs.min()
    cuts = [len(rows)]
    while start := int(starts[cuts[-1]]):
        cuts.append(start)
    return cuts[1:]
