# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Lays a reference shape over a scan, and finds the floor of water or silt in it.

A point is up + i right. A bin is 2° about the shape's center, clockwise from the top.
"""

import numpy as np

from libc.math cimport M_PI, NAN, atan2, cos, fabs, fabsf, hypot, pow, sin, sqrtf
from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dposv

from oisvm_place._simd cimport simd_void

SECTORS = BINS

cdef enum:  # The rows of `beams`.
    RANGE, UP, RIGHT, RESIDUAL, BEARING, STEPS, ONES, ROWS

cdef float TUKEY = 4.0  # Deviations at which a bin has no weight left.
cdef int NARROWEST_ANYWHERE = 10  # Bins. Unless it lies below, a narrower chord is no floor,
cdef int NARROWEST_DARK = 25  # nor one that returns no beams and is narrower than this.
cdef float NOWHERE = 1e9
cdef double MOST_DOUBT = 0.012  # Of the radius. With more, the oval is not fitted.
cdef double BIN = 2 * M_PI / BINS
cdef float[BINS] COS, SIN

for _b in range(BINS):
    COS[_b], SIN[_b] = cos((_b + 0.5) * BIN), sin((_b + 0.5) * BIN)


cdef inline float bearing(float x, float y) noexcept nogil:
    """Return atan2(y, x) in bins from 0, to 1e-5 radians (Abramowitz and Stegun, 4.4.49)."""
    cdef float t = min(fabsf(x), fabsf(y)) / (max(fabsf(x), fabsf(y)) + <float>1e-20), s = t * t
    t *= <float>0.9998660 + s * (<float>-0.3302995 + s * (
        <float>0.1801410 + s * (<float>-0.0851330 + s * <float>0.0208351)))
    t *= <float>(BINS / (2 * M_PI))
    t = <float>(BINS / 4.0) - t if fabsf(y) > fabsf(x) else t
    t = <float>(BINS / 2.0) - t if x < 0 else t
    t = <float>BINS - t if y < 0 else t
    return max(<float>0, min(<float>(BINS - 1e-3), t))


cdef simd_void polar(
    const float* ranges, const float* up, const float* right, int count, float x, float y,
    float c, float s, float* radii, float* bearings,
) noexcept nogil:
    """Turn the returns by c + is, and take them about x, y."""
    cdef float u, v
    cdef int i
    for i in range(count):
        u = ranges[i] * (c * up[i] - s * right[i]) - x
        v = ranges[i] * (s * up[i] + c * right[i]) - y
        radii[i], bearings[i] = sqrtf(u * u + v * v), bearing(u, v)


cdef simd_void spread(const float* values, const float* used, int count, float* out) noexcept nogil:
    out[0] = deviation(values, used, count)


cdef inline float dot(const float* a, const float* b) noexcept nogil:
    cdef float total = 0
    cdef int b_
    for b_ in range(BINS):
        total += a[b_] * b[b_]
    return total


cdef simd_void robust_step(
    float* misfits, const float* usable, const float* terms, const double* stiffness, float noise,
    float least, double* step,
) noexcept nogil:
    """Take a least-squares step with Tukey's weights, and take it off the `misfits`."""
    cdef double[TERMS][TERMS] normal
    cdef float[BINS] weights, weighted
    cdef float weight, close = 0, scale = deviation(misfits, usable, BINS)
    cdef int size = TERMS, one = 1, info, b, j, k
    # While nearly half of the wall is in place, the rest is a defect, however much of it there is.
    for b in range(BINS):
        close += usable[b] * (<float>0.55 if fabsf(misfits[b]) < 2 * noise else <float>-0.45)
    scale = <float>1 / (TUKEY * (min(scale, noise) if close > 0 else scale) + least)
    for b in range(BINS):
        weight = max(<float>1 - misfits[b] * scale * misfits[b] * scale, <float>0)
        weights[b] = weight * weight * usable[b]
    for j in range(TERMS):
        for b in range(BINS):
            weighted[b] = weights[b] * terms[j * BINS + b]
        step[j] = dot(weighted, misfits)
        for k in range(j + 1):
            normal[j][k] = dot(weighted, terms + k * BINS)
        normal[j][j] += stiffness[j]
    dposv('U', &size, &one, &normal[0][0], &size, step, &size, &info)
    for j in range(TERMS):
        weight = step[j] = 0 if info else step[j]
        for b in range(BINS):
            misfits[b] -= weight * terms[j * BINS + b]


