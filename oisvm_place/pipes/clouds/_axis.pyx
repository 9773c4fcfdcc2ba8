# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The direction along which a cloud's points fall on one thin outline.

A `frame` has three rows in the sensor's coordinates: along the pipe, up and right. An outline has a
point, up + i right, for each of SECTORS sectors clockwise from up; NaN where there is none.

A `bend` moves the axis to the right by the sum of bend[j] hinge[j]², where a hinge is how far a
point is past one of three knots ahead or three behind.
"""

from libc.math cimport INFINITY, NAN, cos, fabs, fabsf, hypot, sin, sqrt, sqrtf
from scipy.linalg.cython_lapack cimport dposv

from oisvm_place._simd cimport simd_void

import math

import numpy as np

cpdef enum:
    SECTORS = 64
    SAMPLE = 1024
    HINGES = 6

cdef enum:
    MOST_IN_SECTOR = 32  # The median of a sector is taken from this many of its points.
    UNKNOWNS = 2 + HINGES

cdef float TUKEY = 4.7  # Deviations at which a point has no weight left.
cdef float KNOTS = 1.5  # Radii between them.
cdef double STIFFNESS = 0.03  # Against a bend that the points hardly show.


cdef struct Work:
    int count
    float along[SAMPLE]
    float up[SAMPLE]
    float right[SAMPLE]
    float reach[SAMPLE]
    float area[SAMPLE]  # Near points crowd, and may be the robot itself, so they weigh less.
    float misfit[SAMPLE]
    float weight[SAMPLE]
    int sector[SAMPLE]
    float mean[SECTORS][3]  # Along, up and right.
    float normal[SECTORS][2]
    bint seen[SECTORS]


cdef struct Axis:
    float frame[3][3]
    float bend[HINGES]
    float knot


cdef struct Place:
    float along, up, right


cdef inline bint is_return(float x, float y, float z) noexcept nogil:
    """Drivers write a missing return as NaN, infinity, a huge number or the origin."""
    cdef float square = x * x + y * y + z * z
    return (square > <float>1e-6) & (square < <float>1e6)


cdef inline float turn(float up, float right) noexcept nogil:
    """Return the share of a turn from up to a point, clockwise and below 1, within 1e-5."""
    cdef float a = fabsf(up), b = fabsf(right)
    cdef float q = min(a, b) / (max(a, b) + <float>1e-20), s = q * q
    cdef float t = q * (
        <float>0.159030 + s * (<float>-0.051117 + s * (<float>0.023279 + s * <float>-0.006205))
    )
    t = <float>0.25 - t if b > a else t
    t = <float>0.5 - t if up < 0 else t
    t = 1 - t if right < 0 else t
    return t if t < <float>0.99999 else <float>0.99999


cdef Axis axis_of(const double[:, ::1] frame, const double[::1] bend, float size) noexcept nogil:
    cdef Axis axis
    cdef int i
    for i in range(9):
        axis.frame[i // 3][i % 3] = <float>frame[i // 3, i % 3]
    for i in range(HINGES):
        axis.bend[i] = <float>bend[i]
    axis.knot = KNOTS * size
    return axis


cdef inline float hinge(float along, int j, float knot) noexcept nogil:
    cdef float past = (along if j < 3 else -along) - (j if j < 3 else j - 3) * knot
    return past if past > 0 else 0


cdef inline Place place(float x, float y, float z, Axis* a) noexcept nogil:
    """Return where a point would be if the pipe were straight."""
    cdef Place p
    cdef float aside = 0, slope = 0, past
    cdef int j
    p.along = a.frame[0][0] * x + a.frame[0][1] * y + a.frame[0][2] * z
    p.up = a.frame[1][0] * x + a.frame[1][1] * y + a.frame[1][2] * z
    p.right = a.frame[2][0] * x + a.frame[2][1] * y + a.frame[2][2] * z
    for j in range(HINGES):
        past = hinge(p.along, j, a.knot)
        aside += a.bend[j] * past * past
        slope += a.bend[j] * past * (2 if j < 3 else -2)
    cdef float cosine = 1 / sqrtf(1 + slope * slope)
    p.right = (p.right - aside) * cosine
    p.along += slope * cosine * (p.right + aside * <float>0.333)
    return p


def unroll(
    const float[:, ::1] points,
    const double[:, ::1] frame,
    const double[::1] bend,
    float size,
    double complex sensor,
):
    """Return rows of each point's distance along the pipe (infinite for no return), and of its
    range and its share of a turn about the origin from which the `sensor` is measured."""
    cdef int count = points.shape[1]
    result = np.empty((3, count), np.float32)
    cdef float[:, ::1] out = result
    cdef Axis axis = axis_of(frame, bend, size)
    cdef float up = sensor.real, right = sensor.imag
    cdef int first, part
    with nogil:
        for part in range((count + SAMPLE - 1) // SAMPLE):
            first = part * SAMPLE
            unroll_some(
                &points[0, first], count, min(<int>SAMPLE, count - first), axis, up, right,
                &out[0, first],
            )
    return result


cdef simd_void unroll_some(
    const float* points, int row, int count, Axis axis, float up, float right, float* out
) noexcept nogil:
    cdef float rows[3][SAMPLE]  # On the stack, so that the compiler knows them from the points.
    cdef float x, y, z
    cdef Place p
    cdef int i, j
    for i in range(count):
        x, y, z = points[i], points[row + i], points[2 * row + i]
        p = place(x, y, z, &axis)
        p.up, p.right = p.up + up, p.right + right
        rows[0][i] = p.along if is_return(x, y, z) else <float>INFINITY
        rows[1][i] = sqrtf(p.up * p.up + p.right * p.right)
        rows[2][i] = turn(p.up, p.right)
    for j in range(3):
        for i in range(count):
            out[j * row + i] = rows[j][i]


def frame_of(const double[:] axis, const double[:] up, double roll=0):
    """Return rows along the pipe, up and right, given the top of a robot that rolls right."""
    result = np.empty((3, 3))
    cdef double[:, ::1] frame = result
    cdef double along = axis[0] * up[0] + axis[1] * up[1] + axis[2] * up[2], side
    cdef double[3] top
    cdef int i, j, k
    for i in range(3):
        top[i] = up[i] - along * axis[i]
    cdef double length = sqrt(top[0] * top[0] + top[1] * top[1] + top[2] * top[2])
    cdef double c = cos(roll) / length, s = sin(roll) / length
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        side = axis[j] * top[k] - axis[k] * top[j]
        frame[0, i], frame[1, i], frame[2, i] = axis[i], c * top[i] - s * side, s * top[i] + c * side
    return result


def straight(const double[::1] bend, float size, float reach, double least, double clear):
    """Return how far ahead, and how far behind, the `bend` first passes `least` meters aside.

    That is infinite on a side where it does not pass `clear` within `reach`.
    """
    cdef double[2] lengths = [INFINITY, INFINITY]
    cdef double aside, first
    cdef float along
    cdef int side, step, j
    for side in range(2):
        first = INFINITY
        for step in range(1, 17):
            along, aside = (1 - 2 * side) * step * reach / 16, 0
            for j in range(HINGES):
                aside += bend[j] * hinge(along, j, KNOTS * size) ** 2
            if fabs(aside) > least:
                first = min(first, fabs(along))
            if fabs(aside) > clear:
                lengths[side] = first
    return lengths[0], lengths[1]


def sample(const float[:, ::1] points):
    """Return up to SAMPLE returns, spread over the whole cloud, in a row for each of x, y and z."""
    cdef Py_ssize_t total = points.shape[1], at = 0, count = 0, _
    cdef Py_ssize_t step = max(1, <Py_ssize_t>(0.381966 * total))
    while math.gcd(step, total) != 1:
        step += 1
    result = np.empty((3, SAMPLE), np.float32)
    cdef float[:, ::1] out = result
    for _ in range(total):
        if is_return(points[0, at], points[1, at], points[2, at]):
            out[0, count], out[1, count], out[2, count] = points[0, at], points[1, at], points[2, at]
            count += 1
            if count == SAMPLE:
                break
        at += step - total if at + step >= total else step
    return np.ascontiguousarray(result[:, :count])


def fit(
    const float[:, ::1] points,
    double[:, ::1] frame,
    double[::1] bend,
    bint flexible,
    float size,
    float window,
    int steps,
):
    """Turn `frame` until it is along the pipe, using the points within `window` along it.

    The `bend` is fitted too if it is `flexible`.
    `size` is about the pipe's radius. Return the outline about the sensor, the mean misfit capped
    at a tenth of `size`, the share of the points on the outline, and the share of those
    some way along the pipe that are well inside it.
    """
    cdef Work w
    cdef int step
    with nogil:
        for step in range(steps + 1):
            project(&points[0, 0], points.shape[1], axis_of(frame, bend, size), size, window, &w)
            start_at_medians(&w)
            settle(&w, size)
            if step == steps or tilt(&w, frame, bend, flexible, size) < 2e-3:
                break
    return summary(&w, size)


cdef simd_void project(
    const float* points, int row, Axis axis, float size, float window, Work* w
) noexcept nogil:
    cdef Place places[SAMPLE]
    cdef int i, n = 0, count = min(row, <int>SAMPLE)
    for i in range(count):
        places[i] = place(points[i], points[row + i], points[2 * row + i], &axis)
    for i in range(count):
        w.along[n], w.up[n], w.right[n] = places[i].along, places[i].up, places[i].right
        n += fabsf(places[i].along) <= window
    w.count = n
    for i in range(n):
        w.reach[i] = sqrtf(w.up[i] * w.up[i] + w.right[i] * w.right[i])
        w.area[i] = min(w.reach[i] * w.reach[i] / (size * size), <float>1)
        w.sector[i] = <int>(turn(w.up[i], w.right[i]) * <int>SECTORS)


cdef void start_at_medians(Work* w) noexcept nogil:
    cdef int members[SECTORS][MOST_IN_SECTOR]
    cdef int counts[SECTORS]
    cdef int i, j, k
    cdef float half
    for k in range(SECTORS):
        counts[k] = 0
    for i in range(w.count):
        k = w.sector[i]
        j = counts[k]
        if j < MOST_IN_SECTOR:
            counts[k] += 1
            while j and w.reach[members[k][j - 1]] > w.reach[i]:
                members[k][j] = members[k][j - 1]
                j -= 1
            members[k][j] = i
    for k in range(SECTORS):
        w.seen[k], half = counts[k] > 0, 0
        for j in range(counts[k]):
            half += w.area[members[k][j]] / 2
        for j in range(counts[k]):
            i = members[k][j]
            w.mean[k][0], w.mean[k][1], w.mean[k][2] = w.along[i], w.up[i], w.right[i]
            half -= w.area[i]
            if half <= 0:
                break


cdef simd_void settle(Work* w, float size) noexcept nogil:
    """Move each sector's point to the robust mean of its points."""
    cdef float sums[SECTORS][4]
    cdef float cutoff, share
    cdef int i, k, _
    measure(w)
    for _ in range(2):
        cutoff = TUKEY * max(deviation(w), <float>2e-3 * size)
        for k in range(SECTORS):
            sums[k][0] = sums[k][1] = sums[k][2] = sums[k][3] = 0
        for i in range(w.count):
            share = max(1 - w.misfit[i] * w.misfit[i] / (cutoff * cutoff), <float>0)
            w.weight[i] = share * share * w.area[i]
        for i in range(w.count):
            k, share = w.sector[i], w.weight[i]
            sums[k][0] += share * w.along[i]
            sums[k][1] += share * w.up[i]
            sums[k][2] += share * w.right[i]
            sums[k][3] += share
        for k in range(SECTORS):
            if sums[k][3] > 0:
                for i in range(3):
                    w.mean[k][i] = sums[k][i] / sums[k][3]
        measure(w)


