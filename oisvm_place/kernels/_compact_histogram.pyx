# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""A sparse histogram in a quarter of its bytes: most bins follow the last, and few values differ.

    uint32  the numbers of entries, of values and of steps
    float32 values: the PICKS smallest different ones, then each other value in its entry's order
    uint16  steps from one bin to the next, where that is not 1. A 0 comes before two halves of one
    uint8   for each entry, its place among the values or else PICKS, plus STEPPED if it has a step
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from oisvm_place.kernels._histogram import HISTOGRAM

COMPACT = np.dtype([('histogram', 'u1')])

cdef enum:
    PICKS = 127
    STEPPED = 128
    HEAD = 12


cdef struct Entry:
    uint32_t bin
    float value


cdef inline int place_of(const float* table, float value) noexcept nogil:
    """Return how many of PICKS rising values are below `value`."""
    cdef int at = 0, half = (PICKS + 1) // 2
    while half:
        at += half * (table[at + half - 1] < value)
        half //= 2
    return at


def compact(histogram):
    """Return an array of `HISTOGRAM` as one of `COMPACT`."""
    cdef const uint8_t[::1] raw = np.ascontiguousarray(histogram).view(np.uint8)
    cdef const Entry* entries = <const Entry*>&raw[0]
    cdef Py_ssize_t i, n = len(histogram), listed = PICKS, stepped = 0
    cdef uint32_t step, last = 0
    values = np.full(PICKS + n, np.inf, np.float32)
    smallest = np.unique(histogram['value'])[:PICKS]
    values[: len(smallest)] = smallest
    steps, codes = np.empty(3 * n + 1, np.uint16), np.empty(n, np.uint8)
    cdef float[::1] value_at = values
    cdef uint16_t[::1] step_at = steps
    cdef uint8_t[::1] code_at = codes
    cdef int pick
    with nogil:
        for i in range(n):
            pick = place_of(&value_at[0], entries[i].value)
            value_at[listed] = entries[i].value
            listed += pick == PICKS
            step, last = entries[i].bin - last, entries[i].bin
            code_at[i] = pick + STEPPED * (step != 1)
            if 0 < step <= 0xFFFF:
                step_at[stepped] = step
                stepped += step != 1
            else:
                step_at[stepped], step_at[stepped + 1], step_at[stepped + 2] = 0, step, step >> 16
                stepped += 3
    values = values[: listed if len(smallest) == PICKS else len(smallest)]
    head = np.array([n, len(values), stepped], np.uint32)
    return np.frombuffer(b''.join([head, values, steps[:stepped], codes]), COMPACT)


def expanded(histogram):
    """Return either form as a read-only array of `HISTOGRAM`. No bytes make it read past their end."""
    if histogram.dtype != COMPACT:
        return histogram
    cdef const uint8_t[::1] raw = histogram.view(np.uint8)
    cdef uint32_t[3] head = [0, 0, 0]
    memcpy(head, &raw[0], min(HEAD, raw.shape[0]))
    cdef Py_ssize_t n = head[0], listed = head[1], stepped = head[2]
    if raw.shape[0] != HEAD + 4 * listed + 2 * stepped + n:
        raise ValueError('A compact histogram has the wrong length.')
    result = np.empty(n * sizeof(Entry), np.uint8)
    cdef uint8_t[::1] out = result
    with nogil:
        expand(&raw[HEAD], n, listed, stepped, <Entry*>&out[0])
    result.flags.writeable = False
    return result.view(HISTOGRAM)


cdef void expand(
    const uint8_t* raw, Py_ssize_t n, Py_ssize_t listed, Py_ssize_t stepped, Entry* out
) noexcept nogil:
    """Where a list runs out, its last item is read again, or the end of what lies before it."""
    cdef const float* values = <const float*>raw
    cdef const uint16_t* steps = <const uint16_t*>(values + listed)
    cdef const uint8_t* codes = <const uint8_t*>(steps + stepped)
    cdef Py_ssize_t i, other = PICKS, at = 0, last = stepped - 1
    cdef uint32_t code, step, bin = 0
    cdef float table[PICKS]
    for i in range(PICKS):
        table[i] = values[min(i, listed - 1)]
    for i in range(n):
        code = codes[i]
        if code & PICKS == PICKS:
            out[i].value = values[min(other, listed - 1)]
            other += 1
        else:
            out[i].value = table[code & PICKS]
        step = 1 + (steps[min(at, last)] - 1) * (code // STEPPED)
        at += code // STEPPED
        if not step:
            step = steps[min(at, last)] | <uint32_t>steps[min(at + 1, last)] << 16
            at += 2
        bin += step
        out[i].bin = bin
