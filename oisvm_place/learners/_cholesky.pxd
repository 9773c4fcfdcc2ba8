cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*, int for_writing, int locality) noexcept nogil

cdef enum:
    MAX_VECTORS = 192  # In one update.

cdef new_matrix(int height, int width)
cdef bint update(
    double[:, ::1] factor, int size, int columns, double[:, ::1] vectors, int added, int count
) noexcept nogil
