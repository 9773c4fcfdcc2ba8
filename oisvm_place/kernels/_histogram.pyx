# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Tables of bins: counting them, and an inverted index that gives Σ xy / (x + y) in one pass.

Each term is cut to a whole number of 2⁻³¹, so that sums are exact in any order. A kernel value is
then symmetric, and does not depend on which other samples share an index.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from oisvm_place._simd cimport simd_void

import numpy as np

cdef float UNIT = 2.0 ** 31
SCALE = UNIT

cdef enum:
    LANES = 8  # Floats in a vector.
    BATCH = 256  # Bins that are looked up together, so that their cache misses overlap.
    SPILL = 2048  # Most samples in an index.

MAX_SAMPLES = SPILL


cdef packed struct Entry:
    int64_t bin
    float value


cdef struct Slot:
    int64_t bin
    uint32_t count  # Zero marks a free slot.
    uint32_t start


cdef struct Table:
    Slot* slots
    int bits
    Py_ssize_t used


cdef struct Postings:
    Table table
    Py_ssize_t size
    Py_ssize_t width  # `size`, rounded up to whole vectors.
    uint32_t crowded  # A bin in this many samples has a whole column, not a list.
    float* columns
    float* values
    uint16_t* owners


cdef void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline Slot* find(Slot* slots, int bits, int64_t bin) noexcept nogil:
    """Return the slot of `bin`, or the free one where it belongs."""
    cdef uint64_t at = (<uint64_t>bin * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
    while slots[at].bin != bin and slots[at].count:
        at = (at + 1) & ((1ULL << bits) - 1)
    return slots + at


cdef int reserve(Table* table, Py_ssize_t more) except -1 nogil:
    """Make room for `more` bins, keeping half of the slots free."""
    cdef int bits = max(table.bits, 1)
    cdef Py_ssize_t i
    while (1LL << bits) < 2 * (table.used + more):
        bits += 1
    if bits == table.bits:
        return 0
    cdef Slot* slots = <Slot*>zeroed(1ULL << bits, sizeof(Slot))
    for i in range((1LL << table.bits) if table.used else 0):
        if table.slots[i].count:
            find(slots, bits, table.slots[i].bin)[0] = table.slots[i]
    free(table.slots)
    table.slots, table.bits = slots, bits
    return 0


cdef int tally(Table* table, const uint8_t* bins, size_t stride, Py_ssize_t n) except -1 nogil:
    """Count `n` bins that lie `stride` bytes apart."""
    cdef Py_ssize_t i, done = 0, used
    cdef int64_t bin
    cdef int bits
    cdef Slot* slots
    cdef Slot* slot
    while done < n:
        reserve(table, BATCH)
        slots, bits, used = table.slots, table.bits, table.used
        for i in range(done, min(done + BATCH, n)):
            bin = (<const Entry*>(bins + i * stride)).bin
            slot = find(slots, bits, bin)
            used += slot.count == 0
            slot.bin = bin
            slot.count += 1
        table.used = used
        done += BATCH
    return 0


def count(const int64_t[::1] bins, dtype):
    """Return the share of `bins` that each distinct one has, as entries sorted by bin."""
    cdef Table table = Table(NULL, 0, 0)
    cdef Py_ssize_t i, filled = 0, n = bins.shape[0]
    cdef int64_t[::1] distinct
    cdef uint8_t[::1] raw
    cdef Entry* entries
    cdef double share = 1.0 / n
    try:
        with nogil:
            reserve(&table, n // 8)
            tally(&table, <const uint8_t*>&bins[0], sizeof(int64_t), n)
        ordered = np.empty(table.used + 1, np.int64)
        distinct = ordered
        for i in range(1LL << table.bits):
            distinct[filled] = table.slots[i].bin
            filled += table.slots[i].count != 0
        ordered[:filled].sort()
        histogram = np.empty(filled, dtype)
        raw = histogram.view(np.uint8)
        entries = <Entry*>&raw[0]
        for i in range(filled):
            entries[i].bin = distinct[i]
            entries[i].value = find(table.slots, table.bits, distinct[i]).count * share
        return histogram
    finally:
        free(table.slots)


cdef inline int32_t term(float x, float y) noexcept nogil:
    return <int32_t>(x * y / (x + y))


def own_sum(const uint8_t[::1] histogram):
    """Return Σ xx / (x + x), or -1 unless the bins rise and each value is in [0, 1]."""
    cdef const Entry* entries = <const Entry*>&histogram[0]
    cdef Py_ssize_t i, n = histogram.shape[0] // sizeof(Entry)
    cdef int64_t total = 0
    cdef float x
    for i in range(n):
        x = entries[i].value * UNIT
        if not 0 <= x <= UNIT or (i and entries[i].bin <= entries[i - 1].bin):
            return -1
        if x >= 1:
            total += term(x, x)
    return total


@cython.final
cdef class Index:
    """An immutable map from each bin to the samples that fill it. It keeps no sample."""

    cdef Postings postings

    def __cinit__(self, list histograms):
        cdef Postings* p = &self.postings
        cdef const uint8_t[::1] raw
        cdef Py_ssize_t owner
        if len(histograms) > SPILL:
            raise ValueError(f'An index holds at most {SPILL} samples.')
        p.size = len(histograms)
        p.width = (p.size + LANES - 1) // LANES * LANES
        p.crowded = p.width // 4 + 1
        reserve(&p.table, 0)
        for raw in histograms:
            with nogil:
                tally(&p.table, &raw[0], sizeof(Entry), raw.shape[0] // sizeof(Entry))
        with nogil:
            lay_out(p)
        for owner in range(p.size):
            raw = histograms[owner]
            with nogil:
                post(p, owner, <const Entry*>&raw[0], raw.shape[0] // sizeof(Entry))

    def __dealloc__(self):
        free(self.postings.table.slots)
        free(self.postings.columns)
        free(self.postings.values)
        free(self.postings.owners)

    def __len__(self):
        return self.postings.size


cdef int lay_out(Postings* p) except -1 nogil:
    """Give each counted bin a column, or the end of a list that `post` fills backward."""
    cdef Py_ssize_t i, columns = 0, listed = 0
    cdef Slot* slot
    for i in range(1LL << p.table.bits):
        slot = p.table.slots + i
        if slot.count >= p.crowded:
            slot.start = columns
            columns += 1
        else:
            listed += slot.count
            slot.start = listed
    p.columns = <float*>zeroed(columns * p.width, sizeof(float))
    p.values = <float*>zeroed(listed + LANES, sizeof(float))
    p.owners = <uint16_t*>zeroed(listed + LANES, sizeof(uint16_t))
    return 0


cdef void post(Postings* p, Py_ssize_t owner, const Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef Slot* slot
    for i in range(n):
        slot = find(p.table.slots, p.table.bits, entries[i].bin)
        if slot.count >= p.crowded:
            p.columns[slot.start * p.width + owner] = entries[i].value * UNIT
        else:
            slot.start -= 1
            p.values[slot.start] = entries[i].value * UNIT
            p.owners[slot.start] = owner


cdef simd_void overlap(
    const Postings* p, const Entry* query, Py_ssize_t n, int32_t* sums
) noexcept nogil:
    cdef Slot found[BATCH]
    cdef int32_t terms[SPILL]
    cdef Py_ssize_t i, j, first = 0, batch, length
    cdef float x
    cdef const float* ys
    cdef const uint16_t* owners
    while first < n:
        batch = min(<Py_ssize_t>BATCH, n - first)
        for i in range(batch):
            found[i] = find(p.table.slots, p.table.bits, query[first + i].bin)[0]
        for i in range(batch):
            x, length = query[first + i].value * UNIT, found[i].count
            if x < 1:
                continue
            if length >= p.crowded:
                ys = p.columns + found[i].start * p.width
                for j in range(p.width & -LANES):
                    sums[j] += term(x, ys[j])
            else:
                ys, owners = p.values + found[i].start, p.owners + found[i].start
                for j in range((length + LANES - 1) & -LANES):
                    terms[j] = term(x, ys[j])
                for j in range(length):
                    sums[owners[j]] += terms[j]
        first += BATCH


def shared_sums(const uint8_t[::1] histogram, tuple indexes):
    """Return Σ xy / (x + y) against each sample of each index, one index after another."""
    cdef Py_ssize_t i, total = 0, n = len(indexes)
    cdef Index index
    cdef int32_t[::1] sums
    cdef Postings** all_postings = <Postings**>zeroed(n, sizeof(Postings*))
    try:
        for i in range(n):
            index = indexes[i]
            all_postings[i] = &index.postings
            total += index.postings.size
        result = np.zeros(total + LANES, np.int32)  # A column's padding adds zeros past its end.
        sums, total = result, 0
        with nogil:
            for i in range(n):
                overlap(
                    all_postings[i],
                    <const Entry*>&histogram[0],
                    histogram.shape[0] // sizeof(Entry),
                    &sums[total],
                )
                total += all_postings[i].size
        return result[:total]
    finally:
        free(all_postings)
