# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Tables of bins: counting them, and an inverted index that gives Σ xy / (x + y) in one pass.

The index holds reciprocals, since xy / (x + y) = 1 / (1/x + 1/y), and four such terms on a common
denominator cost one division. Sums are whole numbers of 2⁻³¹, which lose nothing as they grow.
"""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from oisvm_place._simd cimport simd_void

import numpy as np

HISTOGRAM = np.dtype([('bin', '<i8'), ('value', '<f4')])

cdef float UNIT = 2.0 ** 31
cdef float ABSENT = 2.0 ** 20  # Stands for 1/0: its terms round to zero, and its products fit.
SCALE = UNIT

cdef enum:
    LANES = 8  # Floats in a vector.
    BATCH = 256  # Bins that are looked up together, so that their cache misses overlap.
    GROUP = 8  # Columns that are summed in one pass.
    CAPACITY = 1008  # Samples in an index. With a power of two, columns would share cache sets.

MAX_SAMPLES = CAPACITY


cdef packed struct Entry:
    int64_t bin
    float value


cdef struct Postings:
    Table table
    Py_ssize_t size
    Py_ssize_t width  # `size`, rounded up to whole vectors.
    uint32_t crowded  # A bin in this many samples has a whole column, not a list.
    void* memory
    float* columns  # Within `memory`, at the start of a cache line.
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


cdef inline int tally(
    Table* table, const uint8_t* bins, size_t stride, Py_ssize_t n
) except -1 nogil:
    """Count `n` bins that lie `stride` bytes apart."""
    cdef Py_ssize_t i, done = 0
    cdef int64_t bin
    cdef int bits
    cdef Slot* slots
    cdef Slot* slot
    while done < n:
        reserve(table, BATCH)
        slots, bits = table.slots, table.bits
        for i in range(done, min(done + BATCH, n)):
            bin = (<const Entry*>(bins + i * stride)).bin
            slot = find(slots, bits, bin)
            if slot.count == 0:
                slot.bin = bin
                table.used += 1
            slot.count += 1
        done += BATCH
    return 0


cdef class Counter:
    """Counts bins as they come."""

    def __cinit__(self):
        reserve(&self.table, 8192)

    def __dealloc__(self):
        free(self.table.slots)

    cdef int add(self, const int64_t* bins, Py_ssize_t n) except -1 nogil:
        return tally(&self.table, <const uint8_t*>bins, sizeof(int64_t), n)

    def histogram(self):
        """Return each bin's share of the count, sorted by bin."""
        cdef Slot* slots = self.table.slots
        cdef Py_ssize_t i, filled = 0, counted = 0
        ordered = np.empty(self.table.used + 1, np.int64)
        cdef int64_t[::1] bins = ordered
        for i in range(1LL << self.table.bits):
            bins[filled] = slots[i].bin
            filled += slots[i].count != 0
            counted += slots[i].count
        ordered[:filled].sort()
        histogram = np.empty(filled, HISTOGRAM)
        cdef uint8_t[::1] raw = histogram.view(np.uint8)
        cdef Entry* entries = <Entry*>&raw[0]
        for i in range(filled):
            entries[i].bin = bins[i]
            entries[i].value = <float>find(slots, self.table.bits, bins[i]).count / <float>counted
        return histogram


cdef inline float inverse(float value) noexcept nogil:
    return <float>1 / max(value * UNIT, <float>1 / ABSENT)


cdef inline float four_terms(float a, float b, float c, float d) noexcept nogil:
    """Return 1/a + 1/b + 1/c + 1/d."""
    return ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))


