# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The independence test, and linear algebra for which NumPy and SciPy would hold the GIL."""

import numpy as np

from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport ddot, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dgeqrf, dorgqr

cdef double ROUNDING = 1e-11  # A Δ below this share of K(x, x) is noise, whatever η is.


cdef inline double threshold(double diagonal, double eta) noexcept nogil:
    return max(eta, ROUNDING * diagonal)


def solve(const double[:, :] factor, double[:, :] rows, bint transposed=False):
    """Replace each of `rows` by L⁻¹ times it, or L⁻ᵀ times it. Each row must be contiguous."""
    cdef int count = rows.shape[0], size = rows.shape[1], step = 1
    if count == 0 or size == 0:
        return
    cdef int factor_stride = max(size, factor.strides[0] // 8)
    cdef int row_stride = max(size, rows.strides[0] // 8)
    cdef double one = 1
    cdef double* upper = <double*>&factor[0, 0]  # BLAS reads by columns, so it sees Lᵀ.
    cdef char* how = 'N'
    if not transposed:
        how = 'T'
    with nogil:
        if count == 1:
            dtrsv('U', how, 'N', &size, upper, &factor_stride, &rows[0, 0], &step)
        else:
            dtrsm(
                'L', 'U', how, 'N', &size, &count, &one, upper, &factor_stride,
                &rows[0, 0], &row_stride,
            )


def orthonormalize(double[:, ::1] rows):
    """Write `rows`, no more than they are long, as L Q. Leave Q in their place, and return L."""
    cdef int count = rows.shape[0], size = rows.shape[1], room = 64 * count, info
    if count == 0:
        return np.empty((0, 0))
    cdef double[::1] scales = np.empty(count), work = np.empty(room)
    with nogil:
        dgeqrf(&size, &count, &rows[0, 0], &size, &scales[0], &work[0], &room, &info)
    lower = np.tril(rows[:, :count])
    with nogil:
        dorgqr(&size, &count, &count, &rows[0, 0], &size, &scales[0], &work[0], &room, &info)
    return lower


def measure(
    const double[:, ::1] rows, const double[::1] diagonal, double[::1] excess,
    int first, int end, int size, double eta,
):
    """Set excess[first:end] to Δ less its threshold, given K(x, x) and rows (1, z[:size])."""
    cdef int step = 1, i
    cdef double* z
    with nogil:
        for i in range(first, end):
            z = <double*>&rows[i, 1]
            excess[i] = diagonal[i] - ddot(&size, z, &step, z, &step) - threshold(diagonal[i], eta)


def choose(double[:, ::1] schur, const double[::1] diagonal, double eta, double ridge, limit):
    """Run Cholesky's method in place, skipping each pivot that is not above its threshold.

    Return the first `limit` pivots taken. Their rows and columns hold the factor's lower triangle.
    """
    cdef int size = schur.shape[0], i, j, k
    cdef double pivot
    chosen = []
    for k in range(size):
        if len(chosen) == limit or not schur[k, k] > threshold(diagonal[k], eta):
            continue
        chosen.append(k)
        pivot = schur[k, k] = sqrt(schur[k, k] + ridge * diagonal[k])
        for i in range(k + 1, size):
            schur[i, k] /= pivot
            for j in range(k + 1, i + 1):
                schur[i, j] -= schur[i, k] * schur[j, k]
    return chosen
