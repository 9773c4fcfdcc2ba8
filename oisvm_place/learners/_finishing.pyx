# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""LASVM's finishing: steps on pairs of candidates, until no pair is τ-violating.

Each round takes a working set of the worst violators, and steps within it in float32, on a small
kernel matrix of its own. The gradients of all candidates then follow in float64, so that rounding
does not add up.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabsf
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t
from libc.string cimport memset

from oisvm_place._simd cimport simd_void
from oisvm_place.learners._kernel_cache cimport Lines, row_of

import numpy as np

# Duplicates, and kernels that are not positive definite, give pairs without curvature.
cdef float MIN_CURVATURE = 1e-12
cdef double ROUND_GAIN = 0.03  # A round ends at this share of the violation that it began with.

cdef enum:
    MOST = 512  # Members of a working set. A power of two.
    LANES = 8

cdef union Bits:
    int32_t integer
    float real

# `rise` is 0 or −∞ and `fall` is 0 or +∞: added to a gradient, they hide a coefficient that cannot
# move that way. `width` is `count` rounded up to whole vectors.
cdef struct WorkingSet:
    int count, width
    int[MOST] member, slot
    float[MOST] gradient, rise, fall, diagonal
    double[MOST] alpha, highest
    float* rows[MOST]
    float* free_row


cdef inline int32_t bits_of(float value) noexcept nogil:
    cdef Bits bits
    bits.real = value
    return bits.integer


cdef inline int32_t with_index(int32_t key, int k) noexcept nogil:
    """Put k in the last bits, so that one integer maximum, which vectorizes, also tells who won."""
    return (key & ~(MOST - 1)) | k


cdef simd_void lower_and_find_top(WorkingSet* w, const float* row_i, const float* row_j,
                                  float length, int* top) noexcept nogil:
    """Apply a step, and set `top` to whoever has the largest gradient that can rise."""
    cdef int32_t key, best = INT32_MIN
    cdef int k
    for k in range(w.width):
        w.gradient[k] -= length * (row_i[k] - row_j[k])
        key = bits_of(w.gradient[k] + w.rise[k])
        best = max(best, with_index(key ^ ((key >> 31) & INT32_MAX), k))
    top[0] = best & (MOST - 1)


cdef simd_void find_partner(const WorkingSet* w, const float* row, int top, int* partner,
                            float* violation) noexcept nogil:
    """Find who gains most with `top`, by (g_i − g_j)² / curvature, and the largest g_i − g_j."""
    cdef float gap, curvature, g_top = w.gradient[top], own = w.diagonal[top]
    cdef float least = MIN_CURVATURE
    cdef int32_t best = 0, widest = 0
    cdef Bits bits
    cdef int k
    for k in range(w.width):
        gap = g_top - (w.gradient[k] + w.fall[k])
        curvature = own + w.diagonal[k] - (row[k] + row[k])
        curvature = curvature if curvature > least else least
        best = max(best, with_index(bits_of(gap * fabsf(gap) / curvature), k))
        widest = max(widest, bits_of(gap))
    bits.integer = widest
    partner[0], violation[0] = best & (MOST - 1), bits.real


cdef simd_void add_pair(double* sums, const float* a, const float* b, double weight_a,
                        double weight_b, int count) noexcept nogil:
    cdef int k
    for k in range(count):
        sums[k] += weight_a * a[k] + weight_b * b[k]


cdef inline const float* member_row(WorkingSet* w, Lines lines, int i) except NULL nogil:
    """Return a member's kernel values against the members, which are copied when first needed."""
    cdef const float* line
    cdef float* row = w.rows[i]
    cdef int k
    if row == NULL:
        row, line = w.free_row, row_of(lines, w.slot[i])
        for k in range(w.width):
            row[k] = line[w.slot[k]]
        w.rows[i], w.free_row = row, row + w.width
    return row


cdef inline void set_alpha(WorkingSet* w, int k, double alpha, double C) noexcept nogil:
    w.alpha[k] = alpha
    w.rise[k] = 0 if alpha < w.highest[k] else -INFINITY
    w.fall[k] = 0 if alpha > w.highest[k] - C else INFINITY


