# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The robust circle through a scan, and where each beam stands against it."""

from libc.math cimport INFINITY, M_PI, NAN, fabsf, hypot, sqrtf
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dposv

from oisvm_place._simd cimport simd_void

cpdef enum:
    SECTORS = 180
    FEWEST_RETURNS = 24

cpdef enum:  # What a beam saw.
    WALL, MISSING, INWARD, NEAR

cpdef enum:  # The rows of `beams`. From X on, they are scratch.
    RESIDUAL, BEARING, SIGHT, X, Y, SPARE
    ROWS = SPARE + 8

cdef float NEAR_SHARE = 0.65  # Of the distance to the wall.
cdef float GROSS = 0.15  # Of the radius: a larger misfit is not noise, however many share it.
cdef float TUKEY = 4.7  # Deviations at which a point has no weight left.
cdef float TRIMMED_MEAN = 0.753  # What `trimmed_mean` gives for a unit Gaussian.


cdef struct Circle:
    float x, y, radius
    float a, b  # An oval adds a cos 2θ + b sin 2θ to the radius.


cdef inline float trimmed_mean(const float* values, int count, float cutoff) noexcept nogil:
    """Approach, from `cutoff`, the mean of the magnitudes that are below three times that mean."""
    cdef float total, kept, inside
    cdef int i
    for _ in range(6):
        total = kept = 0
        for i in range(count):
            inside = fabsf(values[i]) <= cutoff
            total += inside * fabsf(values[i])
            kept += inside
        cutoff = 3 * total / kept if kept else 0
    return cutoff / 3


cdef inline float capped_sum(const float* values, int count, float cap) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(count):
        total += min(fabsf(values[i]), cap)
    return total


cdef inline void residuals(
    const float* x, const float* y, int count, Circle c, float* out
) noexcept nogil:
    cdef int i
    for i in range(count):
        out[i] = sqrtf((x[i] - c.x) * (x[i] - c.x) + (y[i] - c.y) * (y[i] - c.y)) - c.radius


cdef inline Circle through(const float* x, const float* y, int a, int b, int c) noexcept nogil:
    cdef double bx = x[b] - x[a], by = y[b] - y[a], cx = x[c] - x[a], cy = y[c] - y[a]
    cdef double area = 2 * (bx * cy - by * cx), b2 = bx * bx + by * by, c2 = cx * cx + cy * cy
    cdef double u = (cy * b2 - by * c2) / area, v = (bx * c2 - cx * b2) / area
    return Circle(x[a] + u, y[a] + v, hypot(u, v), 0, 0)


cdef inline bint holds_sensor(Circle c) noexcept nogil:
    return c.x * c.x + c.y * c.y < c.radius * c.radius


cdef inline Circle first_guess(
    const float* x, const float* y, int count, float* spare
) noexcept nogil:
    """Of 24 circles through evenly spaced triples, return the one that most points lie near."""
    cdef Circle best = Circle(0, 0, 0, 0, 0), circle
    cdef float least = 1e30, cost, cap
    cdef int trial, first, gap
    residuals(x, y, count, best, spare)
    cap = <float>0.08 * trimmed_mean(spare, count, INFINITY)
    for trial in range(24):
        first, gap = trial * count // 24, count // (3 + 2 * (trial % 2))
        circle = through(x, y, first, (first + gap) % count, (first + 2 * gap) % count)
        if holds_sensor(circle):
            residuals(x, y, count, circle, spare)
            cost = capped_sum(spare, count, cap)
            if cost < least:
                best, least = circle, cost
    return best


cdef inline void linearize(
    const float* x, const float* y, int count, Circle c, float* rows
) noexcept nogil:
    """Fill six rows: each point's distance from `c`, and its slope in each of the five fields."""
    cdef float distance, u, v
    cdef int i
    for i in range(count):
        u, v = x[i] - c.x, y[i] - c.y
        distance = sqrtf(u * u + v * v) + <float>1e-12
        rows[i], rows[count + i] = distance, u / distance
        rows[2 * count + i] = v / distance
    for i in range(count):
        u, v = rows[count + i], rows[2 * count + i]
        rows[3 * count + i], rows[4 * count + i] = 1, u * u - v * v
        rows[5 * count + i] = (u + u) * v
    for i in range(count):
        rows[i] -= c.radius + c.a * rows[4 * count + i] + c.b * rows[5 * count + i]


