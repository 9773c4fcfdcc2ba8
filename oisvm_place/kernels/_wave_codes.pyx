# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Short codes of descriptors: their strongest waves over SIFT's 4 × 4 × 8 bins, in 8 bits each.

The waves are orthonormal, so the product of two codes is near the descriptors' correlation.
"""

from libc.math cimport rintf, sqrtf

import numpy as np

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._matching import TILE_SIZE

cdef extern from *:
    ctypedef float* Output "float* __restrict__"

cdef enum:
    LENGTH = 128
    WAVES = LENGTH - 1  # All but the mean.
    KEPT = 64  # Codes are at least this long, for a partner that needs more of them.
    LANES = 16  # Descriptors that are transformed at once.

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
    return (waves / np.linalg.norm(waves, axis=1, keepdims=True)).ravel()


cdef int[LENGTH] STRONGEST = np.argsort(-np.array(STRENGTHS), axis=None, kind='stable')
cdef float[16] ACROSS = unit_waves(np.outer(np.arange(4), np.arange(4) + 0.5) / 4)
cdef float[64] AROUND = unit_waves(
    np.outer([0, 1, 1, 2, 2, 3, 3, 4], np.arange(8)) / 4 - np.c_[[0, 0, 1, 0, 1, 0, 1, 0]] / 2
)


cdef inline void transform(
    const float* waves, int size, int step, const float* source, Output out
) noexcept nogil:
    """Take the `size` `waves` along one axis, whose bins lie `step` rows of LANES apart."""
    cdef Py_ssize_t outer, at, wave, k, stride = step * LANES
    cdef float total
    for outer in range(LENGTH // (size * step)):
        for at in range(stride):
            for wave in range(size):
                total = 0
                for k in range(size):
                    total += waves[wave * size + k] * source[k * stride + at]
                out[wave * stride + at] = total
        source += size * stride
        out += size * stride


cdef simd_void encode_lanes(
    const unsigned char** rows, int count, int* sums, float* gains, signed char* codes,
    float* variances,
) noexcept nogil:
    """Encode LANES descriptors into columns of a tile. The first `count` of them are real."""
    cdef float first[LENGTH * LANES]
    cdef float second[LENGTH * LANES]
    cdef float scales[LANES]
    cdef unsigned char turned[LENGTH * LANES]
    cdef const unsigned char* row
    cdef const float* wave
    cdef Py_ssize_t lane, k, tile = TILE
    cdef int total, squares
    cdef float gain, scaled
    for lane in range(LANES):
        row, total, squares = rows[lane], 0, 0
        for k in range(LENGTH):
            total += row[k]
            squares += row[k] * row[k]
        for k in range(LENGTH):
            turned[k * LANES + lane] = row[k]
        squares = LENGTH * squares - total * total
        gain = 1 / sqrtf(squares) if squares else 0
        scales[lane] = 127 * sqrtf(LENGTH) * gain
        if lane < count:
            sums[lane], gains[lane] = total, gain
    for k in range(LENGTH * LANES):
        first[k] = turned[k]
    transform(AROUND, 8, 1, first, second)
    transform(ACROSS, 4, 8, second, first)
    transform(ACROSS, 4, 32, first, second)
    for k in range(WAVES):
        wave = second + STRONGEST[k] * LANES
        for lane in range(LANES):
            scaled = wave[lane] * scales[lane]
            first[k * LANES + lane] = scaled
            variances[k * LANES + lane] += scaled * scaled * (<int>lane < count)
    for k in range(WAVES * LANES):
        turned[k] = <unsigned char><int>rintf(first[k])
    for k in range(WAVES):
        for lane in range(LANES):
            codes[k * tile + lane] = turned[k * LANES + lane]


cdef int depth_of(const float* variances, float left_out) noexcept nogil:
    cdef float rising[WAVES]
    cdef float total = 0
    cdef int k, lane, depth = 1
    for k in range(WAVES):
        for lane in range(LANES):
            total += variances[k * LANES + lane]
        rising[k] = total
    while rising[depth - 1] < (1 - left_out) * total and depth < WAVES:
        depth += 1
    return depth


def encode(descriptors, float left_out):
    """Return the arguments of a `PackedSet`, whose codes leave out that share of the variance.

    A correlation is (128 x·y − sum_x sum_y) gain_x gain_y. The last code fills its tile up.
    """
    cdef const unsigned char[:, ::1] values = descriptors
    cdef int count = values.shape[0], tiles = (count + TILE - 1) // TILE, block, at, lane, depth
    sums, gains = np.empty(count, np.intc), np.empty(count, np.float32)
    codes = np.empty((tiles, WAVES, TILE), np.int8)
    cdef int[::1] sum_at = sums
    cdef float[::1] gain_at = gains
    cdef signed char[:, :, ::1] code_at = codes
    cdef float variances[WAVES * LANES]
    cdef const unsigned char* rows[LANES]
    with nogil:
        for at in range(WAVES * LANES):
            variances[at] = 0
        for block in range(tiles * TILE // LANES):
            at = block * LANES
            for lane in range(LANES):
                rows[lane] = &values[min(at + lane, count - 1), 0]
            encode_lanes(
                rows, count - at, &sum_at[at], &gain_at[at], &code_at[at // TILE, 0, at % TILE],
                variances,
            )
        depth = depth_of(variances, left_out)
    return descriptors, sums, gains, codes[:, : max(depth, KEPT)].copy(), depth
