# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Newton's method for one class against the rest, on rows x = (1, z) and weights v = (b, w).

    minimize  ½‖w‖² + (C/2) Σ max(0, r)²,  where r = 1 - y x·v is a sample's shortfall.

While the active set I = {r > 0} is fixed, the minimum solves H v = g, with H = diag(0, 1, …, 1)
+ C Σ_I x xᵀ and g = C Σ_I y x. A step solves that, finds the samples that would enter or leave I
there, and goes as far as the objective falls. It is done when no sample would.
"""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport daxpy, ddot, dsyrk, dtrmv, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from oisvm_place._simd cimport simd_void

cdef enum:
    MAX_STEPS = 300
    MAX_UPDATES = 4000  # Of one factor, before rounding is cleared by a fresh one.
    MAX_BORDERS = 8  # New columns that are cheaper to append than a fresh factor.
    GATHERED = 192  # Rows copied side by side for one matrix product.
    FULL_SCALE = 32000  # The length of a coarse vector; the product of two fits in 32 bits.

cdef double TOLERANCE = 1e-9  # A shortfall this near to zero may count as either sign.
cdef double BIAS_CURVATURE = 1e-12  # Keeps H regular when I is empty.
cdef int ONE = 1


cdef inline double dot(int n, const double* x, const double* y) noexcept nogil:
    return ddot(&n, <double*>x, &ONE, <double*>y, &ONE)


cdef inline void add(int n, double times, const double* x, double* y) noexcept nogil:
    daxpy(&n, &times, <double*>x, &ONE, y, &ONE)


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
        total = 0
        for j in range(n & ~15):
            total += row[j] * w[j]
        out[i] = total


cdef simd_void rotate(
    double* factor, Py_ssize_t stride, int d, double* vectors, int entering, int count, bint* failed
) noexcept nogil:
    """Add to RᵀR the squares of the first `entering` vectors, and subtract the others'."""
    cdef double* row
    cdef double* x
    cdef double sign, square, c, s, inverse, mixed, value
    cdef int i, j, k
    for k in range(d):
        row = factor + k * stride
        for i in range(count):
            x = vectors + i * stride
            sign = 1 if i < entering else -1
            s = x[k] / row[k]
            square = 1 + sign * s * s
            if not square > 1e-6:  # The subtraction would cancel too many digits.
                failed[0] = True
                return
            c = sqrt(square)
            inverse = 1 / c
            mixed = sign * s * inverse
            row[k] *= c
            for j in range(k + 1, d):
                value = inverse * row[j] + mixed * x[j]
                x[j] = c * x[j] - s * value
                row[j] = value


cdef class Problem:
    """What the classes share: the rows, a 16-bit copy of them, and room to work in."""

    cdef double C, longest, radius
    cdef int n, d, stride
    cdef const double[:, ::1] rows
    cdef const Py_ssize_t[::1] classes
    cdef short[:, ::1] coarse
    cdef short[::1] coarse_weights
    cdef double[::1] squares, before, after, step
    cdef double[:, ::1] gathered, hessian
    cdef int[::1] flips
    cdef unsigned char[::1] in_hessian

    def __init__(self, double C):
        self.C = C

    def extend(self, const double[:, ::1] rows, const Py_ssize_t[::1] classes, int n, int d):
        """Use rows[:n, :d], in which what was given before is unchanged."""
        if not self.n or rows.shape[0] != self.rows.shape[0] or rows.shape[1] != self.stride:
            self.allocate(rows.shape[0], rows.shape[1])
        self.rows, self.classes = rows, classes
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
        self.n, self.d = n, d

    cdef allocate(self, int height, int width):
        self.n, self.stride = 0, width
        self.coarse = np.zeros((height, (width + 15) & ~15), np.int16)
        self.coarse_weights = np.zeros(self.coarse.shape[1], np.int16)
        self.squares, self.before, self.after = np.zeros((3, height))
        self.flips = np.empty(height, np.intc)
        self.in_hessian = np.empty(height, np.uint8)
        self.step = np.empty(width)
        self.gathered = np.empty((GATHERED, width))
        self.hessian = np.empty((width, width))


