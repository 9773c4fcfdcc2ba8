# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The wall's residual about the pipe's center, weighed against the noise of the recent run."""

from libc.math cimport M_PI, NAN, ceil, cos, exp, fabs, floor, hypot, isnan, log, log1p, sin, sqrt

from oisvm_place._simd cimport simd_void

cdef enum:
    BINS = 180
    WIDTHS = 4
    HARMONICS = 4  # From the second.
    PAD = 16

cpdef enum:
    FEATURES = 2 * WIDTHS + HARMONICS + 5

cdef int[WIDTHS] REACH = [1, 3, 7, 15]  # Bins on either side: 6°, 14°, 30° and 62°.
cdef double[HARMONICS + 2][BINS] COS, SIN
cdef double FLOOR = 3.0  # Deviations of noise that are taken off each feature.
cdef double DEPARTURE = 5.0  # Deviations of noise that a sound wall does not reach.
cdef double UNIT = 0.01  # Of the radius: features are linear below it and logarithmic above.
cdef double NARROWEST_VOID = 2.5  # Bins.

for _k in range(HARMONICS + 2):
    for _b in range(BINS):
        COS[_k][_b] = cos(_k * (_b + 0.5) * 2 * M_PI / BINS)
        SIN[_k][_b] = sin(_k * (_b + 0.5) * 2 * M_PI / BINS)


cdef inline double feature(double excess, double deviation, double radius) noexcept nogil:
    """Squash what is left above the noise floor. The floor is soft, so no two scans are equal."""
    cdef double soft = max(excess, 0.0) + deviation / 2 * log1p(exp(-2 * fabs(excess) / deviation))
    return log1p(soft / (UNIT * radius))


cdef struct Window:
    double inward, outward  # The extremes, less their noise floor.
    double significance  # The largest mean, in deviations of its noise.
    double excess  # The same, of the means that are beyond the tolerance.
    double change  # The mean square of the change since the last scan, in variances.


cdef struct Places:  # Of one window, at each bin. Variances are over what independent beams give.
    double[BINS] last  # The sum over the root of the count; 0 if nothing was seen.
    double[BINS] variance  # Far and dark parts of the wall are noisier than the rest.
    double[BINS] surprise  # By how much the last change exceeded that.


cdef simd_void slide(
    const double* sums, const double* counts, int reach, double noise, double variance,
    double tolerance, Places* places, Window* out,
) noexcept nogil:
    """Slide a window over running sums. The mean of n beams has the deviation of one / √n."""
    cdef double[BINS] inward, outward, scores, excess
    cdef double count, total, root, here, deviation, step, change = 0, pairs = 0
    cdef int b
    for b in range(BINS):
        count = counts[b + PAD + reach] - counts[b + PAD - reach - 1]
        total = sums[b + PAD + reach] - sums[b + PAD - reach - 1]
        total = total if count > 1.5 else 0.0
        root = 1 / sqrt(max(count, 1.0))
        here = max(places.variance[b], variance)
        deviation = noise * sqrt(here)
        outward[b] = (total * root - FLOOR * deviation) * root
        inward[b] = (-total * root - FLOOR * deviation) * root
        scores[b] = fabs(total) * root / deviation
        excess[b] = scores[b] if fabs(total) > tolerance * count else 0.0
        step = (total * root - places.last[b]) / noise
        step = min(0.5 * step * step, 9 * here)
        count = 1.0 if total * places.last[b] != 0 else 0.0
        change += count * min(step / variance, 9.0)
        pairs += count
        places.last[b], places.surprise[b] = total * root, count * (step - places.variance[b])
    out[0] = Window(-1e9, -1e9, 0, 0, change / pairs if pairs else 1)
    for b in range(BINS):
        out.inward, out.outward = max(out.inward, inward[b]), max(out.outward, outward[b])
        out.significance, out.excess = max(out.significance, scores[b]), max(out.excess, excess[b])


cdef simd_void dot(const double* a, const double* b, double* out) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(BINS):
        total += a[i] * b[i]
    out[0] = total


