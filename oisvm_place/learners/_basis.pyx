# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The independence test, and linear algebra for which NumPy and SciPy would hold the GIL."""

import numpy as np

from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport ddot, dgemm, dgemv, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dgeqrf, dorgqr

cdef double ROUNDING = 1e-11  # A Δ below this share of K(x, x) is noise, whatever η is.
cdef enum:
    WIDENED = 256  # Rows whose new coordinates stay in the cache between the steps that make them.


cdef inline double threshold(double diagonal, double eta) noexcept nogil:
    return max(eta, ROUNDING * diagonal)


def solve(const double[:, :] factor, double[:, :] rows, bint transposed=False):
    """Replace each of `rows` by L⁻¹ times it, or L⁻ᵀ times it. Each row must be contiguous."""
    cdef int count = rows.shape[0], size = rows.shape[1], step = 1, i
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
        if count <= 4:  # A solve for all at once would spend longer copying L.
            for i in range(count):
                dtrsv('U', how, 'N', &size, upper, &factor_stride, &rows[i, 0], &step)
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

    Return the first `limit` pivots taken. The first rows and columns hold their factor.
    """
    cdef int size = schur.shape[0], most = min(limit, size), count = 0, step = 1, j, k
    cdef Py_ssize_t[::1] chosen = np.empty(size, np.intp)
    cdef double* row
    cdef double left
    with nogil:
        for k in range(size):
            if count == most:
                break
            row, left = &schur[count, 0], schur[k, k]
            for j in range(count):
                row[j] = schur[k, chosen[j]]
            dtrsv('U', 'T', 'N', &count, &schur[0, 0], &size, row, &step)
            left -= ddot(&count, row, &step, row, &step)
            if left > threshold(diagonal[k], eta):
                row[count], chosen[count] = sqrt(left + ridge * diagonal[k]), k
                count += 1
    return np.asarray(chosen[:count])


def widen(
    double[:, ::1] rows, double[::1] excess, const double[:, ::1] values,
    const double[:, ::1] factor, int size,
):
    """Give the rows (1, z[:size]) the next coordinates, and take their squares from `excess`.

    `values` has a row of kernel values for each new basis vector, whose rows `factor` has already.
    """
    cdef int added = values.shape[0], count = values.shape[1], first = 0, block, i, j
    cdef int stride = rows.shape[1], factor_stride = factor.shape[1], step = 1
    cdef double one = 1, minus = -1
    cdef double* new
    with nogil:
        while first < count:
            block, new = min(WIDENED, count - first), &rows[first, size + 1]
            for i in range(first, first + block):
                for j in range(added):
                    rows[i, size + 1 + j] = values[j, i]
            if added == 1:
                dgemv(
                    'T', &size, &block, &minus, &rows[first, 1], &stride,
                    <double*>&factor[size, 0], &step, &one, new, &stride,
                )
            else:
                dgemm(
                    'T', 'N', &added, &block, &size, &minus, <double*>&factor[size, 0],
                    &factor_stride, &rows[first, 1], &stride, &one, new, &stride,
                )
            dtrsm(
                'L', 'U', 'T', 'N', &added, &block, &one, <double*>&factor[size, size],
                &factor_stride, new, &stride,
            )
            for i in range(first, first + block):
                excess[i] -= ddot(&added, &rows[i, size + 1], &step, &rows[i, size + 1], &step)
            first += block