cdef inline float dot(const float* a, const float* b, int count) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(count):
        total += a[i] * b[i]
    return total


cdef inline Circle stepped(
    Circle c, int fields, float* rows, int count, float cutoff
) noexcept nogil:
    """Take one Gauss-Newton step in the first `fields` of `c`, with Tukey's weights."""
    cdef double[5][5] normal
    cdef double[5] step = [0, 0, 0, 0, 0]
    cdef float* weighted = rows + 6 * count
    cdef float weight, scale = <float>1 / cutoff
    cdef int stride = 5, one = 1, info, i, j, k
    for j in range(fields):
        for i in range(count):
            weight = max(<float>1 - rows[i] * scale * rows[i] * scale, <float>0)
            weighted[i] = weight * weight * rows[(j + 1) * count + i]
        step[j] = dot(weighted, rows, count)
        for k in range(j + 1):
            normal[j][k] = dot(weighted, rows + (k + 1) * count, count)
        normal[j][j] += 1e-4 * count
    dposv('U', &fields, &one, &normal[0][0], &stride, step, &stride, &info)
    return Circle(c.x + step[0], c.y + step[1], c.radius + step[2], c.a + step[3], c.b + step[4])


cdef simd_void fit(
    const float* x, const float* y, int count, float* rows, Circle* best, float* spread
) noexcept nogil:
    """Fit a circle and an oval. A robust circle would cling to one side of a flattened pipe, so
    the oval's center and mean radius stand in where the oval fits clearly better."""
    cdef Circle circle = first_guess(x, y, count, rows), oval
    cdef float* misfits = rows + 7 * count
    cdef float cap, oval_spread = 0, least = <float>1e-3 * circle.radius
    for _ in range(4):
        linearize(x, y, count, circle, rows)
        spread[0] = trimmed_mean(rows, count, GROSS * circle.radius) / TRIMMED_MEAN
        circle = stepped(circle, 3, rows, count, TUKEY * spread[0] + least)
    linearize(x, y, count, circle, rows)
    memcpy(misfits, rows, count * sizeof(float))
    oval = stepped(circle, 5, rows, count, TUKEY * spread[0] + least)
    best[0] = Circle(circle.x, circle.y, circle.radius, oval.a, oval.b)
    oval = stepped(circle, 5, rows, count, circle.radius)
    for _ in range(3):
        linearize(x, y, count, oval, rows)
        oval_spread = trimmed_mean(rows, count, GROSS * circle.radius) / TRIMMED_MEAN
        oval = stepped(oval, 5, rows, count, TUKEY * oval_spread + least)
    cap = 3 * min(spread[0], oval_spread)
    linearize(x, y, count, oval, rows)
    if capped_sum(rows, count, cap) < 0.85 * capped_sum(misfits, count, cap):
        best[0], spread[0] = oval, oval_spread


cdef inline float bearing(float x, float y) noexcept nogil:
    """Return atan2(y, x) in sectors from 0, to 1e-5 radians (Abramowitz and Stegun, 4.4.49)."""
    cdef float t = min(fabsf(x), fabsf(y)) / (max(fabsf(x), fabsf(y)) + <float>1e-20), s = t * t
    t *= <float>0.9998660 + s * (<float>-0.3302995 + s * (
        <float>0.1801410 + s * (<float>-0.0851330 + s * <float>0.0208351)))
    t *= <float>(SECTORS / (2 * M_PI))
    t = <float>(SECTORS / 4.0) - t if fabsf(y) > fabsf(x) else t
    t = <float>(SECTORS / 2.0) - t if x < 0 else t
    t = <float>SECTORS - t if y < 0 else t
    return min(t, <float>(SECTORS - 1e-3))


