# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""SIFT on a patch that is resampled to a fixed grid, so that every scale costs the same."""

from libc.math cimport M_PI, cosf, expf, fabsf, sinf, sqrtf
from libc.string cimport memset

import numpy as np

from oisvm_place._simd cimport simd_void

cdef enum:
    CELLS = 4
    BINS = 8
    LENGTH = CELLS * CELLS * BINS
    PER_CELL = 4  # Samples across a cell.
    SIDE = (CELLS + 1) * PER_CELL  # A sample counts up to half a cell outside the outer cells.
    PATCH = SIDE + 2  # Differences need one more on each side.
    DIRECTIONS = 36

cdef float CLIP = 0.2

ctypedef struct Gradients:
    float size[SIDE * SIDE]
    float turn[SIDE * SIDE]  # The direction in whole turns, from 0 to 1.

cdef float WINDOW[SIDE]  # Lowe's Gaussian over the descriptor: half its width.
cdef float DIRECTION_WINDOW[SIDE]
for _k in range(SIDE):
    WINDOW[_k] = expf(-0.5 * ((_k - 0.5 * (SIDE - 1)) / (0.5 * CELLS * PER_CELL)) ** 2)
    DIRECTION_WINDOW[_k] = expf(-0.5 * ((_k - 0.5 * (SIDE - 1)) / (0.75 * PER_CELL)) ** 2)


cdef void resample(
    const float[:, ::1] level, float x, float y, float spacing, float angle, float* patch
) noexcept nogil:
    """Interpolate a turned grid around (x, y), repeating the pixels at the border."""
    cdef Py_ssize_t height = level.shape[0], width = level.shape[1], row, column, left, top
    cdef float along = spacing * cosf(angle), across = spacing * sinf(angle)
    cdef float u, v, px, py, upper, lower, middle = 0.5 * (PATCH - 1), zero = 0
    cdef float right = width - 1, bottom = height - 1
    cdef const float* at
    for row in range(PATCH):
        v = row - middle
        for column in range(PATCH):
            u = column - middle
            px = min(max(x + u * along - v * across, zero), right)
            py = min(max(y + u * across + v * along, zero), bottom)
            left, top = min(<Py_ssize_t>px, width - 2), min(<Py_ssize_t>py, height - 2)
            at = &level[top, left]
            upper = at[0] + (px - left) * (at[1] - at[0])
            lower = at[width] + (px - left) * (at[width + 1] - at[width])
            patch[row * PATCH + column] = upper + (py - top) * (lower - upper)


cdef inline float turn_of(float dx, float dy) noexcept nogil:
    """atan2 in turns, to a quarter of a degree: atan t ≈ t (π/4 + 0.273 (1 - t)) on [0, 1]."""
    cdef float ax = fabsf(dx), ay = fabsf(dy)
    cdef float t = min(ax, ay) / max(max(ax, ay), <float>1e-20)
    cdef float turn = t * (<float>0.125 + <float>(0.273 / (2 * M_PI)) * (<float>1 - t))
    turn = <float>0.25 - turn if ay > ax else turn
    turn = <float>0.5 - turn if dx < 0 else turn
    return <float>1 - turn if dy < 0 else turn


