# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The exact incremental SVM for one class against the rest (Cauwenberghs and Poggio, 2001).

With signed coefficients, min(0, Cy) ≤ α ≤ max(0, Cy) and Σ α = 0, let e = y − Kα − b. The model is
optimal when e ≤ 0 wherever α can rise, and e ≥ 0 wherever it can fall. One sample's α is driven
while the margin set S follows so as to keep its e at 0, and samples enter and leave S on the way.

The first member of S is its anchor r. Measuring features from it, K'_ij = K_ij − K_ir − K_rj + K_rr,
takes care of b and of Σ α = 0, and the Cholesky factor of K' over the other members is kept.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, hypot, sqrt
from libc.string cimport memcpy, memset

from oisvm_place._simd cimport simd_void
from oisvm_place.learners._kernel_cache cimport Lines, row_of

import numpy as np

cdef double TOLERANCE = 1e-7  # On e.
cdef double MIN_PIVOT = 1e-9  # Relative to the kernel: below it a sample depends on S.
cdef double MIN_RATE = 1e-11

cdef enum:
    # Ties can make samples enter and leave without end. After this many steps of length zero
    # nobody more enters, and whoever is then left in violation is driven in turn.
    MAX_STALLS = 20

# The rows of a problem's table. A SIGN of 0 marks a sample that is not learned. HELD is 1 for a
# member of S, and 2 for one that was refused during this drive.
cdef enum:
    SIGN, ALPHA, ERROR, HELD, RATE, FIELDS

cdef enum Event:
    ARRIVES, MEETS_MARGIN, MEMBER_LEAVES, OTHER_ENTERS


cdef simd_void add_rows(double* total, const float** rows, const double* weights,
                        int count) noexcept nogil:
    cdef const float* a = rows[0]
    cdef const float* b = rows[1]
    cdef const float* c = rows[2]
    cdef const float* d = rows[3]
    cdef double wa = weights[0], wb = weights[1], wc = weights[2], wd = weights[3]
    cdef int k
    for k in range(count):
        total[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]


cdef simd_void solve_lower(const double* factor, int stride, double* x, int count) noexcept nogil:
    cdef double total
    cdef const double* row
    cdef int i, k
    for i in range(count):
        row, total = factor + <Py_ssize_t> i * stride, 0
        for k in range(i):
            total += row[k] * x[k]
        x[i] = (x[i] - total) / row[i]


cdef simd_void solve_upper(const double* factor, int stride, double* x, int count) noexcept nogil:
    cdef double value
    cdef const double* row
    cdef int i, k
    for i in range(count - 1, -1, -1):
        row = factor + <Py_ssize_t> i * stride
        value = x[i] = x[i] / row[i]
        for k in range(i):
            x[k] -= value * row[k]


