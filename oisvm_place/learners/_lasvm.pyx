# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""LASVM's steps for one class against the rest (Bordes, Ertekin, Weston and Bottou, 2005).

Maximize Σ αy − ½ αᵀKα with Σ α = 0 and min(0, Cy) ≤ α ≤ max(0, Cy). The gradient is g = y − Kα.
A pair (i, j) is τ-violating if α_i can rise, α_j can fall and g_i − g_j > τ.
"""

from libc.math cimport INFINITY, fabs

from oisvm_place._simd cimport simd_void
from oisvm_place.learners._kernel_cache cimport Lines, row_of

import numpy as np

from oisvm_place.learners._finishing import Finishing

# Duplicates, and kernels that are not positive definite, give pairs without curvature.
cdef double MIN_CURVATURE = 1e-12

cdef enum:
    RUN = 32

# The rows of a problem's table. RISE is 0 or −∞ and FALL is 0 or +∞: added to a gradient, they
# hide a coefficient that cannot move that way, without a branch.
cdef enum:
    ALPHA, GRADIENT, SIGN, DIAGONAL, RISE, FALL, FIELDS


# The searches test a run of candidates at once, which vectorizes, and seldom have to look inside.
cdef simd_void find_best(const double* g, const double* hidden, double sign, int count,
                         int* best) noexcept nogil:
    """Set `best` to the k with the largest sign × (g + hidden), or to −1 if all are hidden."""
    cdef double record = -INFINITY
    cdef long long better
    cdef int k, turn, start, found = -1
    for turn in range((count + RUN - 1) // RUN):
        start = turn * RUN
        better = start + RUN > count
        if not better:
            for k in range(RUN):
                better += sign * (g[start + k] + hidden[start + k]) > record
        if better:
            for k in range(start, min(start + RUN, count)):
                if sign * (g[k] + hidden[k]) > record:
                    record, found = sign * (g[k] + hidden[k]), k
    best[0] = found


cdef simd_void find_partner(const double* g, const double* fall, const double* diagonal,
                            const float* row, const int* slot, int top, int count,
                            int* partner) noexcept nogil:
    """Set `partner` to whoever gains most with `top`: (g_i − g_j)² / curvature."""
    cdef double[RUN] square, curvature
    cdef double gap, record = 0, g_top = g[top], own = diagonal[top]
    cdef long long better
    cdef int k, turn, start, run
    for turn in range((count + RUN - 1) // RUN):
        start = turn * RUN
        better, run = 0, min(RUN, count - start)
        for k in range(run):
            gap = g_top - (g[start + k] + fall[start + k])
            square[k] = gap * fabs(gap)
            curvature[k] = max(own + diagonal[start + k] - 2 * <double> row[slot[start + k]],
                               MIN_CURVATURE)
            better += square[k] > record * curvature[k]
        if better:
            for k in range(run):
                if square[k] > record * curvature[k]:
                    record, partner[0] = square[k] / curvature[k], start + k


cdef simd_void lower_gradients(double* g, const int* slot, const float* row_i, const float* row_j,
                               double change_i, double change_j, int count) noexcept nogil:
    cdef int k
    for k in range(count):
        g[k] -= change_i * row_i[slot[k]] + change_j * row_j[slot[k]]


cdef simd_void weigh(const double* row, const double* alpha, const int* slot, int count, int own,
                     double* total, bint* held) noexcept nogil:
    """Set `total` to a sample's Kα, and `held` to whether its `own` slot is among the others."""
    cdef double summed = 0
    cdef int k, found = 0
    for k in range(count):
        summed += alpha[k] * row[slot[k]]
    for k in range(count if own >= 0 else 0):
        found |= slot[k] == own
    total[0], held[0] = summed, found


