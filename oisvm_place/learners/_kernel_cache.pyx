# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The kernel cache as the solvers' loops read it, and the moves that rearrange it."""

from libc.string cimport memmove

from oisvm_place._simd cimport simd_void

import numpy as np

cdef enum:
    LONG_RUN = 16  # Columns from which a call to memmove pays.


cdef class Lines:
    """Views of the cache's arrays. `fetch` must give a line to a slot, or to each of a list."""

    def __init__(self, values, line_of, used_at, clock, fetch):
        self.values, self.line_of, self.used_at = values, line_of, used_at
        self.clock, self.fetch = clock, fetch


def add_columns(float[:, ::1] values, const int[::1] line_of, const double[:, ::1] rows):
    """Append to each slot's line its column of `rows`, the kernel of some new samples."""
    cdef Py_ssize_t slot, i, slots = rows.shape[1]
    cdef float* end
    with nogil:
        for slot in range(slots):
            if line_of[slot] >= 0:
                end = &values[line_of[slot], slots]
                for i in range(rows.shape[0]):
                    end[i] = <float> rows[i, slot]


def move_lines(const float[:, ::1] old, const Py_ssize_t[::1] lines, float[:, ::1] new,
               Py_ssize_t length):
    """Make the ascending `lines` of `old` the first of `new`, which may lie in the same memory."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(lines.shape[0]):
            if &new[i, 0] < &old[lines[i], 0]:
                memmove(&new[i, 0], &old[lines[i], 0], length * sizeof(float))
        for i in range(lines.shape[0] - 1, -1, -1):
            if &new[i, 0] > &old[lines[i], 0]:
                memmove(&new[i, 0], &old[lines[i], 0], length * sizeof(float))


def keep_columns(float[:, ::1] values, const Py_ssize_t[::1] lines, const Py_ssize_t[::1] kept):
    """Move the ascending columns `kept` to the front of each of `lines`."""
    cdef Py_ssize_t i, run, k
    cdef float* row
    # Where each run of neighboring columns starts, and where the last one ends.
    cdef const Py_ssize_t[::1] edges = np.flatnonzero(np.diff(kept, prepend=-2, append=-2) != 1)
    with nogil:
        for i in range(lines.shape[0]):
            row = &values[lines[i], 0]
            for run in range(edges.shape[0] - 1):
                k = edges[run]
                if edges[run + 1] - k >= LONG_RUN:
                    memmove(row + k, row + kept[k], (edges[run + 1] - k) * sizeof(float))
                else:
                    for k in range(edges[run], edges[run + 1]):
                        row[k] = row[kept[k]]


cdef simd_void add_line(double* sums, const float* line, double weight, int count) noexcept nogil:
    cdef int k
    for k in range(count):
        sums[k] += weight * line[k]


def add_lines(const float[:, ::1] values, const int[::1] lines, const double[::1] weights,
              double[::1] sums):
    """Add to `sums` each of `lines` times its weight."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(lines.shape[0]):
            add_line(&sums[0], &values[lines[i], 0], weights[i], sums.shape[0])


def add_products(const float[:, ::1] rows, const double[:, ::1] weights, double[:, ::1] sums):
    """Add `weights.T @ rows` to `sums`. Most weights are 0."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(sums.shape[0]):
                if weights[i, j] != 0:
                    add_line(&sums[j, 0], &rows[i, 0], weights[i, j], sums.shape[1])
