# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""What is left of the wall once its shape is taken off, weighed against the noise of the run."""

import numpy as np

from libc.math cimport M_PI, NAN, ceil, cos, exp, fabs, fabsf, hypot, log, log1p, sin, sqrt, sqrtf

from oisvm_place._simd cimport simd_void
from oisvm_place.pipes.geometry._section cimport BINS, Section, deviation, wrap

cdef enum:
    WIDTHS = 4
    HARMONICS = 4  # From the second.
    PAD = 16

cpdef enum:
    FEATURES = 2 * WIDTHS + HARMONICS + 5

cpdef enum:  # What `Wall.features` describes.
    LOCAL, OVAL, FLOOR, LASTING

cdef int[WIDTHS] REACH = [1, 3, 7, 15]  # Bins on either side: 6°, 14°, 30° and 62°.
cdef float[HARMONICS + 2][BINS] COS, SIN
cdef float NOISE_FLOOR = 3.0  # Deviations of noise that are taken off each feature.
cdef float DEPARTURE = 5.0  # Deviations of noise that a sound wall does not reach.
cdef float ROUGH = 4.5  # The same, of its roughness.
cdef float ROUGHEST = 0.1  # Of the radius. A deeper departure is never excused as roughness.
cdef double UNIT = 0.01  # Of the radius: features are linear below it and logarithmic above.
cdef double NARROWEST_VOID = 2.5  # Bins.
cdef float GAP_DEPTH = 0.016  # Meters. What is shallower may be a joint's gap, unless it is
cdef float GAP_LENGTH = 0.035  # longer than this.
LONGEST_GAP = GAP_LENGTH
cdef double MEMORY = 1.0  # Meters over which the lasting part and the roughness are learned.

for _k in range(HARMONICS + 2):
    for _b in range(BINS):
        COS[_k][_b] = cos(_k * (_b + 0.5) * 2 * M_PI / BINS)
        SIN[_k][_b] = sin(_k * (_b + 0.5) * 2 * M_PI / BINS)


cdef inline double feature(double excess, double noise, double radius) noexcept nogil:
    """Squash what is left above the noise floor. The floor is soft, so no two scans are equal."""
    cdef double soft = max(excess, 0.0) + noise / 2 * log1p(exp(-2 * fabs(excess) / noise))
    return log1p(soft / (UNIT * radius))


cdef struct Window:  # One width, at each bin.
    float[BINS] mean
    float[BINS] root  # Of the number of returns; 0 if there are too few.
    float[BINS] used
    float[BINS] last  # The last scan's mean times its root.
    float[BINS] variance  # Over what independent beams give. Far and dark parts are noisier.
    float typical  # The same, of all bins.
    float roughness  # Of the means around the wall, in meters.


cdef void accumulate(const float* values, const float* weights, float* sums) noexcept nogil:
    """Fill running sums that go PAD bins past either end."""
    cdef float total = 0
    cdef int i, b = BINS - PAD
    for i in range(BINS + 2 * PAD):
        total += values[b] * weights[b] if values else weights[b]
        sums[i], b = total, b + 1 if b + 1 < BINS else 0


cdef simd_void slide(const float* sums, const float* counts, int reach, Window* w) noexcept nogil:
    """A window with a fraction of its usual returns may hold nothing but strays."""
    cdef float count, fewest = max((counts[BINS] - counts[0]) * (2 * reach + 1) / (4 * BINS), 1.5)
    cdef int b
    for b in range(BINS):
        count = counts[b + PAD + reach] - counts[b + PAD - reach - 1]
        w.used[b] = <float>1 if count > fewest else <float>0
        w.root[b] = w.used[b] * sqrtf(count)
        w.mean[b] = w.used[b] * (sums[b + PAD + reach] - sums[b + PAD - reach - 1]) / max(count, <float>1)