cdef inline void measure(Work* w) noexcept nogil:
    """Find each point's distance from the tangent of its sector, outward."""
    cdef int i, k, before, after
    cdef float up, right, length
    for k in range(SECTORS):
        if not w.seen[k]:
            continue
        before, after = (k + SECTORS - 1) % SECTORS, (k + 1) % SECTORS
        before, after = before if w.seen[before] else k, after if w.seen[after] else k
        up, right = w.mean[after][2] - w.mean[before][2], w.mean[before][1] - w.mean[after][1]
        if before == after:
            up, right = w.mean[k][1], w.mean[k][2]
        length = sqrtf(up * up + right * right) + <float>1e-12
        w.normal[k][0], w.normal[k][1] = up / length, right / length
    for i in range(w.count):
        k = w.sector[i]
        up, right = w.up[i] - w.mean[k][1], w.right[i] - w.mean[k][2]
        w.misfit[i] = w.normal[k][0] * up + w.normal[k][1] * right


cdef inline float deviation(Work* w) noexcept nogil:
    """Estimate it from the mean of the misfits that are below three times that mean."""
    cdef float cutoff = 1e30, total, kept, share
    cdef int i, _
    for _ in range(4):
        total = kept = 1e-20
        for i in range(w.count):
            share = w.area[i] * (fabsf(w.misfit[i]) <= cutoff)
            total += share * fabsf(w.misfit[i])
            kept += share
        cutoff = 3 * total / kept
    return cutoff / <float>2.26


