# cython: cdivision=True
from oisvm_place._simd cimport simd_void


cdef inline short* aligned(short* room, size_t lanes) noexcept nogil:
    """Return where a vector of `lanes` begins in `room`, which needs that many to spare."""
    return <short*>(<size_t>(room + lanes) & ~(2 * lanes - 1))


cdef inline simd_void add_similarity(
    const float* best, int count, float rho, double* total
) noexcept nogil:
    """Add the mean of exp(-rho (1 - best)), as the 64th power of a short series."""
    cdef float x, y, one = 1, rate = rho / 64, summed = 0
    cdef int i, k
    for i in range(count):
        x = (best[i] - one) * rate
        y = one
        for k in range(4, 0, -1):
            y = one + y * x * (one / k)
        for k in range(6):
            y *= y
        summed += y
    total[0] += <double>summed / count
