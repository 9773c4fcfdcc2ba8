# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Best matches in two steps: short 8-bit codes choose each, and the full descriptors score it."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.limits cimport SHRT_MIN

import numpy as np

from oisvm_place._simd cimport simd_void
from oisvm_place.kernels._similarity cimport add_similarity, aligned

cdef extern from *:
    ctypedef short* Output "short* __restrict__"

cdef enum:
    LENGTH = 128
    LANES = 16  # 16-bit numbers in a vector register.
    TILE = 7 * LANES  # Descriptors that are compared with one other at once.
    INDEX = 127  # The low bits of a score say whose it is, so that a maximum finds its owner.
    FEW = 12  # Up to this many descriptors, scoring every pair is as fast as choosing.
    CACHED = 16  # Stored sets that meet all queries while they are in cache.

TILE_SIZE = TILE

ctypedef struct Set:
    const unsigned char* values  # count × stride, which starts with the LENGTH of a descriptor
    Py_ssize_t stride
    const int* sums
    const float* gains
    const signed char* codes  # tiles × kept × TILE
    int count
    int kept
    int depth


cdef class PackedSet:
    """Holds the arrays that `_wave_codes.encode` made, which must never change."""

    cdef Set set
    cdef tuple arrays

    def __init__(self, values, sums, gains, codes, depth):
        cdef const unsigned char[:, ::1] value_view = values
        cdef const int[::1] sum_view = sums
        cdef const float[::1] gain_view = gains
        cdef const signed char[:, :, ::1] code_view = codes
        self.arrays = (values, sums, gains, codes)
        self.set = Set(
            &value_view[0, 0], value_view.shape[1], &sum_view[0], &gain_view[0], &code_view[0, 0, 0],
            value_view.shape[0], code_view.shape[1], depth,
        )

    def __reduce__(self):
        return PackedSet, (*self.arrays, self.set.depth)


