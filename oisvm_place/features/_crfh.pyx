# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The loops of CRFH: gray values, local contrast, Gaussian blurs, and each pixel's bin."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._histogram cimport Counter

import numpy as np

cdef enum:
    STRIP = 32  # Pixels whose sums stay in registers while the taps go by.
    SPAN = 512  # Pixels whose bins are built together.
    BAND = 62  # Rows that go through all the steps together, while they are in the cache.
    # Going down, so many rows, columns and taps are done together, and share what is read.
    BLOCK_ROWS = 4
    BLOCK_COLUMNS = 16
    BLOCK_TAPS = 3

STRIP_WIDTH = STRIP
SPARE_TAPS = BLOCK_TAPS - 1
SPARE_ROWS = BLOCK_ROWS - 1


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
    Py_ssize_t top,
    Py_ssize_t left,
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

    The pixels counted are `rows` by `columns`, from `source[top + 1, left + 1]`, in the middle of
    the image's width. `source` has zeros up to a whole strip on the right. Above and below, it
    has room for the largest radius and SPARE_TAPS, and below for SPARE_ROWS too.
    The rows of `gaussians` end with SPARE_TAPS zeros.
    `pixels[j]` has the scale, y and x of a, b, c and d, and `factors[j]` has gain, w and zero.
    """
    cdef Py_ssize_t scales = radii.shape[0], scale, band, height, y, span, n
    cdef Py_ssize_t pad = (gaussians.shape[1] + STRIP - 1) & -STRIP
    cdef float[:, ::1] between = aligned_zeros(BAND + 2, source.shape[1] + STRIP + 2 * pad)
    cdef float[:, ::1] blurred = aligned_zeros(scales * (BAND + 2) + 1, columns + 2)
    cdef Py_ssize_t pitch = blurred.shape[1]
    cdef Py_ssize_t[:, ::1] taps = np.dot(pixels, np.array([(BAND + 2) * pitch, pitch, 1], np.intp))
    cdef uint32_t numbers[SPAN]
    cdef Counter counter = Counter()
    with nogil:
        for band in range((rows + BAND - 1) // BAND):
            height = min(<Py_ssize_t>BAND, rows - band * BAND)
            for scale in range(scales):
                filter_down(
                    &source[top + band * BAND, 0], source.shape[1], height + 2,
                    columns + 2 * (left + 1), &gaussians[scale, 0], radii[scale],
                    &between[0, pad], between.shape[1],
                )
                for y in range(height + 2):
                    filter_across(
                        &between[y, pad + left], 1, &gaussians[scale, 0], radii[scale],
                        &blurred[scale * (BAND + 2) + y, 0], pitch // STRIP,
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


cdef simd_void filter_down(
    const float* source,
    Py_ssize_t pitch,
    Py_ssize_t rows,
    Py_ssize_t columns,
    const float* weights,
    Py_ssize_t radius,
    float* out,
    Py_ssize_t out_pitch,
) noexcept nogil:
    """Write whole blocks. Going down one column of them keeps its rows in the first-level cache."""
    cdef float sums[BLOCK_ROWS][BLOCK_COLUMNS]
    cdef Py_ssize_t across, down, left, top, group, x, y
    cdef const float* before
    cdef const float* after
    cdef float u, v, w
    for across in range((columns + BLOCK_COLUMNS - 1) // BLOCK_COLUMNS):
        for down in range((rows + BLOCK_ROWS - 1) // BLOCK_ROWS):
            left, top = across * BLOCK_COLUMNS, down * BLOCK_ROWS
            before = after = source + top * pitch + left
            for y in range(BLOCK_ROWS):
                for x in range(BLOCK_COLUMNS):
                    sums[y][x] = weights[0] * before[y * pitch + x]
            for group in range((radius + BLOCK_TAPS - 1) // BLOCK_TAPS):
                u, v, w = weights[3 * group + 1], weights[3 * group + 2], weights[3 * group + 3]
                for x in range(BLOCK_COLUMNS):
                    for y in range(BLOCK_ROWS):
                        sums[y][x] += u * (before[(y - 1) * pitch + x] + after[(y + 1) * pitch + x])
                        sums[y][x] += v * (before[(y - 2) * pitch + x] + after[(y + 2) * pitch + x])
                        sums[y][x] += w * (before[(y - 3) * pitch + x] + after[(y + 3) * pitch + x])
                before -= BLOCK_TAPS * pitch
                after += BLOCK_TAPS * pitch
            for y in range(BLOCK_ROWS):
                for x in range(BLOCK_COLUMNS):
                    out[(top + y) * out_pitch + left + x] = sums[y][x]


cdef simd_void filter_across(
    const float* source,
    Py_ssize_t step,
    const float* weights,
    Py_ssize_t radius,
    float* out,
    Py_ssize_t strips,
) noexcept nogil:
    """`step` is 1. Knowing that, the compiler would vectorize the taps and not the strip."""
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
            before -= step
            after += step
            weight = weights[tap]
            for x in range(STRIP):
                sums[x] += weight * (before[x] + after[x])
        weight = weights[0]
        for x in range(STRIP):
            out[x] = sums[x] + weight * source[x]
        source += STRIP
        out += STRIP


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
