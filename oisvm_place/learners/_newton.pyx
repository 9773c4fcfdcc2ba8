# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Newton's method for one class against the rest, on rows x = (1, z) and weights v = (b, w).

    minimize  ½‖w‖² + ½ Σ c max(0, r)²,  where r = 1 - y x·v is a sample's shortfall, and c its cost.

While the active set I = {r > 0} is fixed, that is a least-squares problem. A step solves it, finds
the samples that would enter or leave I there, and goes as far as the objective falls. It is done
when no sample would.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy

from oisvm_place._simd cimport simd_void
from oisvm_place.learners._active_set cimport ActiveSet, Rows, add, dot, new_active_set
from oisvm_place.learners._cholesky cimport prefetch

cdef enum:
    MAX_STEPS = 1000
    # The first steps go the whole way if few samples flip: that seldom overshoots, and saves time.
    FULL_STEPS = 4
    FEW_FLIPS = 16
    FULL_SCALE = 32000  # The length of a coarse vector; the product of two fits in 32 bits.
    AHEAD = 6  # Coarse rows that are fetched before their turn.

cdef double TOLERANCE = 1e-9  # A shortfall this near to zero may count as either sign.
cdef double ROUNDING = 1e-14


cdef simd_void coarsen(int n, const double* x, double scale, short* out) noexcept nogil:
    cdef int j
    for j in range(n):
        out[j] = <short><int>(x[j] * scale + copysign(0.5, x[j]))


cdef simd_void coarse_dots(
    const short* rows, Py_ssize_t stride, int n, const short* w, const int* which, int count,
    double* out,
) noexcept nogil:
    cdef const short* row
    cdef int i, j, total
    for i in range(count):
        row = rows + which[i] * stride
        if i + AHEAD < count:
            for j in range(0, n, 32):
                prefetch(rows + which[i + AHEAD] * stride + j, 0, 2)
        total = 0
        for j in range(n & ~15):
            total += row[j] * w[j]
        out[i] = total


cdef class Problem(Rows):
    """The rows, and a 16-bit copy of them that tells most shortfalls' signs."""

    cdef double radius
    cdef short[:, ::1] coarse
    cdef short[::1] coarse_weights
    cdef double[::1] squares, before, after, step
    cdef int[::1] flips

    def __init__(self, double C):
        self.C = C

    def extend(
        self, const double[:, ::1] rows, const Py_ssize_t[::1] classes, int n, int d,
        const double[::1] costs,
    ):
        """Use rows[:n, :d] and their `costs`, or C for None. What came before is unchanged."""
        if not self.n or rows.shape[0] != self.rows.shape[0] or rows.shape[1] != self.stride:
            self.allocate(rows.shape[0], rows.shape[1])
        self.rows, self.classes = rows, classes
        if costs is not None:
            self.costs[:n] = costs
        cdef int i, first
        with nogil:
            for i in range(self.n if d == self.d else 0, n):
                first = self.d if i < self.n else 1
                self.squares[i] += dot(d - first, &rows[i, first], &rows[i, first])
                self.longest = max(self.longest, sqrt(self.squares[i]))
            if self.longest >= self.radius:
                self.radius, self.n = 1.1 * self.longest + 1e-100, 0
            for i in range(self.n if d == self.d else 0, n):
                first = self.d if i < self.n else 1
                coarsen(
                    d - first, &rows[i, first], FULL_SCALE / self.radius, &self.coarse[i, first - 1]
                )
        self.n, self.d, self.hardness = n, d, self.C * self.longest * self.longest

    cdef allocate(self, int height, int width):
        Rows.allocate(self, height, width)
        self.n = 0
        self.coarse = np.zeros((height, (width + 15) & ~15), np.int16)
        self.coarse_weights = np.zeros(self.coarse.shape[1], np.int16)
        self.squares, self.before, self.after = np.zeros((3, height))
        self.flips = np.empty(height, np.intc)
        self.step = np.empty(width)


