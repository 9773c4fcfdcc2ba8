# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""A frame's thumbnail, and how many of its cells differ from another's."""

from libc.math cimport fabsf
from libc.stdint cimport uint8_t, uint16_t, uint32_t

import numpy as np

from oisvm_place._simd cimport simd_void

cdef enum:
    LINES = 8  # Of a cell's rows of pixels, at most so many are read.
    BRIGHT = 200  # From this gray level on, a cell may have clipped pixels.


cdef simd_void add_line(const uint8_t* line, Py_ssize_t n, uint16_t* sums) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        sums[x] += line[x]


cdef simd_void average_runs(
    uint16_t* sums, Py_ssize_t size, Py_ssize_t lines, Py_ssize_t cells, float* out
) noexcept nogil:
    """Average runs of `size` sums, and clear them."""
    cdef Py_ssize_t cell, x
    cdef uint32_t total
    for cell in range(cells):
        total = 0
        for x in range(cell * size, (cell + 1) * size):
            total += sums[x]
        out[cell] = total / <float>(size * lines)
    for x in range(cells * size):
        sums[x] = 0


def cell_means(const uint8_t[:, :] image, Py_ssize_t rows, Py_ssize_t columns):
    """Return the means of `rows` by `columns` cells. A contiguous row has all channels."""
    cdef Py_ssize_t height = image.shape[0] // rows, size = image.shape[1] // columns
    cdef Py_ssize_t lines = min(height, <Py_ssize_t>LINES), row, line, y
    means = np.empty((rows, columns), np.float32)
    cdef float[:, ::1] out = means
    cdef uint16_t[::1] sums = np.zeros(size * columns, np.uint16)
    with nogil:
        for row in range(rows):
            for line in range(lines):
                y = row * image.shape[0] // rows + line * height // lines
                add_line(&image[y, 0], size * columns, &sums[0])
            average_runs(&sums[0], size, lines, columns, &out[row, 0])
    return means


def mean_step(const float[:, ::1] cells):
    """Return the mean difference between cells that lie side by side."""
    cdef Py_ssize_t row, x
    cdef float total = 0
    for row in range(cells.shape[0]):
        for x in range(1, cells.shape[1]):
            total += fabsf(cells[row, x] - cells[row, x - 1])
    return total / (cells.shape[0] * (cells.shape[1] - 1))


def changed_cells(
    const float[:, ::1] old, const float[:, ::1] new, float tolerance, float flicker, float shake
):
    """Count the cells that differ by more than `tolerance`, `flicker` and `shake` explain.

    Each row's light may change by the share `flicker`, and the view move by `shake` cells.
    """
    cdef Py_ssize_t row, x, count = 0, last_row = old.shape[0] - 1, last = old.shape[1] - 1
    cdef float before, after, gain, step, error
    for row in range(old.shape[0]):
        before = after = 1
        for x in range(old.shape[1]):
            if max(old[row, x], new[row, x]) < BRIGHT:
                before += old[row, x]
                after += new[row, x]
        gain = min(max(after / before, 1 / (1 + flicker)), 1 + flicker)
        for x in range(old.shape[1]):
            before, after = old[row, x], new[row, x]
            step = max(
                fabsf(old[row, max(x - 1, 0)] - before),
                fabsf(old[row, min(x + 1, last)] - before),
                fabsf(old[max(row - 1, 0), x] - before),
                fabsf(old[min(row + 1, last_row), x] - before),
            )
            # Clipped pixels follow the light less or not at all, so any gain from 1 on will do.
            error = fabsf(after - before * (1 + gain) / 2) - fabsf(before * (gain - 1) / 2)
            count += error > tolerance + shake * step
    return count
