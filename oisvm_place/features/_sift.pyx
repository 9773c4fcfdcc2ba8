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
    SPAN = 128  # Pixels of a row under a patch, which are up to 3 for each sample.

cdef float CLIP = 0.2

ctypedef struct Level:
    const float* pixels
    Py_ssize_t height
    Py_ssize_t width

ctypedef struct Gradients:
    float size[SIDE * SIDE]
    float turn[SIDE * SIDE]  # The direction in whole turns, from 0 to 1.

cdef float WINDOW[SIDE]  # Lowe's Gaussian over the descriptor: half its width.
cdef float DIRECTION_WINDOW[SIDE]
for _k in range(SIDE):
    WINDOW[_k] = expf(-0.5 * ((_k - 0.5 * (SIDE - 1)) / (0.5 * CELLS * PER_CELL)) ** 2)
    DIRECTION_WINDOW[_k] = expf(-0.5 * ((_k - 0.5 * (SIDE - 1)) / (0.75 * PER_CELL)) ** 2)


cdef void resample(
    Level level, float x, float y, float spacing, float angle, float* patch
) noexcept nogil:
    """Interpolate a turned grid around (x, y), repeating the pixels at the border."""
    cdef Py_ssize_t height = level.height, width = level.width, row, column, left, top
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
            at = level.pixels + top * width + left
            upper = at[0] + (px - left) * (at[1] - at[0])
            lower = at[width] + (px - left) * (at[width + 1] - at[width])
            patch[row * PATCH + column] = upper + (py - top) * (lower - upper)


cdef simd_void resample_upright(
    Level level, float x, float y, float spacing, float* patch
) noexcept nogil:
    """As `resample` with no angle, where all rows share their columns."""
    cdef int lefts[PATCH]
    cdef float shares[PATCH]
    cdef float line[SPAN]
    cdef Py_ssize_t row, k, top, first, last
    cdef float at, middle = 0.5 * (PATCH - 1), zero = 0
    cdef const float* upper
    for k in range(PATCH):
        at = min(max(x + (k - middle) * spacing, zero), <float>(level.width - 1))
        lefts[k] = min(<int>at, <int>level.width - 2)
        shares[k] = at - lefts[k]
    first, last = lefts[0], lefts[PATCH - 1] + 1
    for row in range(PATCH):
        at = min(max(y + (row - middle) * spacing, zero), <float>(level.height - 1))
        top = min(<Py_ssize_t>at, level.height - 2)
        upper, at = level.pixels + top * level.width + first, at - top
        for k in range(last - first + 1):
            line[k] = upper[k] + at * (upper[k + level.width] - upper[k])
        for k in range(PATCH):
            upper = line + lefts[k] - first
            patch[row * PATCH + k] = upper[0] + shares[k] * (upper[1] - upper[0])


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


def describe(
    const float[::1] pixels, const Py_ssize_t[:, ::1] layers, const float[:, :] points,
    float cell_sigmas, bint upright, bint root, unsigned char[:, ::1] out,
):
    """Begin each row of `out` with the descriptor of a point of `strongest_points`."""
    cdef float patch[PATCH * PATCH]
    cdef float values[LENGTH]
    cdef Gradients gradients
    cdef const Py_ssize_t* layer
    cdef Level level
    cdef Py_ssize_t k
    cdef float x, y, spacing
    with nogil:
        for k in range(points.shape[0]):
            layer = &layers[<Py_ssize_t>points[k, 4], 0]
            level.pixels, level.height, level.width = &pixels[layer[0]], layer[1], layer[2]
            x, y = points[k, 0] / layer[3], points[k, 1] / layer[3]
            spacing = points[k, 2] / layer[3] * cell_sigmas / PER_CELL
            if spacing * PATCH < SPAN - 2:
                resample_upright(level, x, y, spacing, patch)
            else:
                resample(level, x, y, spacing, 0, patch)
            if not upright:
                differentiate(patch, DIRECTION_WINDOW, &gradients)
                resample(level, x, y, spacing, dominant_angle(&gradients), patch)
            differentiate(patch, WINDOW, &gradients)
            histogram(&gradients, values)
            quantize(values, root, &out[k, 0])
