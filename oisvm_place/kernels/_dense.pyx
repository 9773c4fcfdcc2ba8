# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Kernel values between dense rows: one matrix product, then one vectorized pass over it."""

from libc.math cimport copysign, fabs
from libc.stdint cimport int64_t
from scipy.linalg.cython_blas cimport dgemm, dgemv

from oisvm_place._simd cimport simd_void

cpdef enum:
    LINEAR, POLYNOMIAL, RBF, SIGMOID, CHI2

# Products of two values of exp(-FARTHEST) stay clear of slow subnormals. It is a variable because
# GCC does not vectorize a loop that clamps to a literal.
cdef double FARTHEST = 300

cdef union Bits:
    int64_t integer
    double real


cdef inline double decay(double x) noexcept nogil:
    """exp(-x) for x >= 0, as 2^-k e^r with |r| <= ln(2)/2. The C library's does not vectorize."""
    x = x if x < FARTHEST else FARTHEST
    cdef int k = <int>(x * 1.4426950408889634 + 0.5)
    cdef double r = k * 0.6931471805599453 - x
    cdef double s = r * r
    cdef double even = 1 / 2. + s * (1 / 24. + s * (1 / 720. + s * (
        1 / 40320. + s * (1 / 3628800. + s * (1 / 479001600.)))))
    cdef double odd = 1 + s * (1 / 6. + s * (1 / 120. + s * (
        1 / 5040. + s * (1 / 362880. + s * (1 / 39916800.)))))
    cdef Bits power
    power.integer = <int64_t>(1023 - k) << 52
    return (1 + r * odd + s * even) * power.real


cdef simd_void gaussian(
    double* dots, int n, const double* x, int d, const double* norms, double gamma
) noexcept nogil:
    cdef double norm = 0, distance
    cdef int j
    for j in range(d):
        norm += x[j] * x[j]
    for j in range(n):
        distance = norm + norms[j] - 2 * dots[j]
        dots[j] = decay(gamma * (distance if distance > 0 else 0))


cdef simd_void sigmoid(double* dots, int n, double gamma, double coef0) noexcept nogil:
    cdef double t, e
    cdef int j
    for j in range(n):
        t = gamma * dots[j] + coef0
        e = decay(2 * fabs(t))
        dots[j] = copysign((1 - e) / (1 + e), t)


cdef simd_void polynomial(
    double* dots, int n, double gamma, double coef0, int degree
) noexcept nogil:
    cdef double[64] base
    cdef int j, count
    while n > 0:
        count = min(n, 64)
        for j in range(count):
            base[j] = gamma * dots[j] + coef0
            dots[j] = 1
        for _ in range(degree):
            for j in range(count):
                dots[j] *= base[j]
        dots += count
        n -= count


cdef simd_void chi2(
    double* out, int n, const double* x, int d, const double* y, double gamma
) noexcept nogil:
    cdef double total, difference, both
    cdef int j, k
    for j in range(n):
        total = 0
        for k in range(d):
            difference = x[k] - y[k]
            both = x[k] + y[k]
            total += difference * difference / (both if both > 1e-300 else 1e-300)
        out[j] = total
        y += d
    for j in range(n):
        out[j] = decay(gamma * out[j])


cdef void products(double* x, int m, double* y, int n, int d, double* out) noexcept nogil:
    cdef double one = 1, zero = 0
    cdef int step = 1
    if m == 1:
        dgemv('T', &d, &n, &one, y, &d, x, &step, &zero, out, &step)
    else:
        dgemm('T', 'N', &n, &m, &d, &one, y, &d, x, &d, &zero, out, &n)


def fill(
    tuple formula,
    const double[:, ::1] queries,
    const double[:, ::1] stored,
    const double[::1] norms,
    double[:, ::1] out,
):
    """Set out[i, j] to the kernel between queries[i] and stored[j], whose squares sum to norms[j]."""
    cdef int kind, degree, i, count
    cdef double gamma, coef0
    kind, gamma, degree, coef0 = formula
    cdef int m = out.shape[0], n = out.shape[1], d = stored.shape[1]
    cdef int block = 256  # Rows of a product: few enough to be in the cache for the next pass.
    with nogil:
        for i in range(m):
            if kind == CHI2:
                chi2(&out[i, 0], n, &queries[i, 0], d, &stored[0, 0], gamma)
            elif i % block == 0:
                count = min(block, m - i)
                products(<double*>&queries[i, 0], count, <double*>&stored[0, 0], n, d, &out[i, 0])
            if kind == RBF:
                gaussian(&out[i, 0], n, &queries[i, 0], d, &norms[0], gamma)
            elif kind == SIGMOID:
                sigmoid(&out[i, 0], n, gamma, coef0)
            elif kind == POLYNOMIAL:
                polynomial(&out[i, 0], n, gamma, coef0, degree)
