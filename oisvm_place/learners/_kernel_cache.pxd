# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
cdef class Lines:
    cdef const float[:, ::1] values
    cdef const int[::1] line_of
    cdef long long[::1] used_at
    cdef long long[::1] clock
    cdef object fetch


cdef inline const float* row_of(Lines lines, int slot) except NULL nogil:
    """Return a slot's kernel row. The last four that were asked for stay valid."""
    if lines.line_of[slot] < 0:
        with gil:
            lines.fetch(slot)
    cdef int line = lines.line_of[slot]
    lines.clock[0] += 1
    lines.used_at[line] = lines.clock[0]
    return &lines.values[line, 0]
