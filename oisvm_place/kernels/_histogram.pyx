# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Tables of bins: counting them, and an inverted index that gives Σ xy / (x + y) in one pass.

The index holds reciprocals, since xy / (x + y) = 1 / (1/x + 1/y), and four such terms on a common
denominator cost one division. Reading them is most of the time, so each is a 16-bit code: a float
with 5 bits of exponent and 11 of fraction. Sums are whole numbers of 2⁻³¹.
"""

cimport cython
from libc.math cimport NAN, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from oisvm_place._simd cimport simd_void, wide_void

import numpy as np

HISTOGRAM = np.dtype([('bin', '<u4'), ('value', '<f4')])

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil

cdef float UNIT = 2.0 ** 31
cdef float BIAS = 2.0 ** 95  # Makes the least exponent of a code that of 1 / UNIT.
SCALE = UNIT

cdef enum:
    ABSENT = 0xFFFF  # The code of 1/0. Its terms are about one unit.
    LANES = 16  # Floats in a vector.
    LINE = 32  # Codes in a cache line.
    BATCH = 512  # Bins that are looked up together, so that their cache misses overlap.
    GROUP = 8  # Columns that are summed in one pass.
    CAPACITY = 1024  # Samples in an index.

MAX_SAMPLES = CAPACITY


cdef struct Entry:
    uint32_t bin
    float value


cdef struct Postings:
    Table table
    Py_ssize_t size
    Py_ssize_t width  # `size`, rounded up to whole cache lines.
    uint32_t crowded  # A bin in this many samples has a whole column, not a list.
    uint16_t* columns  # At the start of a cache line.
    uint16_t* values
    uint16_t* owners


cdef void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline uint64_t home(uint32_t bin, int bits) noexcept nogil:
    return (<uint64_t>bin * 0x9E3779B97F4A7C15ULL) >> (64 - bits)


cdef inline Slot* find(Slot* slots, int bits, uint32_t bin) noexcept nogil:
    """Return the slot of `bin`, or the free one where it belongs."""
    cdef uint64_t at = home(bin, bits)
    # One branch, which is mostly not taken. Whether the bin is there is anyone's guess.
    while <uint64_t>(slots[at].bin ^ bin) * slots[at].count:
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
    Table* table, const uint32_t* bins, size_t stride, Py_ssize_t n
) except -1 nogil:
    """Count `n` bins that lie `stride` words apart."""
    cdef Py_ssize_t i, done = 0
    cdef uint32_t bin
    cdef int bits
    cdef Slot* slots
    cdef Slot* slot
    while done < n:
        reserve(table, BATCH)
        slots, bits = table.slots, table.bits
        for i in range(done, min(done + BATCH, n)):
            bin = bins[i * stride]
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

    cdef int add(self, const uint32_t* bins, Py_ssize_t n) except -1 nogil:
        return tally(&self.table, bins, 1, n)

    def histogram(self):
        """Return each bin's share of the count, sorted by bin."""
        cdef Slot* slots = self.table.slots
        cdef Py_ssize_t i, filled = 0, counted = 0
        ordered = np.empty(self.table.used + 1, np.uint64)
        cdef uint64_t[::1] pairs = ordered
        for i in range(1LL << self.table.bits):
            pairs[filled] = <uint64_t>slots[i].bin << 32 | slots[i].count
            filled += slots[i].count != 0
            counted += slots[i].count
        ordered[:filled].sort()
        histogram = np.empty(filled, HISTOGRAM)
        cdef uint8_t[::1] raw = histogram.view(np.uint8)
        cdef Entry* entries = <Entry*>&raw[0]
        for i in range(filled):
            entries[i].bin = pairs[i] >> 32
            entries[i].value = <float><uint32_t>pairs[i] / <float>counted
        return histogram


cdef inline uint16_t encode(float value) noexcept nogil:
    """Return the code of 1 / `value`, which must not exceed 1 by more than rounding."""
    cdef float reciprocal = <float>1 / (value * UNIT)
    cdef uint32_t bits
    memcpy(&bits, &reciprocal, 4)
    return min((bits - (95 << 23) + (1 << 11) & 0x7FFFFFFF) >> 12, <uint32_t>ABSENT)


cdef inline float decode(uint16_t code) noexcept nogil:
    """Return a reciprocal, of a value in units of 2⁻³¹."""
    cdef uint32_t bits = <uint32_t>code << 12
    cdef float scaled
    memcpy(&scaled, &bits, 4)
    return scaled * BIAS


cdef inline float four_terms(float a, float b, float c, float d) noexcept nogil:
    """Return 1/a + 1/b + 1/c + 1/d."""
    return ((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d))


