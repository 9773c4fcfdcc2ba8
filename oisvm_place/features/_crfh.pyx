# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The loops of CRFH: gray values, local contrast, Gaussian blurs, and each pixel's bin."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._histogram cimport Counter

import numpy as np

cdef enum:
    STRIP = 32  # Pixels whose sums stay in registers while the taps go by.
    SPAN = 512  # Pixels whose bins are built together.
    BAND = 32  # Rows that go through all the steps together, while they are in the cache.

STRIP_WIDTH = STRIP


def gray(const uint8_t[:, :, ::1] image, float[:, :] out):
    """Write the mean of one or three channels. The rows of `out` are contiguous."""
    cdef Py_ssize_t y
    with nogil:
        for y in range(image.shape[0]):
            gray_row(&image[y, 0, 0], image.shape[1], image.shape[2], &out[y, 0])


cdef simd_void gray_row(
    const uint8_t* pixels, Py_ssize_t n, Py_ssize_t channels, float* out
) noexcept nogil:
    cdef Py_ssize_t x
    if channels == 1:
        for x in range(n):
            out[x] = pixels[x]
    else:
        for x in range(n):
            out[x] = (pixels[3 * x] + pixels[3 * x + 1] + pixels[3 * x + 2]) / <float>3


def block_means(const float[:, :] image, bint squared, float[:, ::1] out):
    """Add to `out` the mean, or the mean square, of each block of 4×4 pixels."""
    cdef Py_ssize_t y
    with nogil:
        for y in range(4 * out.shape[0]):
            add_blocks(&image[y, 0], squared, out.shape[1], &out[y // 4, 0])


cdef simd_void add_blocks(const float* row, bint squared, Py_ssize_t n, float* out) noexcept nogil:
    cdef Py_ssize_t x
    cdef float a, b, c, d
    for x in range(n):
        a, b, c, d = row[4 * x], row[4 * x + 1], row[4 * x + 2], row[4 * x + 3]
        out[x] += (a * a + b * b + c * c + d * d if squared else a + b + c + d) / <float>16


def apply_field(float[:, :] image, const float[:, ::1] field, bint multiply):
    """Subtract `field` from `image`, or multiply by it. It has fewer rows, and is interpolated."""
    cdef Py_ssize_t y, above, last = field.shape[0] - 1
    cdef float at, step = <float>field.shape[0] / image.shape[0]
    with nogil:
        for y in range(image.shape[0]):
            at = min(max((y + 0.5) * step - 0.5, 0), last)
            above = min(<Py_ssize_t>at, last - 1)
            apply_row(&image[y, 0], image.shape[1], &field[above, 0], at - above, multiply)


cdef simd_void apply_row(
    float* row, Py_ssize_t n, const float* field, float toward_next, bint multiply
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float value
    for x in range(n):
        value = field[x] + toward_next * (field[n + x] - field[x])
        row[x] = row[x] * value if multiply else row[x] - value


cdef float[:, ::1] aligned_zeros(Py_ssize_t rows, Py_ssize_t least_columns):
    """Return a matrix whose rows are whole strips, each at the start of a cache line."""
    cdef Py_ssize_t columns = (least_columns + STRIP - 1) & -STRIP
    memory = np.zeros(rows * columns + 16, np.float32)
    cdef float[::1] view = memory
    cdef Py_ssize_t start = -<size_t>&view[0] % 64 // 4
    return memory[start : start + rows * columns].reshape(rows, columns)


def histogram(
    const float[:, ::1] source,
    Py_ssize_t margin,
    Py_ssize_t rows,
    Py_ssize_t columns,
    const float[:, ::1] gaussians,
    const Py_ssize_t[::1] radii,
    const Py_ssize_t[:, :, ::1] pixels,
    const float[:, ::1] factors,
    const uint32_t[::1] places,
    int bins,
):
    """Count Σ binⱼ · placeⱼ, where binⱼ = ⌊gain · (a + b − w · (c + d)) + zero⌋.

    The pixels counted are `rows` by `columns`, from `source[margin + 1, margin + 1]`. `source` has
    room for the largest radius all around, and for a strip more on the right.
    `pixels[j]` has the scale, y and x of a, b, c and d, and `factors[j]` has gain, w and zero.
    """
    cdef Py_ssize_t scales = radii.shape[0], scale, band, height, y, span, n
    cdef float[:, ::1] between = aligned_zeros(BAND + 2, source.shape[1])
    cdef float[:, ::1] blurred = aligned_zeros(scales * (BAND + 2) + 1, columns + 2)
    cdef Py_ssize_t pitch = blurred.shape[1]
    cdef Py_ssize_t[:, ::1] taps = np.dot(pixels, np.array([(BAND + 2) * pitch, pitch, 1], np.intp))
    cdef uint32_t numbers[SPAN]
    cdef Counter counter = Counter()
    with nogil:
        for band in range((rows + BAND - 1) // BAND):
            height = min(<Py_ssize_t>BAND, rows - band * BAND)
            for scale in range(scales):
                blur(
                    &source[margin + band * BAND, 0], source.shape[1], margin, height + 2,
                    &gaussians[scale, 0], radii[scale],
                    &between[0, 0], &blurred[scale * (BAND + 2), 0], pitch,
                )
            for y in range(height):
                for span in range((columns + SPAN - 1) // SPAN):
                    n = min(<Py_ssize_t>SPAN, columns - span * SPAN)
                    number_bins(
                        &blurred[y + 1, span * SPAN + 1], &taps[0, 0], &factors[0, 0],
                        &places[0], taps.shape[0], bins, numbers, n,
                    )
                    counter.add(numbers, n)
    return counter.histogram()


cdef void blur(
    const float* source,
    Py_ssize_t wide,
    Py_ssize_t margin,
    Py_ssize_t rows,
    const float* weights,
    Py_ssize_t radius,
    float* between,
    float* out,
    Py_ssize_t narrow,
) noexcept nogil:
    """Filter down and then across. Rows of `out` are `narrow`, and start `margin` pixels in."""
    cdef Py_ssize_t strip, y, x
    # Going down one strip keeps the rows under the filter in the first-level cache.
    for strip in range((margin - radius) // STRIP, (margin + narrow + radius - 1) // STRIP + 1):
        x = strip * STRIP
        filter_strips(source + x, wide, weights, radius, between + x, rows, wide)
    for y in range(rows):
        filter_strips(
            between + y * wide + margin, 1, weights, radius,
            out + y * narrow, narrow // STRIP, STRIP,
        )


cdef simd_void filter_strips(
    const float* source,
    Py_ssize_t tap_step,
    const float* weights,
    Py_ssize_t radius,
    float* out,
    Py_ssize_t strips,
    Py_ssize_t strip_step,
) noexcept nogil:
    cdef float sums[STRIP]
    cdef Py_ssize_t _, tap, x
    cdef const float* before
    cdef const float* after
    cdef float weight
    for _ in range(strips):
        for x in range(STRIP):
            sums[x] = 0
        before = after = source
        for tap in range(1, radius + 1):
            before -= tap_step
            after += tap_step
            weight = weights[tap]
            for x in range(STRIP):
                sums[x] += weight * (before[x] + after[x])
        weight = weights[0]
        for x in range(STRIP):
            out[x] = sums[x] + weight * source[x]
        source += strip_step
        out += strip_step


cdef simd_void number_bins(
    const float* origin,
    const Py_ssize_t* taps,
    const float* factors,
    const uint32_t* places,
    Py_ssize_t dimensions,
    int32_t bins,
    uint32_t* out,
    Py_ssize_t n,
) noexcept nogil:
    """Write `n` numbers, and more up to a whole vector."""
    cdef Py_ssize_t x, j, whole = (n + 15) & -16
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef const float* d
    cdef float gain, w, zero
    cdef uint32_t place
    cdef int32_t digit, first = 0, last = bins - 1
    for x in range(whole):
        out[x] = 0
    for j in range(dimensions):
        a, b = origin + taps[4 * j], origin + taps[4 * j + 1]
        c, d = origin + taps[4 * j + 2], origin + taps[4 * j + 3]
        gain, w, zero, place = factors[3 * j], factors[3 * j + 1], factors[3 * j + 2], places[j]
        for x in range(whole):
            digit = <int32_t>(gain * (a[x] + b[x] - w * (c[x] + d[x])) + zero)
            out[x] += place * <uint32_t>min(max(digit, first), last)
