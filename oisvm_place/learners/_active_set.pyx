# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The least-squares problem of a fixed active set I, factorized so that changing I is cheap.

    minimize  ½‖w‖² + ½ Σ_I c (y - x·v)²,  on rows x = (1, z) with costs c, and weights v = (b, w).

It has an equation for each column (`Primal`), or one for each member of I (`Dual`). Both keep an
upper triangular Cholesky factor R by rows, which BLAS sees as a lower one by columns.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrmv, dtrsm, dtrsv
from scipy.linalg.cython_lapack cimport dpotrf

from oisvm_place.learners._cholesky cimport MAX_VECTORS, new_matrix, update

cdef enum:
    MAX_UPDATES = 4000  # Of one factor, before rounding is cleared by a fresh one.
    MAX_BORDERS = 8  # New columns that are cheaper to append than a fresh factor.
    GATHERED = MAX_VECTORS  # Rows copied side by side for one matrix product.

# Members for each column. A new dual is the cheaper one to build until it is nearly as large as the
# primal, but a primal is as cheap to update until it is several times as large.
cdef double DUAL_SHARE = 0.95, LEAST_PRIMAL_SHARE = 0.35
cdef double DUAL_HARDNESS = 1e6  # Past this the dual loses too many digits to dependent samples.
cdef double BIAS_CURVATURE = 1e-9  # Keeps H regular when I is empty, and is too small to be felt.
cdef double PLUS = 1, MINUS = -1, ZERO = 0
cdef int ONE = 1


cdef class Rows:
    """What the classes share: rows[:n, :d], the length of the longest z, and room to work in."""

    cdef allocate(self, int height, int width):
        self.stride = width
        self.gathered = new_matrix(GATHERED, width + 1)
        self.square = np.empty((width, width))
        self.in_square = np.empty(height, np.uint8)
        self.costs = np.full(height, self.C)
        self.first, self.second = np.empty((2, width))


cdef ActiveSet new_active_set(Rows p, Py_ssize_t number, unsigned char[::1] active):
    """Return the cheaper form for the samples that are `active`. It has yet to be factorized."""
    cdef int count = np.count_nonzero(active)
    cdef ActiveSet made = Dual(p, count) if suits_dual(p, count, DUAL_SHARE) else Primal(p)
    made.p, made.number, made.active, made.count = p, number, active, count
    return made


cdef inline bint suits_dual(Rows p, int count, double share) noexcept nogil:
    return count < share * p.d and p.hardness <= DUAL_HARDNESS


cdef class ActiveSet:
    """The `count` samples that are `active` for the class `number`, on `width` columns."""

    cdef double target(self, int i) noexcept nogil:
        return 1 if self.p.classes[i] == self.number else -1

    cdef void factorize(self) noexcept nogil:
        """Compute the factor afresh."""

    cdef bint widen(self) noexcept nogil:
        """Begin a solve by taking in the new columns. False if a new set would be cheaper."""

    cdef bint follow(self, const int* flips, int count) noexcept nogil:
        """Take in that `active` has changed at `flips`. False if a new set would be cheaper."""

    cdef void minimum(self, double* v) noexcept nogil:
        """Write the solution to `v`."""

    cdef double curvature(self, double* step) noexcept nogil:
        """Return the objective's second derivative along `step`, which is overwritten."""