def total(const uint8_t[::1] histogram):
    """Return the sum of the values as coded, or NaN unless they are shares and the bins rise."""
    cdef double result
    add_values(<const Entry*>&histogram[0], histogram.shape[0] // sizeof(Entry), &result)
    return result


cdef simd_void add_values(const Entry* entries, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double result = 0
    cdef int faults = 0
    for i in range(n):
        faults += 1 - ((entries[i].value >= 0) & (entries[i].value <= 1))
        result += <float>1 / decode(encode(entries[i].value))
    for i in range(1, n):
        faults += entries[i].bin <= entries[i - 1].bin
    out[0] = NAN if faults else result / UNIT


@cython.final
cdef class Index:
    """An immutable map from each bin to the samples that fill it. It keeps no sample.

    Each is `expanded` twice, so that they never are all at once.
    """

    cdef Postings postings
    cdef uint16_t[::1] memory  # From NumPy, which asks for huge pages: a query jumps all over it.

    def __cinit__(self, list histograms, expanded):
        cdef Postings* p = &self.postings
        cdef const uint8_t[::1] raw
        cdef Py_ssize_t owner, columns
        if len(histograms) > CAPACITY:
            raise ValueError(f'An index holds at most {CAPACITY} samples.')
        p.size = len(histograms)
        p.width = (p.size + LINE - 1) & -LINE
        p.crowded = p.width // 6 if p.size > LINE else 3  # A short column beats most lists.
        # About so many times one histogram's bins differ. With few samples most lookups miss,
        # and those end sooner in an emptier table.
        cdef double spread = max(sqrt(p.size), 4.0 * (p.size > 1))
        reserve(&p.table, 0)
        for owner in range(p.size):
            raw = expanded(histograms[owner]).view(np.uint8)
            with nogil:
                if not owner:  # Growing the table is slow.
                    reserve(&p.table, <Py_ssize_t>(raw.shape[0] // sizeof(Entry) * spread))
                tally(&p.table, <const uint32_t*>&raw[0], 2, raw.shape[0] // sizeof(Entry))
        with nogil:
            columns = lay_out(p)
        self.memory = np.full(columns * p.width + LINE, ABSENT, np.uint16)
        p.columns = <uint16_t*>((<size_t>&self.memory[0] + 63) & ~<size_t>63)
        for owner in range(p.size):
            raw = expanded(histograms[owner]).view(np.uint8)
            with nogil:
                post(p, owner, <const Entry*>&raw[0], raw.shape[0] // sizeof(Entry))

    def __dealloc__(self):
        free(self.postings.table.slots)
        free(self.postings.values)
        free(self.postings.owners)

    def __len__(self):
        return self.postings.size


cdef Py_ssize_t lay_out(Postings* p) except -1 nogil:
    """Give each counted bin a column, or the end of a list that `post` fills backward.

    Return the number of columns.
    """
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
    p.values = <uint16_t*>zeroed(listed + LANES, sizeof(uint16_t))
    p.owners = <uint16_t*>zeroed(listed + LANES, sizeof(uint16_t))
    return columns


cdef void post(Postings* p, Py_ssize_t owner, const Entry* entries, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef Slot* slot
    for i in range(n):
        slot = find(p.table.slots, p.table.bits, entries[i].bin)
        if slot.count >= p.crowded:
            p.columns[slot.start * p.width + owner] = encode(entries[i].value)
        else:
            slot.start -= 1
            p.values[slot.start] = encode(entries[i].value)
            p.owners[slot.start] = owner


cdef void overlap(const Postings* p, const Entry* query, Py_ssize_t n, int32_t* out) noexcept nogil:
    cdef int32_t sums[CAPACITY]
    cdef Py_ssize_t batch
    memset(sums, 0, p.width * sizeof(int32_t))
    for batch in range((n + BATCH - 1) // BATCH):
        add_batch(p, query + batch * BATCH, min(<Py_ssize_t>BATCH, n - batch * BATCH), sums)
    memcpy(out, sums, p.size * sizeof(int32_t))


cdef wide_void add_batch(
    const Postings* p, const Entry* query, Py_ssize_t n, int32_t* sums
) noexcept nogil:
    cdef float own[BATCH]
    cdef Slot found[BATCH]
    cdef float x[BATCH + 2 * GROUP]
    cdef const uint16_t* y[BATCH + 2 * GROUP]
    cdef Py_ssize_t listed[BATCH]
    cdef Py_ssize_t i, columns = 0, lists = 0
    for i in range(n):
        own[i] = decode(encode(query[i].value))
    for i in range(n):
        prefetch(p.table.slots + home(query[i].bin, p.table.bits))
    for i in range(n):
        found[i] = find(p.table.slots, p.table.bits, query[i].bin)[0]
    for i in range(n):  # Each is written as both kinds and counted as one, which needs no branch.
        x[columns], y[columns], listed[lists] = own[i], p.columns + found[i].start * p.width, i
        columns += found[i].count >= p.crowded
        lists += (found[i].count > 0) & (found[i].count < p.crowded)
    for i in range(lists):
        prefetch(p.values + found[listed[i]].start)
        prefetch(p.owners + found[listed[i]].start)
    for i in range(columns, columns + 2 * GROUP):
        x[i], y[i] = decode(ABSENT), p.columns
    for i in range((columns + GROUP - 1) // GROUP):
        add_columns(x + i * GROUP, y + i * GROUP, p.width, sums)
    for i in range(lists):
        add_list(p, own[listed[i]], found[listed[i]], sums)


cdef inline void add_list(const Postings* p, float x, Slot slot, int32_t* sums) noexcept nogil:
    cdef int32_t terms[CAPACITY]
    cdef const uint16_t* values = p.values + slot.start
    cdef const uint16_t* owners = p.owners + slot.start
    cdef Py_ssize_t j, length = slot.count
    for j in range((length + LANES - 1) & -LANES):
        terms[j] = <int32_t>(<float>1 / (x + decode(values[j])) + <float>0.5)
    for j in range(length):
        sums[owners[j]] += terms[j]


cdef inline void add_columns(
    const float* x, const uint16_t** y, Py_ssize_t width, int32_t* sums
) noexcept nogil:
    """Add a group of columns, while the next group is fetched."""
    cdef Py_ssize_t line, j, k
    for line in range(width // LINE):
        for k in range(GROUP, 2 * GROUP):
            prefetch(y[k] + line * LINE)
        for k in range(LINE):
            j = line * LINE + k
            sums[j] += <int32_t>(
                four_terms(
                    x[0] + decode(y[0][j]), x[1] + decode(y[1][j]),
                    x[2] + decode(y[2][j]), x[3] + decode(y[3][j]),
                )
                + four_terms(
                    x[4] + decode(y[4][j]), x[5] + decode(y[5][j]),
                    x[6] + decode(y[6][j]), x[7] + decode(y[7][j]),
                )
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
