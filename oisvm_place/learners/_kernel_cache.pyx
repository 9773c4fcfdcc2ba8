# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The kernel cache as the solvers' loops read it, and the moves that rearrange it."""

from libc.string cimport memmove


cdef class Lines:
    """Views of the cache's arrays. `fetch(slot)` must give that slot a line."""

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
    cdef Py_ssize_t i, k
    cdef float* row
    with nogil:
        for i in range(lines.shape[0]):
            row = &values[lines[i], 0]
            for k in range(kept.shape[0]):
                row[k] = row[kept[k]]
