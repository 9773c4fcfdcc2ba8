# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Low-rank changes to an upper triangular Cholesky factor R, in one pass over it.

For RᵀR ± x xᵀ, starting from β = 1, each row r of R in turn gives

    p = x_k / r_k,   x ← x - p r,   β' = β ± p²,   r ← √(β'/β) r ± p x / √(ββ').

Rows go four at a time, from an aligned column. Columns do not mix, so those left of the diagonal
or past the last may hold anything.
"""

import numpy as np

from libc.math cimport sqrt

from oisvm_place._simd cimport simd_void

cdef extern from *:
    ctypedef double* unshared "double* __restrict__"

cdef struct Step:
    double p, scale, mix


cdef new_matrix(int height, int width):
    """Return zeros for `update`: at least this shape, with whole cache lines for rows."""
    height, width = (height + 3) & ~3, (width + 7) & ~7
    cdef Py_ssize_t size = <Py_ssize_t>height * width
    cdef double[::1] flat = np.zeros(size + 8)
    cdef Py_ssize_t skip = (-<size_t>&flat[0] & 63) // 8
    return np.asarray(flat)[skip : skip + size].reshape(height, width)


cdef bint update(
    double[:, ::1] factor, int size, int columns, double[:, ::1] vectors, int added, int count
) noexcept nogil:
    """Add the squares of the first `added` of `count` vectors, and subtract the others'.

    R is factor[:size, :size], and more `columns` are carried along. The vectors are overwritten.
    False, with R spoiled, if a subtraction would cancel too many digits.
    """
    cdef bint sound = True
    if count:
        sweep(factor, size, (columns + 3) & ~3, vectors, added, count, &sound)
    return sound


cdef simd_void sweep(
    double[:, ::1] factor, int size, int columns, double[:, ::1] vectors, int added, int count,
    bint* sound,
) noexcept nogil:
    cdef double[MAX_VECTORS] betas
    cdef Step[4] steps
    cdef int sign, i, j, k
    for i in range(count):
        betas[i] = 1
    for k in range(0, size, 4):
        for i in range(k + 4, min(k + 8, size)):  # Rows are too short for the processor to foresee.
            for j in range(k + 4, min(k + 36, columns), 8):
                prefetch(&factor[i, j], 1, 3)
        for i in range(count):
            sign = 1 if i < added else -1
            plan(factor, k, min(4, size - k), &vectors[i, 0], sign, &betas[i], steps)
            if not betas[i] > 1e-6:
                sound[0] = False
                return
            if steps[0].p or steps[1].p or steps[2].p or steps[3].p:
                take_steps(
                    &factor[k, k], &factor[k + 1, k], &factor[k + 2, k], &factor[k + 3, k],
                    &vectors[i, k], columns - k, steps[0], steps[1], steps[2], steps[3],
                )


cdef inline void plan(
    double[:, ::1] factor, int first, int rows, const double* x, double sign, double* beta,
    Step* steps,
) noexcept nogil:
    """Work out the steps of `rows` rows from `first` on. The rest of the four do nothing."""
    cdef double left, p, before, inverse
    cdef int j, k
    for k in range(rows):
        left = x[first + k]
        for j in range(k):
            left -= steps[j].p * factor[first + j, first + k]
        p, before = left * (1 / factor[first + k, first + k]), beta[0]
        beta[0] += sign * p * p
        inverse = 1 / sqrt(before * beta[0])
        steps[k] = Step(p, beta[0] * inverse, sign * p * inverse)
    for k in range(rows, 4):
        steps[k] = Step(0, 1, 0)


cdef inline void take_steps(
    unshared first, unshared second, unshared third, unshared fourth, unshared x, int columns,
    Step a, Step b, Step c, Step d,
) noexcept nogil:
    cdef double left
    cdef int j
    for j in range(columns):
        left = x[j] - a.p * first[j]
        first[j] = a.scale * first[j] + a.mix * left
        left -= b.p * second[j]
        second[j] = b.scale * second[j] + b.mix * left
        left -= c.p * third[j]
        third[j] = c.scale * third[j] + c.mix * left
        left -= d.p * fourth[j]
        fourth[j] = d.scale * fourth[j] + d.mix * left
        x[j] = left