cdef simd_void weigh(
    const Window* w, float noise, float least, float* ratios, float* clear
) noexcept nogil:
    """Keep each bin's largest mean over its limit, with its sign; and that of the deep ones."""
    cdef float here, ratio
    cdef int b
    for b in range(BINS):
        here = noise * sqrtf(max(w.variance[b], w.typical)) / max(w.root[b], <float>1)
        ratio = w.mean[b] / max(DEPARTURE * here, least)
        ratios[b] = ratio if fabsf(ratio) > fabsf(ratios[b]) else ratios[b]
        clear[b] = max(clear[b], fabsf(ratio) if fabsf(w.mean[b]) > GAP_DEPTH else <float>0)


cdef simd_void extremes(const Window* w, float noise, float* out) noexcept nogil:
    """Find the most inward and the most outward mean, less their noise floor."""
    cdef float[BINS] floors
    cdef int b
    for b in range(BINS):
        floors[b] = NOISE_FLOOR * noise * sqrtf(max(w.variance[b], w.typical)) / max(w.root[b], <float>1)
    cdef float inward = -1e9, outward = -1e9
    for b in range(BINS):
        inward, outward = max(inward, -w.mean[b] - floors[b]), max(outward, w.mean[b] - floors[b])
    out[0], out[1] = inward, outward


cdef simd_void learn_noise(Window* w, float noise, float rate) noexcept nogil:
    """The wall stays from one scan to the next and noise does not, so a change is noise."""
    cdef float now, step, both, change = 0, pairs = 0
    cdef int b
    for b in range(BINS):
        now = w.mean[b] * w.root[b]
        step = (now - w.last[b]) / noise
        step = min(<float>0.5 * step * step, <float>9 * max(w.variance[b], w.typical))
        both = <float>1 if now * w.last[b] != 0 else <float>0
        change += both * min(step / w.typical, <float>9)
        pairs += both
        w.variance[b] += rate * both * (step - w.variance[b])
        w.last[b] = now
    if pairs:
        w.typical = max(w.typical * (1 + rate * (change / pairs - 1)), <float>1)


cdef simd_void roughness(const Window* w, float* out) noexcept nogil:
    out[0] = deviation(w.mean, w.used, BINS)


cdef simd_void harmonic(const float* values, int order, float* out) noexcept nogil:
    cdef float a = 0, b_ = 0
    cdef int b
    for b in range(BINS):
        a += values[b] * COS[order][b]
        b_ += values[b] * SIN[order][b]
    out[0], out[1] = a, b_