cdef simd_void place(
    const float* ranges, const float* cos, const float* sin, int count, Circle c,
    float* residual, float* bearings, float* expected,
) noexcept nogil:
    """A beam without a return stands where it would have met the circle."""
    cdef float along, reach, x, y, power = c.radius * c.radius - c.x * c.x - c.y * c.y
    cdef int i
    for i in range(count):
        along = c.x * cos[i] + c.y * sin[i]
        expected[i] = along + sqrtf(along * along + power)
    for i in range(count):
        reach = expected[i]
        reach = ranges[i] if ranges[i] > 0 else reach
        x, y = reach * cos[i] - c.x, reach * sin[i] - c.y
        residual[i] = min(sqrtf(x * x + y * y) - c.radius, c.radius)
        bearings[i] = bearing(x, y)


cdef simd_void neighbor_noise(const float* steps, int count, float* noise) noexcept nogil:
    noise[0] = trimmed_mean(steps, count, INFINITY) / TRIMMED_MEAN / sqrtf(2)


cdef void drop_strays(const float* ranges, float* residual, int count, float limit) noexcept nogil:
    """Move a return that is far from both of its neighbors to the nearer of them."""
    cdef int i, last = -1, first = -1
    cdef float before = 0, here, after, middle
    for i in range(count):
        if ranges[i] > 0:
            first, last = (i if first < 0 else first), i
    before = residual[last]
    last = first
    for i in range(first + 1, count + 1):
        if i == count or ranges[i] > 0:
            here, after = residual[last], residual[i if i < count else first]
            middle = max(min(before, after), min(max(before, after), here))
            if fabsf(here - middle) > limit:
                residual[last] = middle
            before, last = here, i


def cut(
    float[::1] ranges,
    float range_min,
    float range_max,
    const float[:, ::1] rays,
    const int[::1] sectors,
    const unsigned char[::1] blind,
    float[:, ::1] beams,
):
    """Fill `beams`, and zero the missing `ranges`. Return x, y, radius, oval, spread, noise.

    They are NaN when no circle around the sensor fits.
    """
    cdef int count = ranges.shape[0], used = 0, last = -1, i
    cdef float* residual = &beams[<int>RESIDUAL, 0]
    cdef float* sight = &beams[<int>SIGHT, 0]
    cdef float* x = &beams[<int>X, 0]
    cdef float* y = &beams[<int>Y, 0]
    cdef float* spare = &beams[<int>SPARE, 0]
    cdef float spread = 0, noise = 0
    cdef Circle circle = Circle(0, 0, 0, 0, 0)
    with nogil:
        for i in range(count):
            if not (range_min <= ranges[i] < range_max and ranges[i] > 0):
                ranges[i] = 0
            elif not blind[sectors[i]]:
                x[used], y[used] = ranges[i] * rays[0, i], ranges[i] * rays[1, i]
                used += 1
        if used >= FEWEST_RETURNS:
            fit(x, y, used, spare, &circle, &spread)
    if not (circle.radius > 0 and holds_sensor(circle)):
        return NAN, NAN, NAN, NAN, NAN, NAN
    with nogil:
        place(&ranges[0], &rays[0, 0], &rays[1, 0], count, circle,
              residual, &beams[<int>BEARING, 0], spare)
        used = 0
        for i in range(count):
            # Some drivers repeat a range to fill their beams; that says nothing about noise.
            if ranges[i] > 0 and not blind[sectors[i]]:
                if last >= 0 and ranges[i] != ranges[last]:
                    x[used] = residual[i] - residual[last]
                    used += 1
                last = i
        neighbor_noise(x, used, &noise)
        noise = max(noise, <float>1e-3 * circle.radius)
        drop_strays(&ranges[0], residual, count, 3 * noise)
        for i in range(count):
            if ranges[i] == 0:
                sight[i], residual[i] = MISSING, NAN
            elif residual[i] > -2 * noise:
                sight[i] = WALL
            else:
                sight[i] = NEAR if ranges[i] < NEAR_SHARE * spare[i] else INWARD
    return circle.x, circle.y, circle.radius, complex(circle.a, circle.b), spread, noise