cdef class Primal(ActiveSet):
    """H v = g, with H = diag(0, 1, …, 1) + Σ_I c x xᵀ = RᵀR and g = Σ_I c y x.

    The column after R holds R⁻ᵀg. It is updated along with R, which saves a triangular solve.
    """

    cdef double[::1] g
    cdef int stride
    cdef bint has_hessian  # Whether the shared square holds a recent H of this class.

    def __init__(self, Rows p):
        self.factor, self.g = new_matrix(p.stride, p.stride + 1), np.empty(p.stride)
        self.stride = self.factor.shape[1]

    cdef void factorize(self) noexcept nogil:
        cdef int d = self.p.d, info = 1, k
        cdef double inflation = 0
        self.update_hessian()
        while info and inflation < 1e3:  # Only rounding can make H indefinite.
            for k in range(d):
                memcpy(&self.factor[k, k], &self.p.square[k, k], (d - k) * sizeof(double))
                self.factor[k, k] = fabs(self.factor[k, k]) * (1 + inflation)
            dpotrf('L', &d, &self.factor[0, 0], &self.stride, &info)
            inflation = 100 * inflation + 1e-14
        self.width, self.updates = d, 0
        memcpy(&self.p.first[0], &self.g[0], d * sizeof(double))
        dtrsv('L', 'N', 'N', &d, &self.factor[0, 0], &self.stride, &self.p.first[0], &ONE)
        for k in range(d):
            self.factor[k, d] = self.p.first[k]

    cdef bint widen(self) noexcept nogil:
        cdef double* h = &self.p.first[0]
        cdef double times, square, known
        cdef int i, j
        self.has_hessian = False
        if self.p.d - self.width > MAX_BORDERS or self.p.d > self.g.shape[0]:
            return False
        for j in range(self.width, self.p.d):
            memset(h, 0, (j + 1) * sizeof(double))
            self.g[j] = known = 0
            for i in range(self.p.n):
                if self.active[i]:
                    times = self.p.costs[i] * self.p.rows[i, j]
                    add(j + 1, times, &self.p.rows[i, 0], h)
                    self.g[j] += times * self.target(i)
            dtrsv('L', 'N', 'N', &j, &self.factor[0, 0], &self.stride, h, &ONE)
            square = 1 + h[j] - dot(j, h, h)
            if not square > 0.5:  # At least 1, but for rounding.
                return False
            for i in range(j):
                known += h[i] * self.factor[i, j]
                self.factor[i, j + 1], self.factor[i, j] = self.factor[i, j], h[i]
            self.factor[j, j] = sqrt(square)
            self.factor[j, j + 1] = (self.g[j] - known) / self.factor[j, j]
        self.width = self.p.d
        return True

    cdef bint follow(self, const int* flips, int count) noexcept nogil:
        cdef int d = self.p.d, entering = 0, place, sign, i, j, k
        cdef double root
        # In units of d² operations, an update costs about 4 and a factorization about d / 2.
        cdef int fresh_cost = d // 2 + (count if self.has_hessian else self.count)
        cdef bint failed = 4 * count > fresh_cost or count > GATHERED or self.updates > MAX_UPDATES
        for k in range(count):
            i = flips[k]
            sign = 2 * self.active[i] - 1
            self.count += sign
            add(d, sign * self.p.costs[i] * self.target(i), &self.p.rows[i, 0], &self.g[0])
            if not failed:
                # Those that enter go first, so that H is positive definite all the way.
                place = entering if sign > 0 else count - 1 - (k - entering)
                entering += sign > 0
                root = sqrt(self.p.costs[i])
                for j in range(d):
                    self.p.gathered[place, j] = root * self.p.rows[i, j]
                self.p.gathered[place, d] = root * self.target(i)
        if suits_dual(self.p, self.count, LEAST_PRIMAL_SHARE):
            return False
        if not failed:
            self.updates += count
            failed = not update(self.factor, d, d + 1, self.p.gathered, entering, count)
        if failed:
            self.factorize()
        return True

    cdef void minimum(self, double* v) noexcept nogil:
        cdef int k
        for k in range(self.width):
            v[k] = self.factor[k, self.width]
        dtrsv('L', 'T', 'N', &self.width, &self.factor[0, 0], &self.stride, v, &ONE)

    cdef double curvature(self, double* step) noexcept nogil:
        dtrmv('L', 'T', 'N', &self.width, &self.factor[0, 0], &self.stride, step, &ONE)
        return dot(self.width, step, step)

    cdef void update_hessian(self) noexcept nogil:
        """Bring the shared H to the active set: from this solve's last one, if that is nearer."""
        cdef int d = self.p.d, differences = 0, i
        if self.has_hessian:
            for i in range(self.p.n):
                differences += self.active[i] != self.p.in_square[i]
        if not self.has_hessian or differences >= self.count:
            memset(&self.p.in_square[0], 0, self.p.n)
            memset(&self.g[0], 0, d * sizeof(double))
            for i in range(d):
                memset(&self.p.square[i, i], 0, (d - i) * sizeof(double))
                self.p.square[i, i] = 1
            self.p.square[0, 0] = BIAS_CURVATURE * self.p.C / (1000 + self.p.hardness)
            self.accumulate(1, True)
        else:
            self.accumulate(1, False)
            self.accumulate(0, False)
        self.has_hessian = True

    cdef void accumulate(self, bint active, bint into_g) noexcept nogil:
        """Add to H the active rows that it lacks, or subtract the inactive ones that it has."""
        cdef int d = self.p.d, stride = self.p.gathered.shape[1], count = 0, i, j
        cdef double sign = 1 if active else -1, root
        for i in range(self.p.n):
            if self.active[i] == active and self.p.in_square[i] != active:
                self.p.in_square[i] = active
                root = sqrt(self.p.costs[i])
                for j in range(d):
                    self.p.gathered[count, j] = root * self.p.rows[i, j]
                if into_g:
                    add(d, self.p.costs[i] * self.target(i), &self.p.rows[i, 0], &self.g[0])
                count += 1
            if count == GATHERED or (count and i == self.p.n - 1):
                dsyrk(
                    'L', 'N', &d, &count, &sign, &self.p.gathered[0, 0], &stride,
                    &PLUS, &self.p.square[0, 0], &self.p.stride,
                )
                count = 0


