# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Every product between two frames' patches, exactly, in 16 bits: the vectors are 127 long."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.limits cimport SHRT_MIN

import numpy as np

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._similarity cimport add_similarity, aligned

cdef extern from *:
    ctypedef short* Output "short* __restrict__"

cdef enum:
    LENGTH = 64
    LANES = 16  # 16-bit numbers in a vector register.
    TILE = 9 * LANES  # The most patches in a frame.

ctypedef struct Grid:
    const signed char* values  # count × LENGTH
    int count


cdef Grid grid_of(const signed char[:, :, ::1] patches):
    return Grid(&patches[0, 0, 0], patches.shape[0] * patches.shape[1])


cdef void transpose(Grid grid, short* tile) noexcept nogil:
    """Write one patch in each column, and fill the tile up with the last."""
    cdef int i, d
    for i in range(TILE):
        for d in range(LENGTH):
            tile[d * TILE + i] = grid.values[min(i, grid.count - 1) * LENGTH + d]


cdef simd_void score_tile(const short* tile, const short* patch, Output scores) noexcept nogil:
    """The products of one patch with a tile of them. Nine sums stay in registers throughout."""
    cdef Py_ssize_t lane, d
    cdef unsigned short s0, s1, s2, s3, s4, s5, s6, s7, s8, factor
    cdef const short* at
    for lane in range(LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = 0
        for d in range(LENGTH):
            factor, at = patch[d], tile + d * TILE + lane
            s0 += factor * at[0]
            s1 += factor * at[LANES]
            s2 += factor * at[2 * LANES]
            s3 += factor * at[3 * LANES]
            s4 += factor * at[4 * LANES]
            s5 += factor * at[5 * LANES]
            s6 += factor * at[6 * LANES]
            s7 += factor * at[7 * LANES]
            s8 += factor * at[8 * LANES]
        scores[lane] = s0
        scores[lane + LANES] = s1
        scores[lane + 2 * LANES] = s2
        scores[lane + 3 * LANES] = s3
        scores[lane + 4 * LANES] = s4
        scores[lane + 5 * LANES] = s5
        scores[lane + 6 * LANES] = s6
        scores[lane + 7 * LANES] = s7
        scores[lane + 8 * LANES] = s8


cdef simd_void best_products(
    const short* tile, Grid other, float* for_tile, float* for_other
) noexcept nogil:
    """Write each patch's largest cosine with a patch of the other frame."""
    cdef short patches[TILE * LENGTH]
    cdef short scores[TILE]
    cdef short tops[TILE]
    cdef short top
    cdef float one = 1, scale = one / (127 * 127)
    cdef Py_ssize_t i, j
    for i in range(other.count * LENGTH):
        patches[i] = other.values[i]
    for i in range(TILE):
        tops[i] = SHRT_MIN
    for j in range(other.count):
        score_tile(tile, patches + j * LENGTH, scores)
        top = SHRT_MIN
        for i in range(TILE):
            tops[i] = max(tops[i], scores[i])
            top = max(top, scores[i])
        for_other[j] = min(one, top * scale)
    for i in range(TILE):
        for_tile[i] = min(one, tops[i] * scale)


def match(list queries, list stored, float rho):
    """Return the kernel between each of `queries` and each of `stored`, all checked grids."""
    cdef list alive = queries + stored
    cdef Py_ssize_t rows = len(queries), columns = len(stored), row, column, k
    matrix = np.empty((rows, columns))
    cdef double[:, ::1] out = matrix
    cdef short room[LENGTH * TILE + LANES]
    cdef short* tile = aligned(room, LANES)
    cdef float for_query[TILE]
    cdef float for_stored[TILE]
    cdef double total
    cdef Grid* grids = <Grid*>PyMem_Malloc((rows + columns) * sizeof(Grid))
    if not grids:
        raise MemoryError
    try:
        for k in range(rows + columns):
            grids[k] = grid_of(alive[k])
        with nogil:
            for row in range(rows):
                transpose(grids[row], tile)
                for column in range(columns):
                    best_products(tile, grids[rows + column], for_query, for_stored)
                    total = 0
                    add_similarity(for_query, grids[row].count, rho, &total)
                    add_similarity(for_stored, grids[rows + column].count, rho, &total)
                    out[row, column] = total / 2
    finally:
        PyMem_Free(grids)
    return matrix


cdef simd_void mutual_matches(const short* tile, int count, Grid other, short* found) noexcept nogil:
    cdef short patch[LENGTH]
    cdef short scores[TILE]
    cdef short tops[TILE]
    cdef short for_tile[TILE]
    cdef short for_other[TILE]
    cdef short i, j, top, first
    for i in range(TILE):
        tops[i], for_tile[i] = SHRT_MIN, 0
    for j in range(other.count):
        for i in range(LENGTH):
            patch[i] = other.values[j * LENGTH + i]
        score_tile(tile, patch, scores)
        top, first = SHRT_MIN, TILE
        for i in range(TILE):
            for_tile[i] = j if scores[i] > tops[i] else for_tile[i]
            tops[i] = max(tops[i], scores[i])
            top = max(top, scores[i])
        for i in range(TILE):
            first = min(first, <short>(i if scores[i] == top else TILE))
        for_other[j] = first
    for i in range(count):
        found[i] = for_tile[i] if for_other[for_tile[i]] == i else -1


def partners(query, list stored):
    """Return for each of `stored` and each of the query's patches its mutual match, or -1."""
    cdef Grid grid = grid_of(query)
    cdef short room[LENGTH * TILE + LANES]
    cdef short* tile = aligned(room, LANES)
    cdef Py_ssize_t row
    found = np.empty((len(stored), grid.count), np.int16)
    cdef short[:, ::1] out = found
    transpose(grid, tile)
    for row in range(len(stored)):
        mutual_matches(tile, grid.count, grid_of(stored[row]), &out[row, 0])
    return found