cdef class Problem:
    """The candidate support vectors of class `positive`, each known by its slot in the cache."""

    cdef readonly Py_ssize_t positive
    cdef double C, tau
    cdef int size
    cdef int[::1] slot
    cdef double[:, ::1] table
    cdef int top, bottom  # Who has the largest gradient that can rise, the least that can fall.
    cdef double g_max, g_min

    def __init__(self, positive, C, tau, slots=(), table=None):
        self.positive, self.C, self.tau, self.size = positive, C, tau, len(slots)
        self.slot = np.array(slots, np.intc)
        self.table = np.zeros((FIELDS, 0)) if table is None else np.array(table[:FIELDS], order='C')
        self.make_room(1)
        self.find_extremes()

    def __reduce__(self):
        return Problem, (self.positive, self.C, self.tau, self.slots, self.members())

    @property
    def slots(self):
        return np.asarray(self.slot)[: self.size]

    @property
    def alpha(self):
        return self.members()[ALPHA]

    @property
    def bias(self):
        return (self.g_max + self.g_min) / 2 if self.has_both_signs() else 0.0

    @property
    def finished(self):
        return not self.g_max - self.g_min > self.tau

    def mirrored(self, positive):
        """Return the same solution as the other of two classes sees it."""
        table = -self.members()
        table[DIAGONAL] *= -1
        table[[RISE, FALL]] = table[[FALL, RISE]]
        return Problem(positive, self.C, self.tau, self.slots, table)

    def start_from(self, const Py_ssize_t[::1] slots, const double[::1] signs,
                   const double[::1] alpha, const double[::1] gradient, const float[::1] diagonal):
        """Make `slots` the candidates, with a feasible `alpha`. `diagonal` is by slot."""
        cdef int k
        self.make_room(slots.shape[0])
        self.size = slots.shape[0]
        for k in range(self.size):
            self.slot[k], self.table[DIAGONAL, k] = slots[k], diagonal[slots[k]]
            self.table[SIGN, k], self.table[GRADIENT, k] = signs[k], gradient[k]
            self.set_alpha(k, alpha[k])
        self.find_extremes()

    def violations(self, const double[:, ::1] rows, const Py_ssize_t[::1] classes,
                   const Py_ssize_t[::1] slots, double[::1] out):
        """Set `out` to g_i − g_j for the worst pair of each sample, given its kernel row.

        `slots` is −1 for a sample without one. A sample that is a candidate already gets 0.
        """
        cdef double total
        cdef bint held
        cdef Py_ssize_t i
        with nogil:
            for i in range(classes.shape[0]):
                weigh(&rows[i, 0], &self.table[ALPHA, 0], &self.slot[0], self.size, slots[i],
                      &total, &held)
                if held:
                    out[i] = 0
                elif not self.has_both_signs():
                    out[i] = INFINITY
                elif classes[i] == self.positive:
                    out[i] = 1 - total - self.g_min
                else:
                    out[i] = self.g_max + 1 + total

    def mark_slots(self, unsigned char[::1] needed):
        cdef int k
        for k in range(self.size):
            needed[self.slot[k]] = True

    def learn(self, Lines lines, const Py_ssize_t[::1] slots, const Py_ssize_t[::1] classes,
              const float[::1] diagonal):
        """PROCESS and REPROCESS once for each sample. A slot of −1 gets only the REPROCESS."""
        cdef Py_ssize_t i
        self.make_room(slots.shape[0])
        with nogil:
            for i in range(slots.shape[0]):
                if slots[i] >= 0:
                    self.process(lines, slots[i], 1 if classes[i] == self.positive else -1,
                                 diagonal[slots[i]])
                if self.g_max - self.g_min > self.tau:
                    self.reprocess(lines)
            self.discard()

    def finish(self, Lines lines):
        """REPROCESS until no pair is τ-violating."""
        cdef int k
        if self.finished:
            return
        cdef double[:, ::1] table = self.table
        cdef int size = self.size
        Finishing(self.slot[:size], table[SIGN, :size], table[ALPHA, :size], table[GRADIENT, :size],
                  table[DIAGONAL, :size], self.C).run(lines, self.tau)
        for k in range(size):
            self.set_alpha(k, table[ALPHA, k])
        self.find_extremes()
        self.discard()

    cdef members(self):
        return np.asarray(self.table)[:, : self.size]

    cdef make_room(self, Py_ssize_t more):
        if self.size + more <= self.slot.shape[0]:
            return
        slot = np.zeros(2 * (self.size + more), np.intc)
        table = np.zeros((FIELDS, len(slot)))
        slot[: self.size], table[:, : self.size] = self.slots, self.members()
        self.slot, self.table = slot, table

    cdef inline bint has_both_signs(self) noexcept nogil:
        return self.top >= 0 and self.bottom >= 0

    cdef inline double highest(self, int k) noexcept nogil:
        return self.C if self.table[SIGN, k] > 0 else 0

    cdef inline double lowest(self, int k) noexcept nogil:
        return 0 if self.table[SIGN, k] > 0 else -self.C

    cdef inline void set_alpha(self, int k, double alpha) noexcept nogil:
        self.table[ALPHA, k] = alpha
        self.table[RISE, k] = 0 if alpha < self.highest(k) else -INFINITY
        self.table[FALL, k] = 0 if alpha > self.lowest(k) else INFINITY

    cdef void find_extremes(self) noexcept nogil:
        cdef const double* g = &self.table[GRADIENT, 0]
        find_best(g, &self.table[RISE, 0], 1, self.size, &self.top)
        find_best(g, &self.table[FALL, 0], -1, self.size, &self.bottom)
        self.g_max = g[self.top] if self.top >= 0 else -INFINITY
        self.g_min = g[self.bottom] if self.bottom >= 0 else INFINITY

    cdef int process(self, Lines lines, int new_slot, double y, double diagonal) except -1 nogil:
        cdef const float* row = row_of(lines, new_slot)
        cdef const double* alpha = &self.table[ALPHA, 0]
        cdef const int* slot = &self.slot[0]
        cdef double g = y
        cdef int k, new = self.size
        for k in range(new):
            g -= alpha[k] * row[slot[k]]
        self.size += 1
        self.slot[new] = new_slot
        self.table[GRADIENT, new], self.table[SIGN, new] = g, y
        self.table[DIAGONAL, new] = diagonal
        self.set_alpha(new, 0)
        if y > 0 and g - self.g_min > self.tau:
            self.step(lines, new, self.bottom)
        elif y < 0 and self.g_max - g > self.tau:
            self.step(lines, self.top, new)
        else:
            self.find_extremes()
        return 0

    cdef int reprocess(self, Lines lines) except -1 nogil:
        """Step on the best pair."""
        cdef int partner = self.bottom
        find_partner(&self.table[GRADIENT, 0], &self.table[FALL, 0], &self.table[DIAGONAL, 0],
                     row_of(lines, self.slot[self.top]), &self.slot[0], self.top, self.size, &partner)
        return self.step(lines, self.top, partner)

    cdef int step(self, Lines lines, int i, int j) except -1 nogil:
        """Raise α_i and lower α_j as far as pays, and update the gradients."""
        cdef const int* slot = &self.slot[0]
        cdef const float* row_i = row_of(lines, slot[i])
        cdef const float* row_j = row_of(lines, slot[j])
        cdef double* g = &self.table[GRADIENT, 0]
        cdef double alpha_i = self.table[ALPHA, i], alpha_j = self.table[ALPHA, j]
        cdef double room_i = self.highest(i) - alpha_i, room_j = alpha_j - self.lowest(j)
        cdef double curvature = (
            self.table[DIAGONAL, i] + self.table[DIAGONAL, j] - 2 * <double> row_i[slot[j]])
        cdef double length = min((g[i] - g[j]) / max(curvature, MIN_CURVATURE), room_i, room_j)
        self.set_alpha(i, self.highest(i) if length == room_i else alpha_i + length)
        self.set_alpha(j, self.lowest(j) if length == room_j else alpha_j - length)
        lower_gradients(g, slot, row_i, row_j, length, -length, self.size)
        self.find_extremes()
        return 0

    cdef void discard(self) noexcept nogil:
        """Drop the candidates with α = 0 that are in no violating pair, and do not set the bias."""
        cdef const double* g = &self.table[GRADIENT, 0]
        cdef int k, count = 0
        if not self.has_both_signs():
            return
        for k in range(self.size):
            if (self.table[ALPHA, k] != 0 or k == self.top or k == self.bottom
                    or g[k] + self.table[RISE, k] > self.g_min
                    or g[k] + self.table[FALL, k] < self.g_max):
                self.swap(k, count)
                count += 1
        self.size = count
        self.find_extremes()

    cdef inline void swap(self, int i, int j) noexcept nogil:
        cdef int field
        if i != j:
            self.slot[i], self.slot[j] = self.slot[j], self.slot[i]
            for field in range(FIELDS):
                self.table[field, i], self.table[field, j] = (
                    self.table[field, j], self.table[field, i])