cdef class Wall:
    """Follows the residual of a `Section` along the pipe, as a lasting part and a local one.

    A severity above 1 is a departure: `severity` of the local returns, `void_severity` of a gap
    with no return, and `lasting_severity` of what has gone on for long. `glimpsed` is the local
    one's before it must be deep or long, and `age` the meters for which it has kept its place.
    """

    cdef Section section
    cdef Window[WIDTHS] windows
    cdef float[BINS] residual, local, lasting, recent, ratios, ages, dark
    cdef float[BINS + 2 * PAD] counts
    cdef float[HARMONICS][2] last_harmonics
    cdef double[HARMONICS] variances, magnitudes  # Of the harmonics.
    cdef double returns, used, least, wave, wave_age, meters
    cdef double scans  # Each counts by how much it taught of the noise.
    cdef int departures  # In a row, before this scan.
    cdef readonly double noise, severity, glimpsed, age, void_severity, lasting_severity
    cdef readonly double void_arc, void_angle  # Radians.
    cdef readonly double complex oval  # Of the residual, as in a `Section`.
    cdef readonly double outward  # The mean of the shallow residuals.
    cdef readonly double mean  # The same, with the lasting part.
    cdef readonly double lasting_peak  # Its largest mean over 30°, outward.
    cdef readonly double lasting_excess  # The most that it adds to a diameter, over the mean.
    cdef readonly double lost, seen  # Shares, as of the last `draw`.

    def __init__(self, Section section):
        """Until the run shows better, half as much variance again is shared over 14°."""
        cdef double shared = 0.5 * section.count / BINS
        cdef int c, b
        self.section, self.noise = section, section.noise
        for c in range(WIDTHS):
            self.windows[c].typical = 1 + shared / (1.0 / (2 * REACH[c] + 1) + 1 / 7.0)
            self.variances[c] = 1 + shared / (1.0 / BINS + 1 / 7.0)
            for b in range(BINS):
                self.windows[c].variance[b] = self.windows[c].typical

    def measure(self, double least, double advance):
        """Weigh the section as it lies now. Nothing within `least` meters of it departs."""
        cdef float[BINS] clear
        cdef float limit, rough, cap = ROUGHEST * self.section.radius
        cdef double noise = max(self.noise, 0.85 * self.section.noise), ratio, severity = 0
        cdef int w, b
        self.least = least
        with nogil:
            self.take_residual()
            self.slide_all(self.local)
            for b in range(BINS):
                self.ratios[b] = clear[b] = 0
            for w in range(WIDTHS):
                rough = self.windows[w].roughness
                if self.meters < 0.3 * MEMORY + 2 * self.section.radius:
                    roughness(&self.windows[w], &limit)
                    rough = max(rough, limit)
                weigh(&self.windows[w], noise, max(least, min(ROUGH * rough, cap)), self.ratios, clear)
            self.glimpsed = self.age = 0
            for b in range(BINS):
                ratio = fabsf(self.ratios[b])
                if ratio > 0.5:
                    self.glimpsed = max(self.glimpsed, ratio)
                    limit = fabsf(self.ages[b]) + advance if self.ages[b] * self.ratios[b] > 0 else 0
                    self.age = max(self.age, limit if ratio > 1 else 0)
                    severity = max(severity, ratio if limit > GAP_LENGTH else clear[b])
            self.find_waves()
            # A broad and shallow deposit goes into the shape, all but its third harmonic.
            self.wave = self.magnitudes[1] / max(
                DEPARTURE * 0.8 * self.harmonic_noise(1), 0.7 * least, 2 * self.section.roughness
            )
            if self.wave_age + advance > GAP_LENGTH and self.wave_age and self.wave > 1:
                severity, self.age = max(severity, self.wave), max(self.age, self.wave_age + advance)
            self.severity = severity
            self.find_void()

    def learn(self, double advance):
        """Take the scan that was measured into what is known of the run."""
        cdef bint departs = self.glimpsed > 1
        cdef float now, change, gain = min(advance / MEMORY, 0.2), limit, peak = 0
        cdef float[2] pair
        cdef double weight = 1, rate
        cdef Window* window
        cdef int w, b
        # The ends of a defect are changes too, and teach nothing. A departure that goes on must
        # teach a little, since it may be noise that is underrated.
        if self.scans and (departs or self.departures):
            weight = 0.2 if departs and self.departures >= 2 else 0.0
        rate = weight * max(1 / (self.scans + 10), 0.01) if self.scans else 0
        self.noise += 0.1 * (self.section.noise - self.noise)
        self.meters += advance
        for w in range(WIDTHS):
            window = &self.windows[w]
            learn_noise(window, self.noise, rate)
            if advance:
                roughness(window, &now)
                if self.meters > 0.3 * MEMORY + 2 * self.section.radius:
                    now = min(now, (1.2 if departs else 2) * window.roughness + 1e-4)
                window.roughness += max(gain, advance / self.meters) * (now - window.roughness)
            harmonic(self.windows[0].mean, w + 2, pair)
            change = hypot(pair[0] - self.last_harmonics[w][0], pair[1] - self.last_harmonics[w][1])
            change = min((change / self.used / self.harmonic_noise(w)) ** 2, 6)
            self.variances[w] = max(self.variances[w] * (1 + rate * (change - 1)), 1.0) if w else self.variances[1]
            self.last_harmonics[w][0], self.last_harmonics[w][1] = pair[0], pair[1]
        self.departures = min(self.departures + 1, 1000) if departs else 0
        self.scans += weight
        self.wave_age = (self.wave_age + advance if self.wave_age else 1e-6) if self.wave > 0.7 else 0
        for b in range(BINS):
            if fabsf(self.ratios[b]) < 0.7:
                self.ages[b] = 0
            else:  # Signed like the departure.
                now = fabsf(self.ages[b]) + advance if self.ages[b] * self.ratios[b] > 0 else 1e-6
                self.ages[b] = now if self.ratios[b] > 0 else -now
            if self.section.returns[b]:
                self.recent[b] += max(min(10 * gain, 1), 0.05) * (self.residual[b] - self.recent[b])
                self.dark[b] *= 0.7
                if self.severity <= 1:
                    self.lasting[b] += gain * (self.residual[b] - self.lasting[b])
                # What has ended does not last.
                self.lasting[b] = max(min(self.lasting[b], max(self.recent[b], 0) + self.noise), min(self.recent[b], 0) - self.noise)
        self.section.roughness = sqrt(max(self.windows[2].roughness ** 2 - self.window_noise(2) ** 2, 0))
        self.weigh_lasting()

    def absorb(self):
        """Count the present local departure as lasting, so that others show inside it."""
        cdef int b
        for b in range(BINS):
            self.lasting[b] = self.recent[b]
            if self.void_arc and cos((b + 0.5) * 2 * M_PI / BINS - self.void_angle) > cos(self.void_arc / 2 + 0.07):
                self.dark[b] = 1
        self.weigh_lasting()

    def features(self, int part, double growth, double shift, double severity):
        """Return the numbers that a learner sees, for one `part` of the wall's departure."""
        cdef Section section = self.section
        cdef float[BINS] values
        cdef float[2] pair
        cdef double noise, radius = section.radius + section.growth
        cdef int w, b
        features = np.empty(FEATURES)
        cdef double[::1] out = features
        if part != LOCAL:
            self.fill(part, values)
            self.slide_all(values)
            self.find_waves()
        for w in range(WIDTHS):
            extremes(&self.windows[w], self.noise, pair)
            noise = self.window_noise(w)
            if w == 0 and part == LOCAL and severity > 1:
                pair[1] = max(pair[1], self.raggedness())
            out[w], out[WIDTHS + w] = feature(pair[0], noise, radius), feature(pair[1], noise, radius)
            noise = self.harmonic_noise(w)
            out[2 * WIDTHS + w] = feature(self.magnitudes[w] - NOISE_FLOOR * noise, noise, radius)
        if part != LOCAL:
            self.slide_all(self.local)
            self.find_waves()
        out[FEATURES - 5] = log1p(self.void_arc / UNIT) if part == LOCAL else 0
        out[FEATURES - 4] = log1p(max(-growth, 0) / (UNIT * radius))
        out[FEATURES - 3] = log1p(max(growth, 0) / (UNIT * radius))
        out[FEATURES - 2] = log1p(shift / (UNIT * radius))
        out[FEATURES - 1] = min(max(severity - 1, 0.0), 1.0)
        return features

    def inward(self, int part):
        """Return how far in the local or the lasting part stands, by bin; NaN for no return."""
        depths = np.empty(BINS, np.float32)
        cdef float[::1] out = depths
        cdef int b
        for b in range(BINS):
            out[b] = -(self.local[b] if part == LOCAL else self.lasting[b]) if self.section.returns[b] else NAN
        return depths

    def size(self):
        """Return the mean square of the local part."""
        cdef float total = 0
        cdef int b
        for b in range(BINS):
            total += self.windows[0].mean[b] * self.windows[0].mean[b]
        return total / BINS

    def peak(self):
        """Return the local part's largest mean over 14°, inward or outward."""
        cdef float most = 0
        cdef int b
        for b in range(BINS):
            most = max(most, fabsf(self.windows[1].mean[b]))
        return most

    def raised(self, double angle):
        """Return how far in the lasting part stands, over the 30° around an angle."""
        cdef float total = 0
        cdef int middle = <int>(angle * BINS / (2 * M_PI) + BINS), b
        for b in range(middle - 7, middle + 8):
            total -= self.lasting[wrap(b)]
        return max(total / 15, 0)

    def draw(self, double complex shift, double sound_growth, double growth, double complex oval):
        """Return the wall about an axis from which it is displaced by `shift`.

        What is lost of the sound section is reckoned from the steadier `growth` and `oval`.
        """
        cdef Section section = self.section
        cdef float x = shift.real, y = shift.imag, a = oval.real, b_ = oval.imag, moved, reach, sound
        cdef float sound_scale = 1 + sound_growth / section.radius, scale = 1 + growth / section.radius
        cdef float lost = 0, area = 0, seen = 0
        cdef bint departs = self.severity > 1
        cdef int b
        wall = np.empty(BINS, np.float32)
        cdef float[::1] out = wall
        for b in range(BINS):
            moved = x * COS[1][b] + y * SIN[1][b]
            if self.counts[b + PAD + 1] > self.counts[b + PAD - 2]:
                out[b] = section.shape[b] + section.smooth[b] + moved
            else:
                out[b] = section.floor[b] if section.floor[b] < section.shape[b] else NAN
            seen += out[b] == out[b]
            reach = scale * section.reference[b] + a * COS[2][b] + b_ * SIN[2][b] + moved
            if self.lasting_severity > 1:
                reach += self.lasting[b]
            if departs and fabsf(self.ratios[b]) > 0.7:
                reach += self.windows[0].mean[b]
            sound = sound_scale * section.reference[b]
            reach = max(min(reach, section.floor[b], sound), 0)
            lost += sound * sound - reach * reach
            area += sound * sound
        self.lost, self.seen = lost / area, seen / BINS
        return wall

    cdef void take_residual(self) noexcept nogil:
        """Whatever lies between the wall and the floor, or the lasting part, is no news."""
        cdef float here, low, high, lasting, shallow = 0, whole = 0, used = 0
        cdef float uneven = max(2.5 * self.noise, 0.025 * self.section.radius)
        # The edges of a lasting defect wander as the robot rolls.
        cdef int reach = 3 if self.lasting_severity > 0.5 else 0, b, i
        for b in range(BINS):
            here, low = self.section.means[b], self.section.floor[b] - self.section.shape[b]
            if low < uneven:
                here -= max(min(here, 0), low - uneven)
            here *= self.section.upright[b]
            self.residual[b] = here
            lasting = <float>1.25 * self.lasting[b]
            low, high = min(lasting, <float>0), max(lasting, <float>0)
            for i in range(b - reach, b + reach + 1 if reach else 0):
                lasting = <float>1.25 * self.lasting[wrap(i)]
                low, high = min(low, lasting), max(high, lasting)
            if high - low > self.noise:
                self.local[b] = here - max(min(here, high), low)
            else:
                self.local[b] = here - self.lasting[b]
            if self.section.returns[b] and fabsf(self.local[b]) < 3 * GAP_DEPTH:
                shallow, whole, used = shallow + self.local[b], whole + here, used + 1
        self.outward, self.mean = shallow / max(used, 1), whole / max(used, 1)
        accumulate(NULL, self.section.returns, self.counts)
        self.returns = max(self.counts[BINS] - self.counts[0], 1)

    cdef void fill(self, int part, float* values) noexcept nogil:
        cdef double a = self.section.oval.real, b_ = self.section.oval.imag
        cdef int b
        for b in range(BINS):
            if part == OVAL:
                values[b] = self.local[b] + a * COS[2][b] + b_ * SIN[2][b]
            elif part == FLOOR:
                values[b] = self.local[b] + min(self.section.floor[b] - self.section.shape[b], 0)
            else:
                values[b] = self.residual[b]

    cdef void slide_all(self, const float* values) noexcept nogil:
        cdef float[BINS + 2 * PAD] sums
        cdef int w
        accumulate(values, self.section.returns, sums)
        for w in range(WIDTHS):
            slide(sums, self.counts, REACH[w], &self.windows[w])

    cdef void find_waves(self) noexcept nogil:
        cdef float[2] pair
        cdef float used = 0
        cdef int h, b
        for b in range(BINS):
            used += self.windows[0].used[b]
        self.used = max(used, 1)
        for h in range(HARMONICS):
            harmonic(self.windows[0].mean, h + 2, pair)
            if h == 0:
                self.oval.real, self.oval.imag = 2 * pair[0] / self.used, 2 * pair[1] / self.used
            self.magnitudes[h] = 2 * sqrt(pair[0] * pair[0] + pair[1] * pair[1]) / self.used

    cdef float raggedness(self) noexcept nogil:
        """Return how deep the gaps in something are, over the 30° in which they are deepest."""
        cdef float[BINS] spikes
        cdef float[BINS + 2 * PAD] sums
        cdef float before, after, most = 0
        cdef int b
        for b in range(BINS):
            before, after = self.local[wrap(b - 1)], self.local[wrap(b + 1)]
            spikes[b] = max(self.local[b] - max(before, after), min(before, after) - self.local[b], 0)
            if self.ratios[b] > -1 or not (
                self.section.returns[wrap(b - 1)] and self.section.returns[b] and self.section.returns[wrap(b + 1)]
            ):
                spikes[b] = 0
        accumulate(NULL, spikes, sums)
        for b in range(BINS):
            most = max(most, sums[b + PAD + 7] - sums[b + PAD - 8])
        return 6 * (most / 15 - 0.8 * self.noise - 0.003 * self.section.radius)

    cdef inline double window_noise(self, int w) noexcept nogil:
        return self.noise * sqrt(self.windows[w].typical * BINS / (self.returns * (2 * REACH[w] + 1)))

    cdef inline double harmonic_noise(self, int h) noexcept nogil:
        return self.noise * sqrt(2 * self.variances[h] / self.returns)

    cdef void weigh_lasting(self) noexcept nogil:
        cdef float[BINS + 2 * PAD] sums
        cdef float[BINS] present
        cdef float narrow = 0, peak = 0, across = -1e9, dark = 0, here
        cdef int b
        for b in range(BINS):
            here = self.residual[b] if self.section.returns[b] else 0
            present[b] = max(min(self.lasting[b], max(here, 0)), min(here, 0))
        accumulate(NULL, present, sums)
        for b in range(BINS):
            narrow = max(narrow, fabsf(sums[b + PAD + 1] - sums[b + PAD - 2]))
        accumulate(NULL, self.lasting, sums)
        for b in range(BINS):
            peak = max(peak, sums[b + PAD + 7] - sums[b + PAD - 8])
            dark += self.dark[b] > 0.5 and self.section.missing[b] > 0
        for b in range(PAD, PAD + BINS // 2):
            here = sums[b + BINS // 2 + 7] - sums[b + BINS // 2 - 8]
            across = max(across, here + sums[b + 7] - sums[b - 8])
        self.lasting_peak = peak / 15
        self.lasting_excess = across / 15 - 2 * (sums[BINS] - sums[0]) / BINS
        self.lasting_severity = max(dark / NARROWEST_VOID, narrow / 3 / max(
            2 * self.least, 3 * self.window_noise(0),
            min(ROUGH * self.windows[0].roughness, ROUGHEST * self.section.radius),
        ))

    cdef void find_void(self) noexcept nogil:
        """Find the gap with the most beams that did not return, if dropouts do not explain it."""
        cdef float run = 0, longest = 0, missing = 0, beams = self.returns, here
        cdef float shore = 0.04 * self.section.radius
        cdef int i = 0, b, first = 0, start = 0, end = 0
        cdef double needed, severity
        while i < BINS or (run and i < 2 * BINS - 1):
            b = i if i < BINS else i - BINS
            here = self.section.missing[b]
            if self.dark[b] > 0.5 or self.section.floor[b] < self.section.shape[b] + shore:
                run = 0
            else:
                missing += here if i < BINS else 0
                if self.section.returns[b]:
                    run = 0
                elif here:
                    first, run = (first if run else i), run + here
                    if run > longest:
                        longest, start, end = run, first, i
            i += 1
        self.void_arc = self.void_severity = 0
        if longest < 2:
            return
        # Chance alone gives a run of this length once in 100,000 scans.
        beams += missing
        needed = ceil(log(1e-5 / beams) / log(min(max((missing - longest) / beams, 0.02), 0.9)))
        severity = min((longest + 0.5) / needed, (end - start + 1) / NARROWEST_VOID)
        if severity > 1:
            self.void_severity, self.void_arc = severity, min(end - start + 1, BINS) * 2 * M_PI / BINS
            self.void_angle = (start + end + 1) * M_PI / BINS