cdef class Dual(ActiveSet):
    """G α + b = y and Σ α = 0, with G = Z_I Z_Iᵀ + diag(1/c) = RᵀR. Then w = Z_Iᵀ α.

    A sample that leaves frees its slot without moving the others: its row and column of R become
    those of the identity.
    """

    cdef int[::1] members  # The sample in each slot, or -1.
    cdef int size, slots, stride

    def __init__(self, Rows p, int count):
        self.slots = min(p.stride, count + count // 4 + 32)
        self.factor, self.members = new_matrix(self.slots, self.slots), np.empty(self.slots, 'i')
        self.stride = self.factor.shape[1]

    cdef void factorize(self) noexcept nogil:
        cdef int count = 0, i
        for i in range(self.p.n):
            if self.active[i]:
                self.members[count] = i
                count += 1
        self.size, self.width = 0, self.p.d
        self.append(count)

    cdef bint widen(self) noexcept nogil:
        cdef int count = self.p.d - self.width, j, k
        if count > min(GATHERED, self.p.d // 8):
            return False
        for k in range(self.size if count else 0):
            for j in range(count):
                self.p.gathered[j, k] = (
                    self.p.rows[self.members[k], self.width + j] if self.members[k] >= 0 else 0
                )
        self.width = self.p.d
        update(self.factor, self.size, self.size, self.p.gathered, count, count)
        return True

    cdef bint follow(self, const int* flips, int count) noexcept nogil:
        cdef int entering = 0, k
        for k in range(count):
            entering += self.active[flips[k]]
        cdef int leaving = count - entering
        self.count += entering - leaving
        if self.count > self.slots or not suits_dual(self.p, self.count, 1):
            return False
        cdef int most_slots = min(self.slots, self.count + self.count // 3 + 8)
        if leaving > min(GATHERED, self.p.d // 4) or self.size + entering > most_slots:
            self.factorize()
            return True
        self.free_slots()
        entering = 0
        for k in range(count):
            if self.active[flips[k]]:
                self.members[self.size + entering] = flips[k]
                entering += 1
        self.append(entering)
        return True

    cdef void minimum(self, double* v) noexcept nogil:
        cdef double* alpha = &self.p.first[0]
        cdef double* ones = &self.p.second[0]
        cdef int k
        memset(v, 0, self.width * sizeof(double))
        if not self.count:
            return
        for k in range(self.size):
            ones[k] = self.members[k] >= 0
            alpha[k] = self.target(self.members[k]) if ones[k] else 0
        dtrsv('L', 'N', 'N', &self.size, &self.factor[0, 0], &self.stride, alpha, &ONE)
        dtrsv('L', 'N', 'N', &self.size, &self.factor[0, 0], &self.stride, ones, &ONE)
        v[0] = dot(self.size, ones, alpha) / dot(self.size, ones, ones)
        add(self.size, -v[0], ones, alpha)
        dtrsv('L', 'T', 'N', &self.size, &self.factor[0, 0], &self.stride, alpha, &ONE)
        for k in range(self.size):
            if self.members[k] >= 0:
                add(self.width - 1, alpha[k], &self.p.rows[self.members[k], 1], v + 1)

    cdef double curvature(self, double* step) noexcept nogil:
        cdef double total = dot(self.width - 1, step + 1, step + 1), change
        cdef int k
        for k in range(self.size):
            if self.members[k] >= 0:
                change = dot(self.width, &self.p.rows[self.members[k], 0], step)
                total += self.p.costs[self.members[k]] * change * change
        return total

    cdef void free_slots(self) noexcept nogil:
        """Drop the members that are not active. Their rows of R still count for the others."""
        cdef int leaving = 0, j, k
        for k in reversed(range(self.size)):
            if self.members[k] >= 0 and not self.active[self.members[k]]:
                for j in range(k):
                    self.factor[j, k] = self.p.gathered[leaving, j] = 0
                self.members[k], self.factor[k, k], self.p.gathered[leaving, k] = -1, 1, 0
                for j in range(k + 1, self.size):
                    self.p.gathered[leaving, j], self.factor[k, j] = self.factor[k, j], 0
                leaving += 1
        update(self.factor, self.size, self.size, self.p.gathered, leaving, leaving)

    cdef void append(self, int count) noexcept nogil:
        """Extend R by the `count` members that follow its last slot."""
        if not count:
            return
        cdef int size = self.size, info, k
        cdef double* factor = &self.factor[0, 0]
        cdef double* side = &self.factor[0, size]
        cdef double* corner = &self.factor[size, size]
        if count <= 4:  # A matrix product would spend longer copying.
            self.products_in_place(count)
            for k in range(count):
                dtrsv('L', 'N', 'N', &size, factor, &self.stride, side + k, &self.stride)
        else:
            self.products_gathered(count)
            dtrsm(
                'R', 'L', 'T', 'N', &count, &size, &PLUS, factor, &self.stride, side, &self.stride
            )
        for k in range(size, size + count):
            self.factor[k, k] += 1 / self.p.costs[self.members[k]]
        dsyrk('L', 'N', &count, &size, &MINUS, side, &self.stride, &PLUS, corner, &self.stride)
        dpotrf('L', &count, corner, &self.stride, &info)
        self.size += count

    cdef void products_in_place(self, int count) noexcept nogil:
        """Fill the `count` new columns of R's place with z·z."""
        cdef int j, k
        for k in range(self.size + count):
            for j in range(max(k, self.size), self.size + count):
                self.factor[k, j] = 0 if self.members[k] < 0 else dot(
                    self.width - 1,
                    &self.p.rows[self.members[k], 1],
                    &self.p.rows[self.members[j], 1],
                )

    cdef void products_gathered(self, int count) noexcept nogil:
        cdef int d = self.width - 1, size = self.size, k
        cdef double* new = &self.p.square[size, 0]
        for k in range(size + count):
            if self.members[k] >= 0:
                memcpy(&self.p.square[k, 0], &self.p.rows[self.members[k], 1], d * sizeof(double))
            else:
                memset(&self.p.square[k, 0], 0, d * sizeof(double))
        dgemm(
            'T', 'N', &count, &size, &d, &PLUS, new, &self.p.stride, &self.p.square[0, 0],
            &self.p.stride, &ZERO, &self.factor[0, size], &self.stride,
        )
        dsyrk(
            'L', 'T', &count, &d, &PLUS, new, &self.p.stride, &ZERO, &self.factor[size, size],
            &self.stride,
        )