cdef void drop_strays(const float* ranges, float* residual, int count, float limit) noexcept nogil:
    """Move a return that is far from both of its neighbors to the nearer of them."""
    cdef int i, last = -1, first = -1
    cdef float before, here, after, middle
    for i in range(count):
        if ranges[i] > 0:
            first, last = (i if first < 0 else first), i
    if first < 0:
        return
    before, last = residual[last], first
    for i in range(first + 1, count + 1):
        if i == count or ranges[i] > 0:
            here, after = residual[last], residual[i if i < count else first]
            middle = max(min(before, after), min(max(before, after), here))
            if fabsf(here - middle) > limit:
                residual[last] = middle
            before, last = here, i


cdef float median(float* values, int count) noexcept nogil:
    cdef int i, j
    cdef float value
    for i in range(1, count):
        value, j = values[i], i
        while j and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
    return values[count // 2]


cdef inline double doubt_of(Section section, bint with_oval) noexcept nogil:
    """Return by how many meters the unseen part of the wall raises the deviation of the growth.

    The powers approximate the inverse of the normal matrix for one arc. A whole wall leaves about
    an eighth of the noise, since neighboring beams share some of theirs.
    """
    return 0.12 * section.noise * (pow(max(section.covered, 0.1), -3.5 if with_oval else -2.0) - 1)


cdef inline bint is_resolved(Section section) noexcept nogil:
    return section.covered > 0.5 and doubt_of(section, section.is_round) < MOST_DOUBT * section.radius


cdef class Section:
    """The shape is the reference, grown by `growth` meters and made oval by Re(oval e^-2iθ).

    Its `center` is as seen from the sensor, after turning the scan back by `turn` radians.
    Each fit starts from the last. `covered` is the share of the way around that it rests on.
    """

    def __init__(self):
        self.beams = np.ones((ROWS, 1), np.float32)

    @property
    def resolved(self):
        """Whether enough of the wall is seen, for its noise, to tell the center from the shape."""
        return is_resolved(self)

    @property
    def doubt(self):
        """The meters of deviation that the growth has, over what a whole wall would leave."""
        return doubt_of(self, self.is_round and is_resolved(self))

    def load(
        self, const float[::1] ranges, float nearest, float farthest, float offset,
        const float[:, ::1] rays, const int[::1] sectors, const unsigned char[::1] blind,
        double top, int sense,
    ):
        """Take in a scan whose angle `top` points up, and return its number of returns."""
        cdef int total = ranges.shape[0], repeats = 0, copies, run = 0, found = 0, n = 0, i
        cdef float c = cos(top), s = sin(top), here, last = -1
        if self.beams.shape[1] < total:
            self.beams = np.ones((ROWS, total), np.float32)
        # Some drivers repeat each range to fill their beams. A copy is no further evidence.
        for i in range(1, total):
            found += nearest <= ranges[i] < farthest and ranges[i] > 0
            repeats += nearest <= ranges[i] < farthest and 0 < ranges[i] == ranges[i - 1]
        copies = max(min(<int>(0.7 + found / (found - repeats + 1.0)), total // BINS), 1)
        found = 0
        for i in range(total):
            here = ranges[i] if nearest <= ranges[i] < farthest and ranges[i] > 0 else 0
            found += here > 0
            run, last = (run + 1 if here == last and run + 1 < copies else 0), here
            if not (run or blind[sectors[i]]):
                self.beams[RANGE, n] = max(here + offset, 1e-6) if here else 0
                self.beams[UP, n] = rays[0, i] * c + rays[1, i] * s
                self.beams[RIGHT, n] = sense * (rays[1, i] * c - rays[0, i] * s)
                n += 1
        self.count, self.nearest = n, nearest + offset if nearest else 0
        return found

    def points(self):
        """Return where the beams ended, in their order; 0 for no return."""
        ranges, up, right = np.asarray(self.beams)[:3, : self.count]
        return ranges * (up + 1j * right)

    def reaches(self):
        """Return each beam's direction, and its range over that of the shape or the floor.

        A beam that need not return, from water or from within the least range, counts as 1.
        """
        directions, shares = np.empty((2, self.count))
        cdef double[::1] angles = directions, out = shares
        cdef float reach, toward, gap
        cdef int i, b
        for i in range(self.count):
            angles[i] = bearing(self.beams[UP, i], self.beams[RIGHT, i]) * BIN
            reach = self.expected(cos(angles[i] - self.turn), sin(angles[i] - self.turn), &b)
            out[i] = self.beams[RANGE, i] / reach
            if self.floor[b] < 1.04 * self.shape[b] or reach < self.least_range():
                out[i] = 1
                toward = cos(angles[i] - self.turn - self.down)
                gap = self.floor_distance + self.center.real * cos(self.down) + self.center.imag * sin(self.down)
                if self.beams[RANGE, i] and toward > 0:
                    out[i] = self.beams[RANGE, i] / min(reach, max(gap, 1e-3) / toward)
        return directions, shares

    def start(self, const float[::1] reference, bint is_round, double complex center, double down):
        """Begin afresh with another reference."""
        self.is_round, self.center = is_round, center
        self.oval = self.growth = self.turn = self.noise = self.covered = self.roughness = 0
        self.refer(reference)
        self.set_floor(down, NOWHERE)

    def refer(self, const float[::1] reference):
        cdef int b
        self.radius = 0
        for b in range(BINS):
            self.reference[b] = reference[b]
            self.radius += reference[b] / <double>BINS
        self.draw_shape()

    def set_floor(self, double down, double distance):
        """Put a floor so far from the center, toward the angle `down`."""
        cdef float c = cos(down), s = sin(down), toward
        cdef int b
        self.down, self.floor_distance = down, distance
        for b in range(BINS):
            toward = c * COS[b] + s * SIN[b]
            self.floor[b] = max(distance, 0) / toward if toward > 1e-3 else NOWHERE

    def glance(self):
        """Lay the scan on the last fit, and return two shares of the way around.

        The first has no wall within a quarter of the radius, and the second one twice as far out.
        """
        cdef float gone = 0, far = 0
        cdef int b
        self.draw_shape()
        self.place(False)
        for b in range(BINS):
            if self.returns[b]:
                gone += self.means[b] > <float>0.25 * self.shape[b]
                far += self.means[b] > <float>0.9 * self.shape[b]
            else:
                gone += self.missing[b] > 0 and self.floor[b] > self.shape[b]
        return gone / BINS, far / BINS

    def align(self):
        """After a `glance`, fit the center, the growth, and the oval or else the turn.

        Return the share of the way around that is within a tenth of the radius from it.
        """
        cdef float close = 0
        cdef int b
        with nogil:
            self.converge(True)
            for b in range(BINS):
                close += self.usable[b] * (fabsf(self.smooth[b]) < 0.1 * self.radius)
        return close / BINS

    def prefer(self, double growth, double complex oval, double leeway):
        """Go back to this shape if it fits at most `leeway` times worse; tell if it does."""
        cdef float cap = 3 * deviation(self.smooth, self.usable, BINS) + 2e-3 * self.radius
        cdef double free = self.cost(cap)
        was = self.center, self.growth, self.oval, self.turn
        self.growth, self.oval = growth, oval
        self.draw_shape()
        self.place(False)
        self.converge(False)
        if self.cost(cap) <= leeway * free:
            return True
        self.center, self.growth, self.oval, self.turn = was
        self.draw_shape()
        self.place(True)
        return False

    def misfits(self):
        """Return how far outside the shape each bin is, or NaN; and which are under the floor."""
        misfits, under = np.empty(BINS), np.empty(BINS, bool)
        cdef double[::1] out = misfits
        cdef unsigned char[::1] flags = under.view(np.uint8)
        cdef int b
        for b in range(BINS):
            out[b] = self.smooth[b] if self.returns[b] else NAN
            flags[b] = self.floor[b] < self.shape[b]
        return misfits, under

    def reach(self, double angle):
        """Return how far the shape is from its center at an angle."""
        return self.shape[wrap(<int>(angle / BIN + BINS))]

    def find_floor(self, double toward, bint anywhere):
        """Look for a chord from wall to wall at the angle `toward`, or else `anywhere`.

        Return None if the wall is seen there. Otherwise return the chord's direction, its distance
        from the center, and how many bins show it: as flat returns, and as none. The last value is
        whether both of its ends are in sight. The distance is NaN if it is no floor.
        """
        cdef float limit = max(1.5 * self.noise, 0.004 * self.radius, 2 * self.roughness)
        cdef float flat = max(2.5 * self.noise, 0.025 * self.radius), middle = 0
        cdef float[BINS] depths
        cdef int start = wrap(<int>(toward / BIN + BINS)), left, right, seen = 0, dark = 0, level = 0
        cdef int before = 0, after = 0, run = 0, longest = 0, b, i
        if anywhere:
            for i in range(BINS + BINS // 2):
                run = 0 if self.is_wall(wrap(i), limit) else run + 1
                if run > longest:
                    longest, start = run, wrap(i - run // 2)
        left, right = self.shore(start, -1, limit), self.shore(start, 1, limit)
        for i in range(left + 1, right):
            dark += self.missing[wrap(i)] > 0 and not self.returns[wrap(i)]
        if 3 * dark > right - left:  # Noise lengthens a shore, and the edge of water is sharp.
            while self.returns[wrap(left + 1)] and self.smooth[wrap(left + 1)] > -2 * flat:
                left += 1
            while self.returns[wrap(right - 1)] and self.smooth[wrap(right - 1)] > -2 * flat:
                right -= 1
        if right - left < (6 if not anywhere else NARROWEST_DARK if 3 * dark > right - left else NARROWEST_ANYWHERE):
            return None
        dark = 0
        if right - left > 0.75 * BINS:
            return toward, NAN, 0, 0, False
        cdef int l = wrap(left), r = wrap(right)
        cdef double x = self.shape[l] * COS[l], y = self.shape[l] * SIN[l]
        cdef double down = atan2(x - self.shape[r] * COS[r], self.shape[r] * SIN[r] - y)
        cdef double c = cos(down), s = sin(down), distance = x * c + y * s
        for i in range(left + 1, right):
            b = wrap(i)
            if self.returns[b]:
                depths[seen] = (self.shape[b] + self.means[b]) * (c * COS[b] + s * SIN[b])
                seen += 1
            dark += self.missing[b] > 0 and not self.returns[b]
            if self.returns[b] or self.missing[b]:
                before += i <= left + 4
                after += i >= right - 4
        if seen:
            middle = median(depths, seen)
        if fabs(middle - distance) < limit + 0.8 * flat:
            for i in range(seen):
                level += fabsf(depths[i] - middle) < flat
        if level >= max(3, 0.75 * seen):
            distance = middle
        elif dark >= max(3, 2 * seen) and self.nearest < 0.7 * self.radius:
            level = 0
        else:
            distance = NAN
        return down, distance, level if distance == distance else seen, dark, min(before, after) > 2

    cdef bint is_wall(self, int b, float limit) noexcept nogil:
        return self.returns[b] > 0 and self.smooth[b] * self.upright[b] > -limit

    cdef int shore(self, int start, int step, float limit) noexcept nogil:
        """Return the first of three bins of wall, with no other return between them."""
        cdef int b = start, first = start, run = 0
        for _ in range(BINS):
            if self.is_wall(wrap(b), limit):
                first, run = (first if run else b), run + 1
                if run == 3:
                    return first
            elif self.returns[wrap(b)] or self.missing[wrap(b)]:
                run = 0
            b += step
        return b

    cdef float least_range(self) noexcept nogil:
        """Return the range of a wall from which every beam returns."""
        return self.nearest + 4 * self.noise + 0.01 * self.radius if self.nearest else 0

    cdef float expected(self, float u, float v, int* b) noexcept nogil:
        """Return the range of the shape along the beam u + iv, and set the bin that it meets."""
        cdef float x = self.center.real, y = self.center.imag, along = x * u + y * v, reach = 0
        b[0] = <int>bearing(u, v)
        for _ in range(2):
            reach = self.shape[b[0]]
            reach = along + sqrtf(max(along * along + reach * reach - x * x - y * y, 0))
            b[0] = <int>bearing(reach * u - x, reach * v - y)
        return max(reach, 1e-6)

    cdef void draw_shape(self) noexcept nogil:
        cdef float scale = 1 + self.growth / self.radius, a = self.oval.real, b_ = self.oval.imag
        cdef float least = 0.05 * self.radius, per_radius = 1 / self.radius, slope
        cdef float[BINS + 2] ring
        cdef int b
        for b in range(BINS):
            self.terms[2][b] = self.reference[b] * per_radius
            self.terms[3][b] = COS[b] * COS[b] - SIN[b] * SIN[b]
            self.terms[4][b] = <float>2 * COS[b] * SIN[b]
            ring[b + 1] = self.shape[b] = max(
                least, scale * self.reference[b] + a * self.terms[3][b] + b_ * self.terms[4][b]
            )
        ring[0], ring[BINS + 1] = ring[BINS], ring[1]
        for b in range(BINS):
            slope = (ring[b + 2] - ring[b]) * <float>(BINS / (4 * M_PI))
            self.terms[5][b] = -slope * per_radius
            slope /= ring[b + 1]
            self.terms[0][b], self.terms[1][b] = COS[b] + slope * SIN[b], SIN[b] - slope * COS[b]
            self.upright[b] = <float>1 / sqrtf(<float>1 + slope * slope)

    cdef void place(self, bint finely) noexcept nogil:
        """Bin the beams about the center. One with no return stands where it would have ended."""
        cdef float* ranges = &self.beams[RANGE, 0]
        cdef float* residual = &self.beams[RESIDUAL, 0]
        cdef float* bearings = &self.beams[BEARING, 0]
        cdef float* steps = &self.beams[STEPS, 0]
        cdef float[BINS + 2] ring, sums, counts
        cdef float x = self.center.real, y = self.center.imag, c = cos(self.turn), s = -sin(self.turn)
        cdef float u, v, reach, part, noise, last = 0, margin
        cdef float near = self.least_range()
        cdef int i, b, used = 0
        polar(ranges, &self.beams[UP, 0], &self.beams[RIGHT, 0], self.count, x, y, c, s, residual, bearings)
        memcpy(&ring[1], self.shape, BINS * sizeof(float))
        ring[0], ring[BINS + 1] = ring[BINS], ring[1]
        memset(self.missing, 0, BINS * sizeof(float))
        for i in range(self.count):
            if ranges[i] > 0:
                b = <int>(bearings[i] + <float>0.5)
                part = bearings[i] + <float>0.5 - b
                reach = ring[b] + part * (ring[b + 1] - ring[b])
                residual[i] = min(residual[i] - reach, reach)
                steps[used], last = residual[i] - last, residual[i]
                used += 1
                continue
            u = c * self.beams[UP, i] - s * self.beams[RIGHT, i]
            v = s * self.beams[UP, i] + c * self.beams[RIGHT, i]
            reach = self.expected(u, v, &b)
            self.missing[b] += reach > near
        if finely or not self.noise:
            spread(steps, &self.beams[ONES, 0], used, &noise)
            self.noise = max(noise / sqrtf(2), <float>1e-3 * self.radius)
        drop_strays(ranges, residual, self.count, 3 * self.noise)
        memset(sums, 0, sizeof(sums))
        memset(counts, 0, sizeof(counts))
        for i in range(self.count):
            # Where the wall is at the sensor's least range, only the beams that read long return.
            if ranges[i] > 0 and (
                ranges[i] - residual[i] > near
                or (ranges[i] > near + 3 * self.noise and fabsf(residual[i]) > 6 * self.noise)
            ):
                sums[<int>bearings[i] + 1] += residual[i]
                counts[<int>bearings[i] + 1] += 1
        sums[0], sums[BINS + 1], counts[0], counts[BINS + 1] = sums[BINS], sums[1], counts[BINS], counts[1]
        for b in range(BINS):
            self.returns[b] = counts[b + 1]
            self.means[b] = sums[b + 1] / max(counts[b + 1], <float>1)
            part = counts[b] + counts[b + 1] + counts[b + 2]
            self.smooth[b] = (sums[b] + sums[b + 1] + sums[b + 2]) / max(part, <float>1)
            self.usable[b] = <float>1 if part > 0 else <float>0
        margin = self.floor_distance
        if self.loose_invert:
            margin = min(margin, self.shape[wrap(<int>(self.down / BIN + BINS))])
        margin -= 0.03 * self.radius
        c, s, part = cos(self.down), sin(self.down), 0
        for b in range(BINS):
            self.usable[b] = self.usable[b] if self.shape[b] * (c * COS[b] + s * SIN[b]) < margin else 0
            part += self.usable[b]
        self.covered = part / BINS

    cdef double fit(self, bint freely) noexcept nogil:
        """Move the shape onto the bins, and return how far its wall went at most."""
        cdef double[TERMS] step, total = [0, 0, 0, 0, 0, 0]
        cdef double loose = 0.05, fixed = 1e12
        cdef double oval = loose if freely and self.is_round and is_resolved(self) else fixed
        # Half a wall hardly tells a larger pipe from one that is farther away.
        cdef double growth = fixed if not freely else loose if is_resolved(self) else 30
        cdef double[TERMS] stiffness = [
            loose, loose, growth, oval, oval, fixed if self.is_round else 1.0
        ]
        cdef double turn, x, y
        cdef int j
        for _ in range(3):
            robust_step(self.smooth, self.usable, &self.terms[0][0], stiffness, self.noise, 3e-3 * self.radius, step)
            for j in range(TERMS):
                total[j] += step[j]
        turn, x, y = total[5] / self.radius, self.center.real + total[0], self.center.imag + total[1]
        self.center.real, self.center.imag = x * cos(turn) + y * sin(turn), y * cos(turn) - x * sin(turn)
        self.growth += total[2]
        self.oval.real += total[3]
        self.oval.imag += total[4]
        self.turn += turn
        return hypot(total[0], total[1]) + fabs(total[2]) + hypot(total[3], total[4]) + fabs(total[5])

    cdef void converge(self, bint freely) noexcept nogil:
        cdef bint done
        for attempt in range(6):
            done = self.fit(freely) < 0.015 * self.radius or attempt == 5
            self.draw_shape()
            self.place(done)
            if done:
                return

    cdef double cost(self, float cap) noexcept nogil:
        cdef float total = 0
        cdef int b
        for b in range(BINS):
            total += self.usable[b] * min(fabsf(self.smooth[b]), cap)
        return total / max(self.covered, 0.01)
