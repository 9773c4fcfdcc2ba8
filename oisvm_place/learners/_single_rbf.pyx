# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Powers of two in float32. NumPy's vectorize only with AVX-512."""

from libc.stdint cimport int32_t

from oisvm_place._simd cimport wide_void

# Products with 2^LOWEST stay clear of slow subnormals. It is a variable because GCC does not
# vectorize a loop that clamps to a literal.
cdef float LOWEST = -60

cdef union Single:
    int32_t integer
    float real


cdef wide_void raise_two(float* values, Py_ssize_t count) noexcept nogil:
    """2^x is 2^k 2^r with a whole k and |r| ≤ ½, and 2^r is a series in r ln 2."""
    cdef float x, r, lowest = LOWEST, half = 0.5, one = 1
    cdef float c1 = 0.69314718, c2 = 0.24022648, c3 = 0.05550332
    cdef float c4 = 0.00961844, c5 = 0.00133989, c6 = 0.00015353
    cdef int32_t k
    cdef Single power
    cdef Py_ssize_t i
    for i in range(count):
        x = values[i] if values[i] > lowest else lowest
        k = <int32_t> (x - half)
        r = x - <float> k
        power.real = one + r * (c1 + r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * c6)))))
        power.integer += k * (1 << 23)
        values[i] = power.real


def exp2(float[:, ::1] values):
    """Replace each x, which is at most 0 but for rounding, by 2^x."""
    with nogil:
        raise_two(&values[0, 0], values.shape[0] * values.shape[1])