cdef class Hinge:
    """One class's solution, and what makes the next one quick."""

    cdef Problem p
    cdef Py_ssize_t number
    cdef int seen, solved  # The rows and columns for which v is the optimum.
    cdef double[::1] v, probe
    cdef unsigned char[::1] active
    cdef ActiveSet system  # None unless it is in step with `active`.
    # No shortfall moves by more than ‖z‖‖Δw‖ + |Δb|. `travel` sums that over the points
    # probed, and a sample needs no look until it passes the sample's `due`.
    cdef double travel
    cdef double[::1] due

    def __init__(self, Problem problem, Py_ssize_t number, start):
        self.p, self.number = problem, number
        self.v, self.probe = np.array([start, start])
        self.due, self.active = np.zeros(0), np.zeros(0, np.uint8)

    @property
    def weights(self):
        return np.asarray(self.v)[: self.p.d]

    def solve(self, Py_ssize_t room):
        """Find the optimum. Keep the factor if it fits in `room` bytes, and return its bytes."""
        cdef int count
        self.reserve()
        with nogil:
            count = self.find_flips(self.seen)
            if count or self.solved != self.p.d:
                self.descend(count)
            else:
                self.seen = self.p.n
        if self.system is not None:
            if 8 * self.system.factor.shape[0] * self.system.factor.shape[1] <= room:
                return 8 * self.system.factor.shape[0] * self.system.factor.shape[1]
            self.system = None
        return 0

    cdef reserve(self):
        cdef int height = self.p.rows.shape[0], width = self.p.stride
        if self.due.shape[0] < height:
            self.due, self.active = padded(self.due, height), padded(self.active, height)
            if self.system is not None:
                self.system.active = self.active
        if self.v.shape[0] < width:
            self.v, self.probe = padded(self.v, width), padded(self.probe, width)

    cdef int descend(self, int count) except -1 nogil:
        cdef double* step = &self.p.step[0]
        cdef int d = self.p.d, taken, k
        cdef bint usable = self.system is not None and self.system.widen()
        for taken in range(MAX_STEPS):
            for k in range(count):
                self.active[self.p.flips[k]] ^= 1
            if not (usable and self.system.follow(&self.p.flips[0], count)):
                with gil:
                    self.system = new_active_set(self.p, self.number, self.active)
                self.system.factorize()
                usable = True
            self.system.minimum(step)
            if not dot(d, step, step) < INFINITY:
                break
            self.move_probe(step)
            count = self.find_flips(0)
            if count and (taken >= FULL_STEPS or count > FEW_FLIPS):
                count = self.search_line(count)
                continue
            memcpy(&self.v[0], step, d * sizeof(double))
            if not count:
                self.seen, self.solved = self.p.n, d
                return 0
        self.move_probe(&self.v[0])  # Keep the best so far, and start afresh from it next time.
        self.seen = self.solved = 0
        with gil:
            self.system = None
        return 0

    cdef inline double target(self, int i) noexcept nogil:
        return 1 if self.p.classes[i] == self.number else -1

    cdef inline double shortfall(self, int i, const double* v) noexcept nogil:
        return 1 - self.target(i) * dot(self.p.d, &self.p.rows[i, 0], v)

    cdef void move_probe(self, const double* to) noexcept nogil:
        cdef double* probe = &self.probe[0]
        cdef int d = self.p.d
        add(d, -1, to, probe)
        self.travel += fabs(probe[0]) + self.p.longest * sqrt(dot(d - 1, probe + 1, probe + 1))
        memcpy(probe, to, d * sizeof(double))

    cdef int find_flips(self, int first) noexcept nogil:
        """List the samples from `first` on that are on the wrong side of I at the probe."""
        cdef int d = self.p.d, looks = 0, count = 0, i, k
        cdef int* flips = &self.p.flips[0]
        cdef double* after = &self.p.after[0]
        cdef double* due = &self.due[0]
        cdef double* probe = &self.probe[0]
        cdef double travel = self.travel, r, gap, side
        # An active sample pulls on the scores by its shortfall times the hardness.
        cdef double active_tolerance = max(TOLERANCE / max(1, 1e-3 * self.p.hardness), ROUNDING)
        for i in range(first, self.p.n):
            flips[looks] = i
            looks += due[i] <= travel
        cdef double length = sqrt(dot(d - 1, probe + 1, probe + 1)) + 1e-100
        cdef double unit = self.p.radius * length / FULL_SCALE / FULL_SCALE
        cdef double error = unit * (FULL_SCALE * sqrt(d) + d)  # Each entry is off by at most ½.
        coarsen(d - 1, probe + 1, FULL_SCALE / length, &self.p.coarse_weights[0])
        coarse_dots(
            &self.p.coarse[0, 0], self.p.coarse.shape[1], d + 14, &self.p.coarse_weights[0],
            flips, looks, after,
        )
        for k in range(looks):
            i = flips[k]
            side = 2 * self.active[i] - 1
            gap = side * (1 - self.target(i) * (probe[0] + unit * after[k])) - error
            if gap <= 0:
                r = self.shortfall(i, probe)
                gap = side * r
                if gap < -(active_tolerance if self.active[i] else TOLERANCE):
                    flips[count], after[count] = i, r
                    count += 1
            due[i] = travel + gap
        return count

    cdef int search_line(self, int count) noexcept nogil:
        """Move v toward the probe while the objective falls, and list the flips on the way.

        A sample on the same side at both ends stays there, so only the flips bend the parabola.
        """
        cdef int d = self.p.d, crossed = 0, k
        cdef int* flips = &self.p.flips[0]
        cdef double* before = &self.p.before[0]
        cdef double* after = &self.p.after[0]
        cdef double* step = &self.p.step[0]
        cdef double low = 0, high = 1, t, slope, curvature, change
        add(d, -1, &self.v[0], step)
        curvature = self.system.curvature(step)
        for k in range(count):
            before[k] = self.shortfall(flips[k], &self.v[0])
        while high - low > 1e-6 * high and high > 1e-12:
            t = (low + high) / 2
            slope = (t - 1) * curvature
            for k in range(count):
                change = after[k] - before[k]
                slope += self.p.costs[flips[k]] * change * max(
                    0.0, copysign(1, after[k]) * (before[k] + t * change)
                )
            low, high = (low, t) if slope > 0 else (t, high)
        for k in range(d):
            self.v[k] += high * (self.probe[k] - self.v[k])
        for k in range(count):
            if after[k] * (before[k] + high * (after[k] - before[k])) > 0:
                flips[crossed] = flips[k]
                crossed += 1
        return crossed


cdef padded(array, int length):
    longer = np.zeros_like(array, shape=length)
    longer[: len(array)] = array
    return longer