cdef simd_void differentiate(
    const float* patch, const float* window, Gradients* out
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef const float* at
    cdef float dx, dy
    for row in range(SIDE):
        at = patch + (row + 1) * PATCH + 1
        for column in range(SIDE):
            dx = at[column + 1] - at[column - 1]
            dy = at[column + PATCH] - at[column - PATCH]
            out.size[row * SIDE + column] = sqrtf(dx * dx + dy * dy) * window[row] * window[column]
            out.turn[row * SIDE + column] = turn_of(dx, dy)


cdef inline void vote(float* votes, int bins, float turn, float size) noexcept nogil:
    """Share `size` between the two bins nearest to a direction."""
    cdef float position = turn * bins
    cdef unsigned int first = <int>position
    cdef float share = size * (position - first)
    votes[first % bins] += size - share
    votes[(first + 1) % bins] += share


cdef float dominant_angle(const Gradients* gradients) noexcept nogil:
    cdef float votes[DIRECTIONS]
    cdef float smooth[DIRECTIONS]
    cdef int k, offset, best = 0
    cdef float before, after, bend
    memset(votes, 0, sizeof(votes))
    for k in range(SIDE * SIDE):
        vote(votes, DIRECTIONS, gradients.turn[k], gradients.size[k])
    for k in range(DIRECTIONS):
        smooth[k] = 0
        for offset in range(-3, 4):
            smooth[k] += (4 - abs(offset)) * votes[(k + offset + DIRECTIONS) % DIRECTIONS]
        if smooth[k] > smooth[best]:
            best = k
    before, after = smooth[(best + DIRECTIONS - 1) % DIRECTIONS], smooth[(best + 1) % DIRECTIONS]
    bend = max(2 * smooth[best] - before - after, <float>1e-20)
    return (best + 0.5 * (after - before) / bend) * 2 * M_PI / DIRECTIONS


cdef inline void pool(const float* samples, int size, float* cells) noexcept nogil:
    """Sum SIDE runs of `size` values into CELLS runs, under a tent that is two cells wide."""
    cdef int cell, offset, k
    cdef float total
    for cell in range(CELLS):
        for k in range(size):
            total = 0
            for offset in range(2 * PER_CELL):
                total += (
                    <float>(PER_CELL - fabsf(offset + 0.5 - PER_CELL))
                    * samples[(cell * PER_CELL + offset) * size + k]
                )
            cells[cell * size + k] = total


cdef simd_void histogram(const Gradients* gradients, float* out) noexcept nogil:
    cdef float votes[SIDE * SIDE * BINS]
    cdef float bands[CELLS * SIDE * BINS]
    cdef int k
    memset(votes, 0, sizeof(votes))
    for k in range(SIDE * SIDE):
        vote(votes + k * BINS, BINS, gradients.turn[k], gradients.size[k])
    pool(votes, SIDE * BINS, bands)
    for k in range(CELLS):
        pool(bands + k * SIDE * BINS, BINS, out + k * CELLS * BINS)


cdef inline float length_of(const float* values) noexcept nogil:
    cdef float total = 1e-30
    cdef int k
    for k in range(LENGTH):
        total += values[k] * values[k]
    return sqrtf(total)


cdef simd_void quantize(float* values, bint root, unsigned char* out) noexcept nogil:
    """Clip, take roots if asked, and scale to a length of 512 as Lowe does."""
    cdef float ceiling = CLIP * length_of(values), gain
    cdef int k
    for k in range(LENGTH):
        values[k] = min(values[k], ceiling)
    if root:
        for k in range(LENGTH):
            values[k] = sqrtf(values[k])
    gain = 512 / length_of(values)
    for k in range(LENGTH):
        out[k] = min(<int>(values[k] * gain + <float>0.5), 255)


def describe(const float[:, ::1] level, const float[:, ::1] points, bint upright, bint root):
    """Return a descriptor for each row of x, y and cell width, in pixels of `level`."""
    descriptors = np.empty((points.shape[0], LENGTH), np.uint8)
    cdef unsigned char[:, ::1] out = descriptors
    cdef float patch[PATCH * PATCH]
    cdef float values[LENGTH]
    cdef Gradients gradients
    cdef Py_ssize_t k
    cdef float x, y, spacing
    with nogil:
        for k in range(points.shape[0]):
            x, y, spacing = points[k, 0], points[k, 1], points[k, 2] / PER_CELL
            resample(level, x, y, spacing, 0, patch)
            if not upright:
                differentiate(patch, DIRECTION_WINDOW, &gradients)
                resample(level, x, y, spacing, dominant_angle(&gradients), patch)
            differentiate(patch, WINDOW, &gradients)
            histogram(&gradients, values)
            quantize(values, root, &out[k, 0])
    return descriptors