cdef inline float correlation(const Set* a, int i, const Set* b, int j) noexcept nogil:
    # Two bytes at a time, as (x - 256) (y - 256): only for signed 16-bit factors does the
    # compiler pick the instruction that multiplies and adds at once.
    cdef const unsigned short* x = <const unsigned short*>(a.values + i * a.stride)
    cdef const unsigned short* y = <const unsigned short*>(b.values + j * b.stride)
    cdef int low = 0, high = 0, dot
    cdef Py_ssize_t k
    for k in range(LENGTH // 2):
        low += <short>(x[k] | 0xFF00) * <short>(y[k] | 0xFF00)
        high += <short>(x[k] >> 8 | 0xFF00) * <short>(y[k] >> 8 | 0xFF00)
    dot = low + high + 256 * (a.sums[i] + b.sums[j]) - 256 * 256 * LENGTH
    return <float>(LENGTH * dot - a.sums[i] * b.sums[j]) * (a.gains[i] * b.gains[j])


cdef simd_void score_tile(
    const short* tile, const short* code, Py_ssize_t depth, Output scores
) noexcept nogil:
    """The products of one code with a tile of them. Seven sums stay in registers throughout."""
    cdef Py_ssize_t lane, d
    cdef unsigned short s0, s1, s2, s3, s4, s5, s6, factor
    cdef const short* at
    if depth < 1:  # The compiler needs to know that the inner loop runs.
        return
    for lane in range(LANES):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = 0
        for d in range(depth):
            factor, at = code[d * TILE], tile + d * TILE + lane
            s0 += factor * at[0]
            s1 += factor * at[LANES]
            s2 += factor * at[2 * LANES]
            s3 += factor * at[3 * LANES]
            s4 += factor * at[4 * LANES]
            s5 += factor * at[5 * LANES]
            s6 += factor * at[6 * LANES]
        scores[lane] = s0
        scores[lane + LANES] = s1
        scores[lane + 2 * LANES] = s2
        scores[lane + 3 * LANES] = s3
        scores[lane + 4 * LANES] = s4
        scores[lane + 5 * LANES] = s5
        scores[lane + 6 * LANES] = s6


cdef simd_void choose(
    const signed char* codes_a, const signed char* codes_b, int count_b, int depth,
    short* for_a, short* for_b,
) noexcept nogil:
    """Write where in the other tile each code has its largest product."""
    cdef short room[2 * LENGTH * TILE + LANES]
    cdef short* a = aligned(room, LANES)
    cdef short* b = a + depth * TILE
    cdef short scores[TILE]
    cdef short tops[TILE]
    cdef short i, j, score, top
    cdef Py_ssize_t k
    for k in range(depth * TILE):
        a[k] = codes_a[k]
    for k in range(depth * TILE):
        b[k] = codes_b[k]
    for i in range(TILE):
        tops[i] = SHRT_MIN
    for j in range(count_b):
        score_tile(a, b + j, depth, scores)
        top = SHRT_MIN
        for i in range(TILE):
            score = scores[i] & ~INDEX
            tops[i] = max(tops[i], <short>(score | j))
            top = max(top, <short>(score | i))
        for_b[j] = top & INDEX
    for i in range(TILE):
        for_a[i] = tops[i] & INDEX


cdef inline void score_pair(
    const Set* a, int i, const Set* b, int j, float* best_a, float* best_b
) noexcept nogil:
    cdef float value = correlation(a, i, b, j)
    best_a[i] = max(best_a[i], value)
    best_b[j] = max(best_b[j], value)


cdef simd_void score_chosen(
    const Set* a, const Set* b, const short* for_a, float* best_a, float* best_b
) noexcept nogil:
    cdef int i
    for i in range(a.count):
        # A tile is filled up with copies of its last code.
        score_pair(a, i, b, min(for_a[i], b.count - 1), best_a, best_b)


cdef simd_void score_all(const Set* a, const Set* b, float* best_a, float* best_b) noexcept nogil:
    cdef int i, j
    for i in range(a.count):
        for j in range(b.count):
            score_pair(a, i, b, j, best_a, best_b)


cdef inline Set tile_of(const Set* whole, int first) noexcept nogil:
    cdef Set tile = whole[0]
    tile.values += first * whole.stride
    tile.sums += first
    tile.gains += first
    tile.codes += first * whole.kept
    tile.count = min(whole.count - first, TILE)
    return tile


cdef void match_tiles(Set a, Set b, float* best_a, float* best_b) noexcept nogil:
    cdef short for_a[TILE]
    cdef short for_b[TILE]
    if min(a.count, b.count) <= FEW:
        score_all(&a, &b, best_a, best_b)
        return
    choose(a.codes, b.codes, b.count, min(max(a.depth, b.depth), a.kept, b.kept), for_a, for_b)
    score_chosen(&b, &a, for_b, best_b, best_a)
    score_chosen(&a, &b, for_a, best_a, best_b)


cdef double match_sets(const Set* a, const Set* b, float rho, float* best) noexcept nogil:
    cdef double total = 0
    cdef int i, j
    for i in range(a.count + b.count):
        best[i] = -1
    for i in range((a.count + TILE - 1) // TILE):
        for j in range((b.count + TILE - 1) // TILE):
            match_tiles(
                tile_of(a, i * TILE), tile_of(b, j * TILE),
                best + i * TILE, best + a.count + j * TILE,
            )
    add_similarity(best, a.count, rho, &total)
    add_similarity(best + a.count, b.count, rho, &total)
    return total / 2


def match(list queries, list stored, float rho):
    """Return the kernel between each of `queries` and each of `stored`, all `PackedSet`s."""
    cdef list alive = queries + stored
    cdef Py_ssize_t rows = len(queries), columns = len(stored), row, column, block, k
    matrix = np.empty((rows, columns))
    cdef double[:, ::1] out = matrix
    cdef float[::1] best
    cdef int most = 1
    cdef Set* sets = <Set*>PyMem_Malloc((rows + columns) * sizeof(Set))
    if not sets:
        raise MemoryError
    try:
        for k in range(rows + columns):
            sets[k] = (<PackedSet?>alive[k]).set
            most = max(most, sets[k].count)
        best = np.empty(2 * most, np.float32)
        with nogil:
            for block in range(columns // CACHED + 1):
                for row in range(rows):
                    for column in range(block * CACHED, min((block + 1) * CACHED, columns)):
                        out[row, column] = match_sets(
                            sets + row, sets + rows + column, rho, &best[0]
                        )
    finally:
        PyMem_Free(sets)
    return matrix


def partners(PackedSet query, list stored):
    """Return for each of `stored` and each of the query's first descriptors its mutual match, or -1."""
    cdef Set b, a = tile_of(&query.set, 0)
    cdef short for_a[TILE]
    cdef short for_b[TILE]
    cdef Py_ssize_t row, i
    found = np.full((len(stored), a.count), -1, np.int16)
    cdef short[:, ::1] out = found
    for row in range(len(stored)):
        b = tile_of(&(<PackedSet?>stored[row]).set, 0)
        choose(a.codes, b.codes, b.count, min(a.kept, b.kept), for_a, for_b)
        for i in range(a.count):
            if min(for_b[for_a[i]], a.count - 1) == i:
                out[row, i] = for_a[i]
    return found