cdef double tilt(
    Work* w, double[:, ::1] frame, double[::1] bend, bint flexible, float size
) noexcept nogil:
    """Take a Gauss-Newton step, and return about how many radians it turns the axis.

    If the axis drifts by d(along), a misfit is normal · d, less the mean of that in its sector.
    """
    cdef float slopes[UNKNOWNS][SAMPLE]
    cdef float sums[SECTORS][UNKNOWNS + 1]
    cdef double matrix[UNKNOWNS][UNKNOWNS]
    cdef double step[UNKNOWNS]
    cdef double u, r, length, stiffness, weight = 1e-9, bent = 0
    cdef float past
    cdef int i, j, k, failed, one = 1, row = UNKNOWNS, count = UNKNOWNS if flexible else 2
    for k in range(SECTORS):
        for j in range(UNKNOWNS + 1):
            sums[k][j] = 1e-20
    for i in range(w.count):
        k = w.sector[i]
        slopes[0][i], slopes[1][i] = w.along[i] * w.normal[k][0], w.along[i] * w.normal[k][1]
        for j in range(HINGES):
            past = hinge(w.along[i], j, KNOTS * size)
            slopes[2 + j][i] = past * past * w.normal[k][1]
        for j in range(UNKNOWNS):
            sums[k][j] += w.weight[i] * slopes[j][i]
        sums[k][<int>UNKNOWNS] += w.weight[i]
        weight += w.weight[i]
    for k in range(SECTORS):
        for j in range(UNKNOWNS):
            sums[k][j] /= sums[k][<int>UNKNOWNS]
    for j in range(count):
        for i in range(w.count):
            slopes[j][i] -= sums[w.sector[i]][j]
        weighted_sum(w, slopes[j], w.misfit, &step[j])
        for k in range(j + 1):
            weighted_sum(w, slopes[j], slopes[k], &matrix[j][k])
    stiffness = 1e-3 * min(matrix[0][0] + matrix[1][1], weight * size * size) + 1e-12
    matrix[0][0] += stiffness
    matrix[1][1] += stiffness
    stiffness = weight * (STIFFNESS * size * size) ** 2
    for j in range(2, count):
        matrix[j][j] += stiffness
        step[j] -= stiffness * bend[j - 2]
    dposv('U', &count, &one, &matrix[0][0], &row, step, &row, &failed)
    if failed:
        return 0
    for j in range(2, count):
        bend[j - 2] += step[j]
        bent += step[j]
    u, r = step[0], step[1]
    for j in range(3):
        frame[0, j] += u * frame[1, j] + r * frame[2, j]
    for i in range(3):  # Gram-Schmidt.
        for k in range(i):
            length = dot(frame, i, k)
            for j in range(3):
                frame[i, j] -= length * frame[k, j]
        length = sqrt(dot(frame, i, i))
        for j in range(3):
            frame[i, j] /= length
    return hypot(u, r) + 0.2 * size * fabs(bent)


cdef simd_void weighted_sum(Work* w, const float* a, const float* b, double* out) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(w.count):
        total += w.weight[i] * a[i] * b[i]
    out[0] = total


cdef inline double dot(double[:, ::1] rows, int a, int b) noexcept nogil:
    return rows[a, 0] * rows[b, 0] + rows[a, 1] * rows[b, 1] + rows[a, 2] * rows[b, 2]


cdef summary(Work* w, float size):
    result = np.full(SECTORS, NAN, np.complex128)
    cdef double complex[::1] outline = result
    cdef double total = 1e-12, misfit = 0, on = 0, inside = 0, far = 20
    cdef int i, k
    for k in range(SECTORS):
        if w.seen[k]:
            outline[k].real, outline[k].imag = w.mean[k][1], w.mean[k][2]
    for i in range(w.count):
        total += w.area[i]
        misfit += w.area[i] * min(fabsf(w.misfit[i]), 0.1 * size)
        on += w.area[i] * (fabsf(w.misfit[i]) < 0.08 * size)
        if 0.7 * size < fabsf(w.along[i]) < 4 * size:
            far += 1
            inside += w.misfit[i] < -0.1 * size
    return result, misfit / total, on / total, inside / far