cdef class Wall:
    """Measures one scan after another, and learns each statistic's noise from how it changes."""

    cdef double[BINS] residual, seen  # The residual is 0 where it was not seen.
    cdef double[BINS + 2 * PAD] sums, counts
    cdef Places[WIDTHS] places
    cdef double[HARMONICS][2] last_harmonics
    cdef double[WIDTHS + HARMONICS] variances  # Over what independent beams would give.
    cdef double radius, noise, tolerance, returns, coverage
    cdef double scans  # Each counts by how much it taught of the noise.
    cdef int departures  # In a row, before this scan.
    cdef readonly double change  # Of the wall's shape since the last scan; noise gives about 1.
    cdef readonly double significance, severity  # Of the returns.
    cdef readonly double void_arc, void_severity
    cdef readonly int void_sector

    def measure(
        self,
        const float[::1] residuals,
        const float[::1] bearings,
        const int[::1] sectors,
        const unsigned char[::1] blind,
        bint closed,
        double radius,
        double noise,
        double tolerance,
        double[::1] features,
    ):
        """Fill all `features` but the last four, which `compare` adds."""
        cdef double[WIDTHS + HARMONICS] changes
        self.radius, self.noise, self.tolerance = radius, noise, tolerance * radius
        self.significance = self.severity = 0
        with nogil:
            self.resample(residuals, bearings, sectors, blind)
            if not self.scans:
                self.assume_noise(residuals.shape[0])
            self.extremes(&features[0], changes)
            self.harmonics(&features[2 * WIDTHS], &changes[WIDTHS])
            self.find_void(residuals, bearings, sectors, blind, closed)
            features[2 * WIDTHS + HARMONICS] = log1p(self.void_arc * 2 * M_PI / BINS / UNIT)
            self.learn_noise(changes)

    def compare(
        self, double growth, double growth_noise, double shift, double shift_noise,
        double[::1] features,
    ):
        """Add how far the radius and the center are from the recent run's, and the departure."""
        cdef double resized = self.weigh(fabs(growth), growth_noise)
        features[FEATURES - 4] = resized if growth < 0 else 0
        features[FEATURES - 3] = resized if growth > 0 else 0
        features[FEATURES - 2] = self.weigh(shift, shift_noise)
        features[FEATURES - 1] = min(max(self.significance - 1, self.void_severity - 1, 0.0), 1.0)

    def draw(self, double x, double y, double sound, double top, int sense, float[::1] wall):
        """Fill `wall`, about an axis from which the circle is at x, y; return the share lost.

        Its bins go from the scan angle `top`, with the scan angle or against it by `sense`.
        """
        cdef int first = <int>floor(top * BINS / (2 * M_PI) + 0.5) - (sense < 0), b, i
        cdef double lost = 0, circle, reach
        for i in range(BINS):
            b = (first + sense * i + 4 * BINS) % BINS
            circle = self.radius + x * COS[1][b] + y * SIN[1][b]
            reach = circle + self.residual[b]
            wall[i] = reach if self.seen[b] else NAN
            # Only what clearly stands in counts: a hole does not make up for a deposit.
            if circle < sound - 0.5 * self.noise or reach < sound - 1.5 * self.noise:
                reach = min(reach, sound + self.noise) / sound
                lost += self.seen[b] * (1 - reach * reach)
        return max(lost / BINS, 0.0)

    cdef void resample(
        self, const float[::1] residuals, const float[::1] bearings, const int[::1] sectors,
        const unsigned char[::1] blind,
    ) noexcept nogil:
        cdef double[BINS] sums, counts
        cdef double count, total = 0, number = 0
        cdef int i, b
        for b in range(BINS):
            sums[b] = counts[b] = 0
        for i in range(residuals.shape[0]):
            if not (isnan(residuals[i]) or blind[sectors[i]]):
                sums[<int>bearings[i]] += residuals[i]
                counts[<int>bearings[i]] += 1
        for i in range(BINS + 2 * PAD):
            total += sums[(i + BINS - PAD) % BINS]
            number += counts[(i + BINS - PAD) % BINS]
            self.sums[i], self.counts[i] = total, number
        self.returns = max(self.counts[BINS] - self.counts[0], 1.0)
        self.coverage = 0
        for b in range(BINS):
            count = self.counts[b + PAD + 1] - self.counts[b + PAD - 2]
            self.seen[b] = count > 0
            self.residual[b] = (self.sums[b + PAD + 1] - self.sums[b + PAD - 2]) / max(count, 1.0)
            self.coverage += self.seen[b] / <double>BINS

    cdef void assume_noise(self, int beams) noexcept nogil:
        """Until the run shows better, let half as much variance again be shared over 14°."""
        cdef int c, b
        cdef double bins
        for c in range(WIDTHS + HARMONICS):
            bins = 2 * REACH[c] + 1 if c < WIDTHS else BINS
            self.variances[c] = 1 + 0.5 * beams / BINS / (1 / bins + 1 / 7.0)
        for c in range(WIDTHS):
            for b in range(BINS):
                self.places[c].variance[b] = self.variances[c]

    cdef void extremes(self, double* features, double* changes) noexcept nogil:
        cdef Window window
        cdef double deviation, typical
        cdef int w
        for w in range(WIDTHS):
            deviation = self.noise * sqrt(self.variances[w])
            slide(self.sums, self.counts, REACH[w], self.noise, self.variances[w],
                  self.tolerance, &self.places[w], &window)
            typical = deviation / sqrt(self.returns * (2 * REACH[w] + 1) / BINS)
            features[w] = feature(window.inward, typical, self.radius)
            features[WIDTHS + w] = feature(window.outward, typical, self.radius)
            self.significance = max(self.significance, window.significance / DEPARTURE)
            self.severity = max(self.severity, window.excess / DEPARTURE)
            changes[w] = window.change

    cdef void harmonics(self, double* features, double* changes) noexcept nogil:
        cdef double a, b, deviation, scale = 2 / max(self.coverage * BINS, 1.0)
        cdef double* last
        cdef int h
        for h in range(HARMONICS):
            dot(self.residual, COS[h + 2], &a)
            dot(self.residual, SIN[h + 2], &b)
            a, b, last = a * scale, b * scale, self.last_harmonics[h]
            deviation = self.noise * sqrt(2 * self.variances[WIDTHS + h] / self.returns)
            features[h] = self.weigh(hypot(a, b), deviation)
            changes[h] = min((hypot(a - last[0], b - last[1]) / (2 * deviation)) ** 2, 6.0)
            last[0], last[1] = a, b

    cdef double weigh(self, double size, double deviation) noexcept nogil:
        """Count a statistic toward the scan's severity, and return its feature."""
        self.significance = max(self.significance, size / deviation / DEPARTURE)
        if size > self.tolerance:
            self.severity = max(self.severity, size / deviation / DEPARTURE)
        return feature(size - FLOOR * deviation, deviation, self.radius)

    cdef void find_void(
        self, const float[::1] residuals, const float[::1] bearings, const int[::1] sectors,
        const unsigned char[::1] blind, bint closed,
    ) noexcept nogil:
        """Find the longest run of beams without a return, if dropouts do not explain it."""
        cdef int count = residuals.shape[0], run = 0, longest = 0, end = 0, missing = 0, i = 0, j
        cdef double arc, needed, severity
        while i < count or (closed and 0 < run < count):
            j = i if i < count else i - count
            run = run + 1 if isnan(residuals[j]) and not blind[sectors[j]] else 0
            missing += run > 0 and i < count
            if run > longest:
                longest, end = run, j
            i += 1
        self.void_arc, self.void_severity, self.void_sector = 0, 0, -1
        if longest < 2:
            return
        arc = fabs(bearings[end] - bearings[(end + count - longest + 1) % count])
        arc = min(arc, BINS - arc) if 2 * longest < count else BINS / 2.0
        arc *= longest / (longest - 1.0)
        # Chance alone gives a run of this length once in 100,000 scans.
        needed = ceil(log(1e-5 / count) / log(max((missing - longest) / <double>count, 0.02)))
        severity = min((longest + 0.5) / needed, arc / NARROWEST_VOID)
        if severity > 1:
            self.void_arc, self.void_sector = arc, sectors[(end + count - longest // 2) % count]
            self.void_severity = severity

    cdef void learn_noise(self, const double* changes) noexcept nogil:
        """The wall stays from one scan to the next and noise does not, so a change is noise.

        The ends of a defect are changes too, and teach nothing. A departure that goes on must
        teach a little, since it may be noise that is underrated.
        """
        cdef double weight = 1, rate
        cdef bint departs = self.severity > 1
        cdef int c, b
        if self.scans and (departs or self.departures):
            weight = 0.2 if departs and self.departures >= 2 else 0.0
        rate = weight * max(1 / (self.scans + 10), 0.01)
        if self.scans:
            for c in range(WIDTHS + HARMONICS):
                self.variances[c] = max(self.variances[c] * (1 + rate * (changes[c] - 1)), 1.0)
            for c in range(WIDTHS):
                for b in range(BINS):
                    self.places[c].variance[b] += rate * self.places[c].surprise[b]
        self.change = changes[WIDTHS - 1]
        self.departures = min(self.departures + 1, 1000) if departs else 0
        self.scans += weight