cdef int take_steps(WorkingSet* w, Lines lines, double C, double tolerance) except -1 nogil:
    """Step on the best pair until none violates by `tolerance`, and return how many were tried."""
    cdef const float* row_i
    cdef double room_i, room_j, length, curvature
    cdef float violation
    cdef int i, j, steps
    lower_and_find_top(w, w.diagonal, w.diagonal, 0, &i)
    for steps in range(1, 100 + 20 * w.count):
        if w.rise[i]:
            break
        row_i = member_row(w, lines, i)
        find_partner(w, row_i, i, &j, &violation)
        if not (violation > tolerance and w.gradient[i] > w.gradient[j] + w.fall[j]):
            break
        room_i, room_j = w.highest[i] - w.alpha[i], w.alpha[j] - (w.highest[j] - C)
        curvature = <double> w.diagonal[i] + w.diagonal[j] - 2 * <double> row_i[j]
        length = min((w.gradient[i] - w.gradient[j]) / max(curvature, MIN_CURVATURE), room_i, room_j)
        set_alpha(w, i, w.highest[i] if length == room_i else w.alpha[i] + length, C)
        set_alpha(w, j, w.highest[j] - C if length == room_j else w.alpha[j] - length, C)
        lower_and_find_top(w, row_i, member_row(w, lines, j), length, &i)
    return steps


