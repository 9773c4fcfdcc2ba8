# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The kernel cache as the solvers' loops read it."""


cdef class Lines:
    """Views of the cache's arrays. `fetch(slot)` must give that slot a line."""

    def __init__(self, values, line_of, used_at, clock, fetch):
        self.values, self.line_of, self.used_at = values, line_of, used_at
        self.clock, self.fetch = clock, fetch


def keep_columns(float[:, ::1] values, const Py_ssize_t[::1] lines, const Py_ssize_t[::1] kept):
    """Move the ascending columns `kept` to the front of each of `lines`."""
    cdef Py_ssize_t i, k
    cdef float* row
    with nogil:
        for i in range(lines.shape[0]):
            row = &values[lines[i], 0]
            for k in range(kept.shape[0]):
                row[k] = row[kept[k]]
