# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Short codes of descriptors: their strongest waves over SIFT's 4 × 4 × 8 bins, in 8 bits each.

The waves are orthonormal, so the product of two codes is near the descriptors' correlation.
"""

from libc.math cimport rintf, sqrtf
from libc.string cimport memcpy, memset

import numpy as np

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._matching import TILE_SIZE

cdef extern from *:
    # A cell's eight directions, on which arithmetic acts at once.
    ctypedef float Cell "float __attribute__((vector_size(32), may_alias))"

cdef enum:
    CELLS = 16
    DIRECTIONS = 8
    LENGTH = CELLS * DIRECTIONS
    WAVES = LENGTH - 1  # All but the mean.
    KEPT = 64  # Codes are at least this long, for a partner that needs more of them.

cdef int TILE = TILE_SIZE

# Each wave's thousandths of the variance of descriptors in photographs. A row is a pair of spatial
# frequencies and a column is a wave around the directions. Other data only needs longer codes.
STRENGTHS = (
    (-1, 67, 73, 80, 25, 7, 6, 16),
    (17, 41, 12, 39, 10, 5, 3, 3),
    (31, 58, 6, 10, 5, 3, 2, 1),
    (2, 21, 1, 5, 2, 1, 1, 0),
    (17, 11, 38, 34, 10, 3, 4, 3),
    (6, 15, 15, 7, 5, 2, 2, 1),
    (3, 12, 6, 5, 3, 2, 1, 1),
    (1, 5, 2, 1, 1, 1, 0, 0),
    (29, 5, 54, 10, 4, 2, 3, 1),
    (2, 5, 13, 5, 4, 1, 2, 1),
    (4, 7, 8, 2, 3, 1, 1, 0),
    (1, 4, 1, 1, 2, 0, 0, 0),
    (2, 1, 17, 4, 2, 1, 1, 0),
    (1, 2, 5, 1, 1, 0, 1, 0),
    (1, 1, 4, 1, 1, 0, 0, 0),
    (1, 1, 1, 0, 0, 0, 0, 0),
)


def unit_waves(angles):
    waves = np.cos(np.pi * angles)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


cdef int[LENGTH] STRONGEST = np.argsort(-np.array(STRENGTHS), axis=None, kind='stable')
cdef float[16] ACROSS = unit_waves(np.outer(np.arange(4), np.arange(4) + 0.5) / 4).ravel()
cdef float[64] AROUND = unit_waves(
    np.outer([0, 1, 1, 2, 2, 3, 3, 4], np.arange(8)) / 4 - np.c_[[0, 0, 1, 0, 1, 0, 1, 0]] / 2
).T.ravel()


cdef inline void transform_cells(const Cell* source, int step, Cell* out) noexcept nogil:
    """Take the waves along the axis on which cells lie `step` apart."""
    cdef int line, wave, k, first
    cdef Cell total
    for line in range(4):
        first = line * (4 // step)
        for wave in range(4):
            total = source[first] * ACROSS[4 * wave]
            for k in range(1, 4):
                total += source[first + k * step] * ACROSS[4 * wave + k]
            out[first + wave * step] = total


cdef simd_void encode_one(
    const unsigned char* row, int* total, float* gain, signed char* code, float* variances
) noexcept nogil:
    cdef Cell[CELLS] first, second
    cdef Cell[DIRECTIONS] around
    cdef Cell waves
    cdef float* values = <float*>first
    cdef float* coded = <float*>second
    cdef int k, cell, summed = 0, squares = 0
    cdef float scale
    memcpy(around, AROUND, sizeof(around))
    for k in range(LENGTH):
        summed += row[k]
        squares += row[k] * row[k]
        values[k] = row[k]
    squares = LENGTH * squares - summed * summed
    total[0], gain[0] = summed, 1 / sqrtf(squares) if squares else 0
    scale = 127 * sqrtf(LENGTH) * gain[0]
    transform_cells(first, 1, second)
    transform_cells(second, 4, first)
    for cell in range(CELLS):
        waves = around[0] * values[cell * DIRECTIONS]
        for k in range(1, DIRECTIONS):
            waves += around[k] * values[cell * DIRECTIONS + k]
        second[cell] = waves * scale
    for k in range(LENGTH):
        variances[k] += coded[k] * coded[k]
    for k in range(LENGTH):
        code[k] = <signed char><int>rintf(coded[k])


cdef int depth_of(const float* variances, float left_out) noexcept nogil:
    cdef float total = 0, taken = 0
    cdef int depth
    for depth in range(WAVES):
        total += variances[STRONGEST[depth]]
    for depth in range(WAVES):
        taken += variances[STRONGEST[depth]]
        if taken >= (1 - left_out) * total:
            break
    return depth + 1


def encode(descriptors, float left_out):
    """Return the arguments of a `PackedSet`, whose codes leave out that share of the variance.

    A correlation is (128 x·y − sum_x sum_y) gain_x gain_y. The last code fills its tile up.
    """
    cdef const unsigned char[:, ::1] values = descriptors
    cdef Py_ssize_t count = values.shape[0], size = TILE, i, k, tile
    sums, gains = np.empty(count, np.intc), np.empty(count, np.float32)
    cdef int[::1] sum_at = sums
    cdef float[::1] gain_at = gains
    cdef signed char[:, ::1] whole = np.empty((count, LENGTH), np.int8)
    cdef float variances[LENGTH]
    with nogil:
        memset(variances, 0, sizeof(variances))
        for i in range(count):
            encode_one(&values[i, 0], &sum_at[i], &gain_at[i], &whole[i, 0], variances)
    cdef int depth = depth_of(variances, left_out)
    codes = np.empty(((count + size - 1) // size, max(depth, <int>KEPT), size), np.int8)
    cdef signed char[:, :, ::1] code_at = codes
    cdef const signed char* wave
    cdef signed char* out
    cdef Py_ssize_t real
    for tile in range(code_at.shape[0]):
        real = min(size, count - tile * size)
        for k in range(code_at.shape[1]):
            wave, out = &whole[tile * size, STRONGEST[k]], &code_at[tile, k, 0]
            for i in range(real):
                out[i] = wave[i * LENGTH]
            memset(out + real, out[real - 1], size - real)
    return descriptors, sums, gains, codes, depth
