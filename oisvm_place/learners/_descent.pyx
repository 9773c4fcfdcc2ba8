# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Coordinate descent on the dual of the squared hinge (Hsieh et al., 2008), in single precision."""

import numpy as np

from libc.stdint cimport uint64_t
from scipy.linalg.cython_blas cimport saxpy, sdot

from oisvm_place.learners._cholesky cimport prefetch

cdef enum:
    FETCHED = 128  # Numbers at the start of a row that are fetched before its turn.


def descend(
    const float[:, ::1] rows, const float[::1] squares, const float[::1] softness,
    const float[::1] targets, Py_ssize_t[::1] working, float[::1] pulls, float[::1] weights,
    int passes, float beyond,
):
    """Improve one class's `weights` and its dual variables, `pulls`, on the `working` rows.

    A row (h, z) has the length √`squares` and the cost 1 / `softness`. One that pulls nothing and
    lies `beyond` the margin is not visited again.
    """
    cdef int count = len(working), width = rows.shape[1], one = 1, kept, j, k
    cdef uint64_t random = count
    cdef Py_ssize_t i
    cdef float* row
    cdef float shortfall, change, imbalance = 0
    with nogil:
        for k in range(count):
            imbalance += pulls[working[k]] * targets[working[k]]
        for _ in range(passes):
            for k in range(1, count):  # A fixed order converges far more slowly.
                random = random * 6364136223846793005ULL + 1442695040888963407ULL
                j = (random >> 32) * (k + 1) >> 32
                working[k], working[j] = working[j], working[k]
            kept = 0
            for k in range(count):
                for j in range(0, min(width, FETCHED), 16):
                    prefetch(&rows[working[min(k + 1, count - 1)], j], 0, 3)
                i = working[k]
                row = <float*>&rows[i, 0]
                shortfall = 1 - targets[i] * sdot(&width, row, &one, &weights[0], &one)
                change = (shortfall - softness[i] * pulls[i]) / (squares[i] + softness[i])
                change = max(change, -pulls[i])
                if change:
                    pulls[i] += change
                    change *= targets[i]
                    imbalance += change
                    saxpy(&width, &change, row, &one, &weights[0], &one)
                working[kept] = i
                kept += pulls[i] > 0 or shortfall > -beyond
            count = kept
            weights[0] += rows[0, 0] * imbalance  # The method of multipliers leaves the bias free.