cdef class Finishing:
    """One class's candidates, known by their `slots`. It changes `alpha` and `gradient` in place."""

    cdef const int[::1] slots
    cdef const double[::1] signs, diagonal
    cdef double[::1] alpha, gradient
    cdef double C, g_max, g_min
    cdef int size
    cdef WorkingSet w

    def __init__(self, slots, signs, alpha, gradient, diagonal, C):
        self.slots, self.signs, self.alpha, self.gradient = slots, signs, alpha, gradient
        self.diagonal, self.C, self.size, self.w.count = diagonal, C, len(slots), 0
        self.find_extremes()

    @property
    def violation(self):
        return self.g_max - self.g_min

    @property
    def bias(self):
        return (self.g_max + self.g_min) / 2

    def run(self, Lines lines, double tau):
        """Step until no pair is τ-violating. False if far more steps than usual fell short."""
        cdef long long steps_left = 100_000 + 500 * <long long> self.size
        cdef float[::1] rows = np.empty(min(self.size + LANES, MOST) ** 2, np.float32)
        cdef double[::1] sums = np.empty(lines.line_of.shape[0])
        cdef int[::1] violators = np.empty(self.size, np.intc)
        cdef double tolerance
        while self.g_max - self.g_min > tau and steps_left > 0:
            self.choose_members(violators)
            self.copy_members(&rows[0])
            self.fetch_members(lines)
            tolerance = max(0.9 * tau, ROUND_GAIN * (self.g_max - self.g_min))
            with nogil:
                steps_left -= 20 + take_steps(&self.w, lines, self.C, tolerance)
                self.follow_members(lines, &sums[0])
                self.find_extremes()
            PyErr_CheckSignals()
        return steps_left > 0

    cdef inline bint can_rise(self, int k) noexcept nogil:
        return self.alpha[k] < self.C * (self.signs[k] > 0)

    cdef inline bint can_fall(self, int k) noexcept nogil:
        return self.alpha[k] > -self.C * (self.signs[k] < 0)

    cdef void find_extremes(self) noexcept nogil:
        cdef double g, g_max = -INFINITY, g_min = INFINITY
        cdef int k
        for k in range(self.size):
            g = self.gradient[k]
            if (g > g_max) & self.can_rise(k):
                g_max = g
            if (g < g_min) & self.can_fall(k):
                g_min = g
        self.g_max, self.g_min = g_max, g_min

    cdef choose_members(self, int[::1] violators):
        """Take all who are in a violating pair. Of too many, take the worst and some of the last."""
        cdef int k, count = 0
        for k in range(self.size):
            violators[count] = k
            count += (self.can_rise(k) & (self.gradient[k] >= self.g_min)
                      | self.can_fall(k) & (self.gradient[k] <= self.g_max))
        if count > MOST:
            count = self.narrow(violators[:count])
        for k in range(count):
            self.w.member[k] = violators[k]
        self.w.count, self.w.width = count, (count + LANES - 1) // LANES * LANES

    cdef int narrow(self, int[::1] violators) except -1:
        """Leave at most MOST at the front of `violators`, and return how many."""
        cdef double[:, ::1] urgency = np.empty((2, violators.shape[0]))
        cdef unsigned char[::1] chosen = np.zeros(self.size, np.uint8)
        cdef int i, k, stay = 0, count = 0
        for i in range(self.w.count):
            k = self.w.member[i]
            if stay < MOST // 2 and self.can_rise(k) and self.can_fall(k):
                chosen[k], stay = True, stay + 1
        for i in range(violators.shape[0]):
            k = violators[i]
            urgency[0, i] = -self.gradient[k] if self.can_rise(k) & (chosen[k] == 0) else INFINITY
            urgency[1, i] = self.gradient[k] if self.can_fall(k) & (chosen[k] == 0) else INFINITY
        cdef int each = (MOST - stay) // 2
        cdef Py_ssize_t[:, ::1] worst = np.asarray(urgency).argpartition(each)
        for i in range(each):
            chosen[violators[worst[0, i]]] = chosen[violators[worst[1, i]]] = True
        for i in range(violators.shape[0]):
            violators[count] = violators[i]
            count += chosen[violators[i]]
        return count

    cdef void copy_members(self, float* rows) noexcept:
        cdef WorkingSet* w = &self.w
        cdef double middle = (self.g_max + self.g_min) / 2  # float32 is finest near 0.
        cdef int i, k
        w.free_row = rows
        for i in range(w.width):
            k = w.member[min(i, w.count - 1)]
            w.slot[i], w.diagonal[i], w.rows[i] = self.slots[k], self.diagonal[k], NULL
            w.gradient[i], w.highest[i] = self.gradient[k] - middle, self.C * (self.signs[k] > 0)
            set_alpha(w, i, self.alpha[k], self.C)
            if i >= w.count:
                w.rise[i], w.fall[i] = -INFINITY, INFINITY

    cdef fetch_members(self, Lines lines):
        """Have the missing kernel rows computed at once, which is quicker than one by one."""
        cdef int i, slot
        missing = []
        for i in range(self.w.count):
            slot = self.w.slot[i]
            if lines.line_of[slot] < 0:
                missing.append(slot)
            else:
                row_of(lines, slot)  # It is now too recent to give way to the others.
        if missing and self.w.count <= lines.values.shape[0]:
            lines.fetch(missing)

    cdef int follow_members(self, Lines lines, double* sums) except -1 nogil:
        """Take over the members' α, and update every gradient."""
        cdef double[MOST + 1] change
        cdef int[MOST + 1] moved
        cdef const float* a
        cdef const float* b
        cdef int i, k, count = 0, length = lines.line_of.shape[0]
        cdef bint whole_lines = length <= 6 * self.size  # Then that is quicker than picking.
        for i in range(self.w.count):
            k = self.w.member[i]
            moved[count], change[count] = self.w.slot[i], self.w.alpha[i] - self.alpha[k]
            self.alpha[k] = self.w.alpha[i]
            count += change[count] != 0
        moved[count], change[count] = moved[0], 0
        memset(sums, 0, length * sizeof(double))
        for i in range(0, count, 2):
            a, b = row_of(lines, moved[i]), row_of(lines, moved[i + 1])
            if whole_lines:
                add_pair(sums, a, b, change[i], change[i + 1], length)
            else:
                for k in range(self.size):
                    self.gradient[k] -= change[i] * a[self.slots[k]] + change[i + 1] * b[self.slots[k]]
        for k in range(self.size if whole_lines else 0):
            self.gradient[k] -= sums[self.slots[k]]
        return 0