cdef class Hinge:
    """One class's solution, and what makes the next one quick."""

    cdef Problem p
    cdef Py_ssize_t number
    cdef int seen, solved  # The rows and columns for which v is the optimum.
    cdef int factored, updates, active_count
    cdef bint has_hessian
    cdef double[::1] v, g, probe
    cdef double[:, ::1] factor  # Upper triangular R, with RᵀR = H.
    cdef unsigned char[::1] active
    # No shortfall moves by more than ‖z‖‖Δw‖ + |Δb|. `travel` sums that over the points probed,
    # and a sample needs no look until it passes the sample's `due`.
    cdef double travel
    cdef double[::1] due

    def __init__(self, Problem problem, Py_ssize_t number, start):
        self.p, self.number = problem, number
        self.v, self.probe = np.array([start, start])
        self.g, self.due, self.active = np.zeros(0), np.zeros(0), np.zeros(0, np.uint8)
        self.factor = None

    @property
    def weights(self):
        return np.asarray(self.v)[: self.p.d]

    def solve(self, bint keep_factor):
        cdef int count
        self.reserve()
        with nogil:
            count = self.find_flips(self.seen)
        if count or self.solved != self.p.d:
            self.reserve_factor()
            with nogil:
                self.border()
                self.descend(count)
        else:
            self.seen = self.p.n
        if not keep_factor:
            self.factor, self.factored = None, 0

    cdef reserve(self):
        cdef int height = self.p.rows.shape[0], width = self.p.stride
        if self.due.shape[0] < height:
            self.due, self.active = padded(self.due, height), padded(self.active, height)
        if self.g.shape[0] < width:
            self.v, self.g = padded(self.v, width), padded(self.g, width)
            self.probe = padded(self.probe, width)

    cdef reserve_factor(self):
        if self.factor is None or self.factor.shape[0] != self.p.stride:
            self.factor, self.factored = np.empty((self.p.stride, self.p.stride)), 0

    cdef void descend(self, int count) noexcept nogil:
        cdef int d = self.p.d
        self.has_hessian = False
        for _ in range(MAX_STEPS):
            self.apply_flips(count)
            memcpy(&self.p.step[0], &self.g[0], d * sizeof(double))
            dtrsv('L', 'N', 'N', &d, &self.factor[0, 0], &self.p.stride, &self.p.step[0], &ONE)
            dtrsv('L', 'T', 'N', &d, &self.factor[0, 0], &self.p.stride, &self.p.step[0], &ONE)
            if not dot(d, &self.p.step[0], &self.p.step[0]) < INFINITY:
                break
            self.move_probe(&self.p.step[0])
            count = self.find_flips(0)
            if count == 0:
                memcpy(&self.v[0], &self.probe[0], d * sizeof(double))
                self.seen, self.solved = self.p.n, d
                return
            count = self.search_line(count)
        self.move_probe(&self.v[0])  # Keep the best so far, and start afresh from it next time.
        self.seen = self.solved = self.factored = 0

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
                if gap < -TOLERANCE:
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
        dtrmv('L', 'T', 'N', &d, &self.factor[0, 0], &self.p.stride, step, &ONE)
        curvature = dot(d, step, step) / self.p.C
        for k in range(count):
            before[k] = self.shortfall(flips[k], &self.v[0])
        while high - low > 1e-6 * high and high > 1e-12:
            t = (low + high) / 2
            slope = (t - 1) * curvature
            for k in range(count):
                change = after[k] - before[k]
                slope += change * max(0.0, copysign(1, after[k]) * (before[k] + t * change))
            low, high = (low, t) if slope > 0 else (t, high)
        for k in range(d):
            self.v[k] += high * (self.probe[k] - self.v[k])
        for k in range(count):
            if after[k] * (before[k] + high * (after[k] - before[k])) > 0:
                flips[crossed] = flips[k]
                crossed += 1
        return crossed

    cdef void apply_flips(self, int count) noexcept nogil:
        """Move the listed samples into or out of I, and bring g and the factor in step."""
        cdef int d = self.p.d, entering = 0, place, sign, i, j, k
        cdef double root = sqrt(self.p.C)
        # In units of d² operations, an update costs about 4 and a factorization about d / 2.
        cdef int fresh_cost = d // 2 + (count if self.has_hessian else self.active_count)
        cdef bint failed = (
            self.factored != d or 4 * count > fresh_cost or count > GATHERED
            or self.updates > MAX_UPDATES
        )
        for k in range(count):
            i = self.p.flips[k]
            self.active[i] ^= 1
            sign = 2 * self.active[i] - 1
            self.active_count += sign
            add(d, sign * self.p.C * self.target(i), &self.p.rows[i, 0], &self.g[0])
            if not failed:
                # Those that enter go first, so that H is positive definite all the way.
                place = entering if sign > 0 else count - 1 - (k - entering)
                entering += sign > 0
                for j in range(d):
                    self.p.gathered[place, j] = root * self.p.rows[i, j]
        if not failed:
            self.updates += count
            rotate(
                &self.factor[0, 0], self.p.stride, d, &self.p.gathered[0, 0], entering, count,
                &failed,
            )
        if failed:
            self.factorize()

    cdef void factorize(self) noexcept nogil:
        cdef int d = self.p.d, info = 1, k
        cdef double inflation = 0
        self.update_hessian()
        while info and inflation < 1e3:  # Only rounding can make H indefinite.
            for k in range(d):
                memcpy(&self.factor[k, k], &self.p.hessian[k, k], (d - k) * sizeof(double))
                self.factor[k, k] = fabs(self.factor[k, k]) * (1 + inflation)
            dpotrf('L', &d, &self.factor[0, 0], &self.p.stride, &info)
            inflation = 100 * inflation + 1e-14
        self.factored, self.updates = d, 0

    cdef void update_hessian(self) noexcept nogil:
        """Bring the shared H to the active set: from this solve's last one, if that is nearer."""
        cdef int d = self.p.d, differences = 0, i
        if self.has_hessian:
            for i in range(self.p.n):
                differences += self.active[i] != self.p.in_hessian[i]
        if not self.has_hessian or differences >= self.active_count:
            memset(&self.p.in_hessian[0], 0, self.p.n)
            memset(&self.g[0], 0, d * sizeof(double))
            for i in range(d):
                memset(&self.p.hessian[i, i], 0, (d - i) * sizeof(double))
                self.p.hessian[i, i] = 1 if i else BIAS_CURVATURE * self.p.C
            self.accumulate(1, True)
        else:
            self.accumulate(1, False)
            self.accumulate(0, False)
        self.has_hessian = True

    cdef void accumulate(self, bint active, bint into_g) noexcept nogil:
        """Add to H the active rows that it lacks, or subtract the inactive ones that it has."""
        cdef int d = self.p.d, count = 0, i
        cdef double times = self.p.C if active else -self.p.C, one = 1
        for i in range(self.p.n):
            if self.active[i] == active and self.p.in_hessian[i] != active:
                self.p.in_hessian[i] = active
                memcpy(&self.p.gathered[count, 0], &self.p.rows[i, 0], d * sizeof(double))
                if into_g:
                    add(d, times * self.target(i), &self.p.rows[i, 0], &self.g[0])
                count += 1
            if count == GATHERED or (count and i == self.p.n - 1):
                dsyrk(
                    'L', 'N', &d, &count, &times, &self.p.gathered[0, 0], &self.p.stride,
                    &one, &self.p.hessian[0, 0], &self.p.stride,
                )
                count = 0

    cdef void border(self) noexcept nogil:
        """Extend g and the factor by the new basis vectors' columns, if they are few."""
        cdef double* h = &self.p.step[0]
        cdef double times, square
        cdef int i, j
        while self.factored and 0 < self.p.d - self.factored <= MAX_BORDERS:
            j = self.factored
            memset(h, 0, (j + 1) * sizeof(double))
            self.g[j] = 0
            for i in range(self.seen):
                if self.active[i]:
                    times = self.p.C * self.p.rows[i, j]
                    add(j + 1, times, &self.p.rows[i, 0], h)
                    self.g[j] += times * self.target(i)
            dtrsv('L', 'N', 'N', &j, &self.factor[0, 0], &self.p.stride, h, &ONE)
            square = 1 + h[j] - dot(j, h, h)
            h[j] = sqrt(square)
            for i in range(j + 1):
                self.factor[i, j] = h[i]
            self.factored = j + 1 if square > 0.5 else 0  # At least 1, but for rounding.


cdef padded(array, int length):
    return np.pad(array, (0, length - len(array)))