cdef class Problem:
    """The coefficients of all samples, in the order of the cache's slots."""

    cdef double C, b
    cdef int size, members
    cdef double[:, ::1] table
    cdef int[::1] member
    cdef double[:, ::1] factor  # Row i belongs to member i + 1.
    cdef double[::1] beta, cosine, sine

    def __init__(self, C, table=None, b=0.0):
        self.C, self.b, self.members = C, b, 0
        self.table = np.zeros((FIELDS, 1)) if table is None else np.pad(table, [(0, 0), (0, 1)])
        self.size = self.table.shape[1] - 1
        self.table[HELD, :] = 0
        self.member, self.factor = np.zeros(0, np.intc), np.zeros((0, 0))
        self.widen_factor()

    def __reduce__(self):
        return Problem, (self.C, self.learned(), self.b)

    @property
    def alpha(self):
        return self.learned()[ALPHA]

    @property
    def bias(self):
        """Return b. Without a sample between its bounds, that is the middle of an interval."""
        sign, alpha, error = self.learned()[:HELD]
        dust = 1e-10 * np.abs(alpha).max(initial=0)
        rising = error[alpha < self.C * (sign > 0) - dust]
        falling = error[alpha > dust - self.C * (sign < 0)]
        return self.b + (rising.max() + falling.min()) / 2 if len(rising) * len(falling) else self.b

    def learn(self, Lines lines, const double[::1] signs):
        """Learn the samples in the next slots, one after another."""
        cdef const float* row
        cdef double error
        cdef int i, k, new
        self.make_room(signs.shape[0])
        cdef const double* alpha = &self.table[ALPHA, 0]
        with nogil:
            for i in range(signs.shape[0]):
                new, error = self.size, signs[i] - self.b
                row = row_of(lines, new)
                for k in range(new):
                    error -= alpha[k] * row[k]
                self.size += 1
                self.table[SIGN, new], self.table[ERROR, new] = signs[i], error
                if self.violation(new) > TOLERANCE:
                    self.restore_optimality(lines)

    def start_from(self, Lines lines, signs, alpha, scores, b):
        """Reach the optimum on a new problem, from any feasible `alpha`. `scores` is Kα + b."""
        self.make_room(len(signs))
        self.size, self.b = len(signs), b
        self.learned()[:HELD] = signs, alpha, signs - scores
        with nogil:
            self.level_margin(lines)
            self.restore_optimality(lines)

    def change_signs(self, Lines lines, const double[::1] signs):
        """Unlearn each sample whose sign differs, and learn it again unless the new one is 0."""
        cdef int k
        with nogil:
            # Those without weight go first, so that they are given none as the others go.
            for k in range(self.size):
                if self.table[SIGN, k] != signs[k] and self.table[ALPHA, k] == 0:
                    self.unlearn(lines, k)
            for k in range(self.size):
                if self.table[SIGN, k] != signs[k]:
                    self.unlearn(lines, k)
            for k in range(self.size):
                self.table[ERROR, k] += signs[k] - self.table[SIGN, k]
                self.table[SIGN, k] = signs[k]
            self.restore_optimality(lines)

    def keep(self, slots):
        """Forget all but the ascending `slots`. The others must have been unlearned."""
        table = self.learned()
        table[:, : len(slots)] = table[:, slots]
        table[:, len(slots) :] = 0
        self.size = len(slots)
        member = np.asarray(self.member)[: self.members]
        member[:] = np.searchsorted(slots, member)

    cdef learned(self):
        return np.asarray(self.table)[:, : self.size]

    cdef make_room(self, int more):
        if self.size + more > self.table.shape[1]:
            self.table = np.pad(self.learned(), [(0, 0), (0, self.size + more)])

    cdef widen_factor(self):
        more = self.member.shape[0] // 2 + 16
        self.member, self.factor = np.pad(self.member, (0, more)), np.pad(self.factor, (0, more))
        self.beta, self.cosine, self.sine = np.zeros((3, self.member.shape[0]))

    cdef inline double bound(self, int k, double direction) noexcept nogil:
        return self.C * self.table[SIGN, k] if self.table[SIGN, k] * direction > 0 else 0

    cdef inline bint can_move(self, int k, double direction) noexcept nogil:
        return self.table[ALPHA, k] != self.bound(k, direction)

    cdef inline double violation(self, int k) noexcept nogil:
        cdef double error = self.table[ERROR, k]
        return fabs(error) if self.can_move(k, error) else 0

    cdef int restore_optimality(self, Lines lines) except -1 nogil:
        """Drive the worst violator until there is none, or far more often than is usual."""
        cdef int k, worst, drives
        cdef double most
        for drives in range(1000 + 20 * self.size):
            worst, most = -1, TOLERANCE
            for k in range(self.size):
                if self.violation(k) > most:
                    worst, most = k, self.violation(k)
            if worst < 0:
                break
            self.drive(lines, worst, 1 if self.table[ERROR, worst] > 0 else -1, True)
            if drives % 64 == 63:
                with gil:
                    PyErr_CheckSignals()
        return 0

    cdef int unlearn(self, Lines lines, int c) except -1 nogil:
        self.withdraw(c)
        if self.table[ALPHA, c] != 0:
            self.drive(lines, c, -self.table[SIGN, c], False)
        self.table[ERROR, c] -= self.table[SIGN, c]
        self.table[SIGN, c] = self.table[ALPHA, c] = 0
        return 0

    cdef int drive(self, Lines lines, int c, double direction, bint to_margin) except -1 nogil:
        """Move α_c in `direction` until it is at its bound, or, if `to_margin`, e_c is 0."""
        cdef int who, stalls = 0, steps_left = 100 + 10 * self.size
        cdef double length
        cdef Event event = OTHER_ENTERS
        self.withdraw(c)
        if self.members == 0:
            self.gather_members(lines, c, TOLERANCE)
        while event != ARRIVES and event != MEETS_MARGIN:
            if self.members == 0 and not self.shift_bias(lines, c, direction, to_margin):
                break
            self.find_rates(lines, c, direction)
            event = self.next_event(c, direction, to_margin, stalls < MAX_STALLS and steps_left > 0,
                                    &length, &who)
            self.advance(self.members + 1, length)  # The driven sample stands behind the members.
            stalls += length == 0
            steps_left -= 1
            if event == ARRIVES:
                self.table[ALPHA, c] = self.bound(c, direction)
            elif event == MEMBER_LEAVES:
                self.leave_at_bound(who)
            else:
                self.enter(lines, who)
        self.forgive_refusals()
        return 0

    cdef int level_margin(self, Lines lines) except -1 nogil:
        """Make S of all who are between their bounds, and bring their e to 0 together."""
        cdef double* beta
        cdef double length
        cdef int i, who = 0
        self.gather_members(lines, -1, INFINITY)
        self.forgive_refusals()
        if self.members == 0:
            return 0
        beta = &self.beta[0]
        while who >= 0:
            for i in range(1, self.members):
                beta[i] = self.table[ERROR, self.member[i]] - self.table[ERROR, self.member[0]]
            solve_lower(&self.factor[0, 0], self.factor.shape[1], beta + 1, self.members - 1)
            solve_upper(&self.factor[0, 0], self.factor.shape[1], beta + 1, self.members - 1)
            beta[0] = 0
            for i in range(1, self.members):
                beta[0] -= beta[i]
            self.combine_rows(lines, self.members)
            length = 1
            who = self.first_to_leave(&length)
            self.advance(self.members, length)
            if who >= 0:
                self.leave_at_bound(who)
        self.add_to_bias(self.table[ERROR, self.member[0]])
        return 0

    cdef void forgive_refusals(self) noexcept nogil:
        cdef int k
        for k in range(self.size):
            self.table[HELD, k] = self.table[HELD, k] == 1

    cdef int gather_members(self, Lines lines, int c, double tolerance) except -1 nogil:
        """Make S, which is not saved, of all but c who are on the margin between their bounds."""
        cdef int k
        for k in range(self.size):
            if (k != c and self.can_move(k, 1) and self.can_move(k, -1)
                    and fabs(self.table[ERROR, k]) <= tolerance):
                self.enter(lines, k)
        return 0

    cdef bint shift_bias(self, Lines lines, int c, double direction, bint to_margin) except -1 nogil:
        """With S empty only b can move. Tell whether it brings c a partner, before c is content."""
        cdef int k, first = c
        cdef double distance = direction * self.table[ERROR, c] if to_margin else INFINITY
        for k in range(self.size):
            if (k != c and self.can_move(k, -direction)
                    and direction * self.table[ERROR, k] < distance):
                first, distance = k, direction * self.table[ERROR, k]
        if distance == INFINITY:
            return False
        self.add_to_bias(direction * distance)
        self.enter(lines, first)
        return first != c

    cdef void add_to_bias(self, double change) noexcept nogil:
        cdef int k
        self.b += change
        for k in range(self.size):
            self.table[ERROR, k] -= change

    cdef int find_rates(self, Lines lines, int c, double direction) except -1 nogil:
        """Set β and RATE: how fast the members' α and everyone's Kα change along the drive."""
        cdef double* beta = &self.beta[0]
        cdef int i
        self.project(lines, c, beta + 1)
        solve_upper(&self.factor[0, 0], self.factor.shape[1], beta + 1, self.members - 1)
        beta[0] = -direction
        for i in range(1, self.members):
            beta[i] *= -direction
            beta[0] -= beta[i]
        self.member[self.members], beta[self.members] = c, direction
        return self.combine_rows(lines, self.members + 1)

    cdef int combine_rows(self, Lines lines, int count) except -1 nogil:
        """Set RATE to the kernel rows of the first `count` of `member`, weighted by β."""
        cdef const float* rows[4]
        cdef double weights[4]
        cdef int i, start
        memset(&self.table[RATE, 0], 0, self.size * sizeof(double))
        for start in range(0, count, 4):
            for i in range(4):
                rows[i] = row_of(lines, self.member[min(start + i, count - 1)])
                weights[i] = self.beta[start + i] if start + i < count else 0
            add_rows(&self.table[RATE, 0], rows, weights, self.size)
        return 0

    cdef Event next_event(self, int c, double direction, bint to_margin, bint may_enter,
                          double* length, int* who) noexcept nogil:
        """Laskov's bookkeeping: find the longest step over which no sample changes its set."""
        cdef const double* error = &self.table[ERROR, 0]
        cdef const double* rate = &self.table[RATE, 0]
        cdef double anchor_rate = rate[self.member[0]], fall, room, steepest = 0
        cdef double longest = fabs(self.bound(c, direction) - self.table[ALPHA, c])
        cdef Event event = ARRIVES
        cdef int place, k
        fall = direction * (rate[c] - anchor_rate)  # The curvature, which may be 0 or negative.
        if to_margin and fall > 0 and direction * error[c] < fall * longest:
            event, longest, who[0] = MEETS_MARGIN, max(direction * error[c] / fall, 0), c
        place = self.first_to_leave(&longest)
        if place >= 0:
            event, who[0] = MEMBER_LEAVES, place
        for k in range(self.size if may_enter else 0):
            fall = rate[k] - anchor_rate
            if fabs(error[k]) > fabs(fall) * longest + TOLERANCE:
                continue
            if (k == c or self.table[HELD, k] or fabs(fall) < MIN_RATE
                    or not self.can_move(k, -fall) or self.violation(k) > TOLERANCE):
                continue
            room = max(error[k] / fall, 0)
            if room < longest or (room == longest and event == OTHER_ENTERS
                                  and fabs(fall) > steepest):
                event, longest, who[0], steepest = OTHER_ENTERS, room, k, fabs(fall)
        length[0] = longest
        return event

    cdef int first_to_leave(self, double* length) noexcept nogil:
        """Cut `length` to where the first member meets its bound, and return its place, or −1."""
        cdef double room
        cdef int i, k, place = -1
        for i in range(self.members):
            k = self.member[i]
            room = fabs(self.bound(k, self.beta[i]) - self.table[ALPHA, k])
            if room < fabs(self.beta[i]) * length[0] and fabs(self.beta[i]) > MIN_RATE:
                length[0], place = room / fabs(self.beta[i]), i
        return place

    cdef void advance(self, int count, double length) noexcept nogil:
        """Move the first `count` of `member` along β, and b so that the anchor's e stays."""
        cdef double* error = &self.table[ERROR, 0]
        cdef const double* rate = &self.table[RATE, 0]
        cdef double anchor_rate = rate[self.member[0]]
        cdef int i, k
        for i in range(count):
            k = self.member[i]
            self.table[ALPHA, k] = min(max(self.table[ALPHA, k] + length * self.beta[i],
                                           self.bound(k, -1)), self.bound(k, 1))
        self.b -= length * anchor_rate
        for k in range(self.size):
            error[k] -= length * (rate[k] - anchor_rate)

    cdef int project(self, Lines lines, int c, double* z) except -1 nogil:
        """Set z = L⁻¹ K'_Sc."""
        cdef int i, anchor = self.member[0]
        cdef const float* row = row_of(lines, c)
        cdef const float* base = row_of(lines, anchor)
        cdef double offset = <double> base[anchor] - <double> row[anchor]
        for i in range(1, self.members):
            z[i - 1] = <double> row[self.member[i]] - <double> base[self.member[i]] + offset
        solve_lower(&self.factor[0, 0], self.factor.shape[1], z, self.members - 1)
        return 0

    cdef int enter(self, Lines lines, int k) except -1 nogil:
        """Add k to S, unless that would leave K' singular or indefinite."""
        cdef double* z
        cdef double own, base, pivot
        cdef int i, anchor = self.member[0]
        if self.members + 2 > self.member.shape[0]:
            with gil:
                self.widen_factor()
        if self.members:
            z = &self.factor[self.members - 1, 0]
            self.project(lines, k, z)
            own, base = row_of(lines, k)[k], row_of(lines, anchor)[anchor]
            pivot = own + base - 2 * <double> row_of(lines, k)[anchor]
            for i in range(self.members - 1):
                pivot -= z[i] * z[i]
            if not pivot > MIN_PIVOT * (fabs(own) + fabs(base)):
                self.table[HELD, k] = 2
                return 0
            z[self.members - 1] = sqrt(pivot)
        self.member[self.members], self.table[HELD, k] = k, 1
        self.members += 1
        return 0

    cdef void withdraw(self, int k) noexcept nogil:
        cdef int i
        for i in range(self.members):
            if self.member[i] == k:
                self.leave(i)
                return

    cdef void leave_at_bound(self, int place) noexcept nogil:
        cdef int k = self.member[place]
        self.table[ALPHA, k] = self.bound(k, self.beta[place])
        self.leave(place)

    cdef void leave(self, int place) noexcept nogil:
        """Remove the member at `place` in S, and rotate the factor back to a triangle."""
        cdef int i, j, first = max(place - 1, 0)
        cdef double origin = self.factor[0, 0], left, right
        cdef double* row
        self.table[HELD, self.member[place]] = 0
        self.members -= 1
        for i in range(place, self.members):
            self.member[i] = self.member[i + 1]
        for i in range(first, self.members - 1):
            row = &self.factor[i, 0]
            memcpy(row, &self.factor[i + 1, 0], (i + 2) * sizeof(double))
            if place == 0:  # The rows are coordinates, and the next member is the new origin.
                row[0] -= origin
            left = row[first]
            for j in range(first, i):
                right = row[j + 1]
                row[j] = self.cosine[j] * left + self.sine[j] * right
                left = self.cosine[j] * right - self.sine[j] * left
            row[i] = hypot(left, row[i + 1])
            self.cosine[i], self.sine[i] = left / row[i], row[i + 1] / row[i]