def total(const uint8_t[::1] histogram):
    """Return the sum of the values, or NaN unless the bins rise and no value is negative."""
    cdef const Entry* entries = <const Entry*>&histogram[0]
    cdef Py_ssize_t i
    cdef double result = 0
    for i in range(histogram.shape[0] // sizeof(Entry)):
        if entries[i].value < 0 or (i and entries[i].bin <= entries[i - 1].bin):
            return NAN
        result += entries[i].value
    return result


@cython.final
cdef class Index:
    """An immutable map from each bin to the samples that fill it. It keeps no sample."""

    cdef Postings postings

    def __cinit__(self, list histograms):
        cdef Postings* p = &self.postings
        cdef const uint8_t[::1] raw
        cdef Py_ssize_t owner
        if len(histograms) > CAPACITY:
            raise ValueError(f'An index holds at most {CAPACITY} samples.')
        p.size = len(histograms)
        p.width = (p.size + LANES - 1) // LANES * LANES
        p.crowded = p.width // 8 + 1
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
        free(self.postings.memory)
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
    p.memory = zeroed(columns * p.width + 16, sizeof(float))
    p.columns = <float*>((<size_t>p.memory + 63) & ~<size_t>63)
    for i in range(columns * p.width):
        p.columns[i] = ABSENT
    p.values = <float*>zeroed(listed + LANES, sizeof(float))
    p.owners = <uint16_t*>zeroed(listed + LANES, sizeof(uint16_t))
    return 0


cdef void post(Postings* p, Py_ssize_t owner, const Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef Slot* slot
    for i in range(n):
        slot = find(p.table.slots, p.table.bits, entries[i].bin)
        if slot.count >= p.crowded:
            p.columns[slot.start * p.width + owner] = inverse(entries[i].value)
        else:
            slot.start -= 1
            p.values[slot.start] = inverse(entries[i].value)
            p.owners[slot.start] = owner


cdef simd_void overlap(
    const Postings* p, const Entry* query, Py_ssize_t n, int32_t* out
) noexcept nogil:
    cdef Slot found[BATCH]
    cdef int32_t sums[CAPACITY]
    cdef int32_t terms[CAPACITY]
    cdef float x[GROUP]
    cdef const float* y[GROUP]
    cdef Py_ssize_t i, j, first = 0, batch, length, held = 0
    cdef float own
    cdef const float* values
    cdef const uint16_t* owners
    for j in range(p.width):
        sums[j] = 0
    while first < n:
        batch = min(<Py_ssize_t>BATCH, n - first)
        for i in range(batch):
            found[i] = find(p.table.slots, p.table.bits, query[first + i].bin)[0]
        for i in range(batch):
            own, length = inverse(query[first + i].value), found[i].count
            if length >= p.crowded:
                x[held], y[held] = own, p.columns + found[i].start * p.width
                held = (held + 1) % GROUP
                if held == 0:
                    add_columns(x, y, p.width, sums)
            else:
                values, owners = p.values + found[i].start, p.owners + found[i].start
                for j in range((length + LANES - 1) & -LANES):
                    terms[j] = <int32_t>(<float>1 / (own + values[j]) + <float>0.5)
                for j in range(length):
                    sums[owners[j]] += terms[j]
        first += BATCH
    if held:
        for i in range(held, GROUP):
            x[i], y[i] = ABSENT, y[0]
        add_columns(x, y, p.width, sums)
    for j in range(p.size):
        out[j] = sums[j]


cdef inline void add_columns(
    const float* x, const float** y, Py_ssize_t width, int32_t* sums
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(width & -LANES):
        sums[j] += <int32_t>(
            four_terms(x[0] + y[0][j], x[1] + y[1][j], x[2] + y[2][j], x[3] + y[3][j])
            + four_terms(x[4] + y[4][j], x[5] + y[5][j], x[6] + y[6][j], x[7] + y[7][j])
            + <float>0.5
        )


def shared_sums(const uint8_t[::1] histogram, tuple indexes):
    """Return Σ xy / (x + y) against each sample of each index, one index after another."""
    cdef Py_ssize_t i, size = 0, n = len(indexes)
    cdef Index index
    cdef int32_t[::1] sums
    cdef Postings** all_postings = <Postings**>zeroed(n, sizeof(Postings*))
    try:
        for i in range(n):
            index = indexes[i]
            all_postings[i] = &index.postings
            size += index.postings.size
        result = np.empty(size, np.int32)
        sums, size = result, 0
        with nogil:
            for i in range(n):
                overlap(
                    all_postings[i],
                    <const Entry*>&histogram[0],
                    histogram.shape[0] // sizeof(Entry),
                    &sums[size],
                )
                size += all_postings[i].size
        return result
    finally:
        free(all_postings)
