"""CRFH and its kernel as one would write them with OpenCV, NumPy and SciPy, all in float32."""

import math

import cv2
import numpy as np
from scipy import sparse

STENCILS = np.float32(
    [
        [[0, 0, 0], [1, -2, 1], [0, 0, 0]],
        [[0.25, 0, -0.25], [0, 0, 0], [-0.25, 0, 0.25]],
        [[0, 1, 0], [0, -2, 0], [0, 1, 0]],
    ]
)
SCALES = 4, 64


def gray_of(image):
    blue, green, red = cv2.split(image)
    return (blue.astype(np.float32) + green + red) / 3


def normalized(gray):
    def local_mean(values):
        blocks = cv2.resize(values, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(blocks, (0, 0), 2)

    size = gray.shape[::-1]
    centered = gray - cv2.resize(local_mean(gray), size)
    return centered * cv2.resize(48 / (np.sqrt(local_mean(centered * centered)) + 3), size)


def blurs(gray):
    return [
        cv2.GaussianBlur(gray, (width, width), math.sqrt(t), borderType=cv2.BORDER_CONSTANT)
        for t in SCALES
        for width in [2 * math.ceil(3 * math.sqrt(t)) + 1]
    ]


def crfh(image, normalize=False):
    """Return the filled bins and their shares."""
    gray = normalized(gray_of(image)) if normalize else gray_of(image)
    keys, place = np.zeros([side - 30 for side in gray.shape], np.int32), 1
    for t, blurred in zip(SCALES, blurs(gray)):
        for stencil in STENCILS:
            bins = cv2.filter2D(blurred[14:-14, 14:-14], -1, stencil * (t * 28 / 256), delta=14)
            keys += bins[1:-1, 1:-1].clip(0, 27).astype(np.int32) * place
            place *= 28
    bins, counts = np.unique(keys, return_counts=True)
    return bins, (counts / keys.size).astype(np.float32)


class Chi2:
    """Histograms in a SciPy matrix, which is the fastest way to a row of their kernel."""

    def __init__(self, histograms, gamma):
        bins, values = (np.concatenate(part) for part in zip(*histograms))
        self.bins, columns = np.unique(bins, return_inverse=True)
        starts = np.cumsum([0] + [len(bins) for bins, _ in histograms])
        self.by_bin = sparse.csr_matrix((values, columns, starts)).tocsc()
        self.gamma = gamma

    def row_by_bins(self, bins, values):
        """Visit only the query's columns, which makes the matrix an inverted index."""
        columns, values = self._known(bins, values)
        shared = self.by_bin[:, columns]
        x = np.repeat(values, np.diff(shared.indptr))
        shared.data = x * shared.data / (x + shared.data)
        return self._kernel(shared @ np.ones(len(columns), np.float32))

    def _known(self, bins, values):
        columns = np.searchsorted(self.bins, bins).clip(max=len(self.bins) - 1)
        known = self.bins[columns] == bins
        return columns[known], values[known]

    def _kernel(self, shared):
        return np.exp(-self.gamma * (2 - 4 * shared))
