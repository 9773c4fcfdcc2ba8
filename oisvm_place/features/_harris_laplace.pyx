# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Gaussian blur and the search for corners, a row at a time so that the work stays in cache."""

from libc.math cimport expf, fabsf, powf
from libc.string cimport memchr

import numpy as np

from oisvm_place._simd cimport simd_void

cdef extern from *:
    # Promises that no other argument overlaps this one, which lets a loop of 13 inputs vectorize.
    ctypedef float* Output "float* __restrict__"

cdef enum:
    RADIUS = 6  # Every blur in an octave has a sigma of about 2 at most.
    WIDTH = 2 * RADIUS + 1

cdef float HARRIS_K = 0.04
# How many steps from a layer's own scale the Laplacian may peak. A corner moves a little from one
# layer to the next, so with no overlap (0.5) a peak between the two is often lost by both.
cdef float REACH = 0.75


cdef void gaussian_taps(float sigma, float* taps) noexcept nogil:
    cdef int k
    cdef float total = -1
    for k in range(RADIUS + 1):
        taps[k] = expf(-0.5 * k * k / (sigma * sigma))
        total += 2 * taps[k]
    for k in range(RADIUS + 1):
        taps[k] /= total


cdef simd_void weigh(
    const float** rows, const float* taps, Output out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x, k
    cdef float total
    for x in range(width):
        total = taps[0] * rows[RADIUS][x]
        for k in range(1, RADIUS + 1):
            total += taps[k] * (rows[RADIUS - k][x] + rows[RADIUS + k][x])
        out[x] = total


cdef inline Py_ssize_t clamp(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    return min(max(index, 0), size - 1)


cdef void blur_row(
    const float** rows, const float* taps, float* line, float* out, Py_ssize_t width
) noexcept nogil:
    """Blur down WIDTH `rows` and then along the result. `line` has room for width + WIDTH."""
    cdef const float* shifted[WIDTH]
    cdef int k
    weigh(rows, taps, line + RADIUS, width)
    for k in range(RADIUS):
        line[k] = line[RADIUS]
        line[RADIUS + width + k] = line[RADIUS + width - 1]
    for k in range(WIDTH):
        shifted[k] = line + k
    weigh(shifted, taps, out, width)


def blur(const float[:, ::1] image, float sigma, float[:, ::1] out):
    """Write the blurred `image` to `out`, repeating the pixels at its border."""
    cdef Py_ssize_t height = image.shape[0], width = image.shape[1], y, k
    cdef float[::1] line = np.empty(width + WIDTH, np.float32)
    cdef float taps[RADIUS + 1]
    cdef const float* rows[WIDTH]
    with nogil:
        gaussian_taps(sigma, taps)
        for y in range(height):
            for k in range(WIDTH):
                rows[k] = &image[clamp(y + k - RADIUS, height), 0]
            blur_row(rows, taps, &line[0], &out[y, 0], width)


cdef simd_void gradient_products(
    const float* above, const float* row, const float* below,
    Output xx, Output xy, Output yy, Py_ssize_t width,
) noexcept nogil:
    """The products of central differences, which are twice the derivatives."""
    cdef Py_ssize_t x
    cdef float dx, dy
    for x in range(1, width - 1):
        dx = row[x + 1] - row[x - 1]
        dy = below[x] - above[x]
        xx[x] = dx * dx
        xy[x] = dx * dy
        yy[x] = dy * dy
    xx[0], xy[0], yy[0] = xx[1], xy[1], yy[1]
    xx[width - 1], xy[width - 1], yy[width - 1] = xx[width - 2], xy[width - 2], yy[width - 2]


cdef simd_void cornerness(
    const float* xx, const float* xy, const float* yy, float gain, Output out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x
    cdef float trace
    for x in range(width):
        trace = xx[x] + yy[x]
        out[x] = gain * (xx[x] * yy[x] - xy[x] * xy[x] - HARRIS_K * trace * trace)


def harris(const float[:, ::1] level, float sigma_d, float sigma_i, float[:, ::1] out):
    """Write det M - k trace² M to `out`, where M = sigma_d² G(sigma_i) * (∇L ∇Lᵀ)."""
    cdef Py_ssize_t height = level.shape[0], width = level.shape[1], y, k, part, ready = 0
    cdef float[:, :, ::1] ring = np.empty((3, WIDTH, width), np.float32)
    cdef float[:, ::1] moments = np.empty((3, width), np.float32)
    cdef float[::1] line = np.empty(width + WIDTH, np.float32)
    cdef float taps[RADIUS + 1]
    cdef const float* rows[WIDTH]
    cdef float gain = powf(sigma_d / 2, 4)
    with nogil:
        gaussian_taps(sigma_i, taps)
        for y in range(height):
            while ready <= clamp(y + RADIUS, height):
                k = ready % WIDTH
                gradient_products(
                    &level[clamp(ready - 1, height), 0], &level[ready, 0],
                    &level[clamp(ready + 1, height), 0],
                    &ring[0, k, 0], &ring[1, k, 0], &ring[2, k, 0], width,
                )
                ready += 1
            for part in range(3):
                for k in range(WIDTH):
                    rows[k] = &ring[part, clamp(y + k - RADIUS, height) % WIDTH, 0]
                blur_row(rows, taps, &line[0], &moments[part, 0], width)
            cornerness(&moments[0, 0], &moments[1, 0], &moments[2, 0], gain, &out[y, 0], width)


cdef simd_void mark_maxima(
    const float* row, Py_ssize_t width, float threshold, unsigned char* marks
) noexcept nogil:
    """Mark what tops its eight neighbors. Of equal neighbors, only the first can."""
    cdef const float* above = row - width
    cdef const float* below = row + width
    cdef Py_ssize_t x
    cdef float before, after
    for x in range(1, width - 1):
        before = max(max(above[x - 1], above[x]), max(above[x + 1], row[x - 1]))
        after = max(max(below[x - 1], below[x]), max(below[x + 1], row[x + 1]))
        marks[x] = (row[x] > before) & (row[x] >= max(after, threshold))


cdef inline float vertex(float before, float peak, float after) noexcept nogil:
    """Where the parabola through values at -1, 0 and 1 peaks, kept between those ends."""
    cdef float slope = after - before, bend = 2 * peak - before - after
    return slope / max(2 * bend, fabsf(slope), <float>1e-30)


cdef inline float laplacian(const float* level, Py_ssize_t width, float x, float y) noexcept nogil:
    """The size of the Laplacian at (x, y), interpolated between four pixels."""
    cdef Py_ssize_t left = <Py_ssize_t>x, top = <Py_ssize_t>y, i, j, at
    cdef float total = 0
    for j in range(top, top + 2):
        for i in range(left, left + 2):
            at = j * width + i
            total += (1 - fabsf(x - i)) * (1 - fabsf(y - j)) * (
                level[at - 1] + level[at + 1] + level[at - width] + level[at + width]
                - 4 * level[at]
            )
    return fabsf(total)


def peaks(
    const float[:, ::1] response, const float[:, :, ::1] levels,
    float sigma, float step, float threshold,
):
    """Return x, y, sigma and response of each maximum at which the Laplacian peaks over scale.

    The three `levels` are blurred by sigma / step, sigma and sigma * step. They must be
    at least 2 sigma + 4 pixels wide.
    """
    cdef Py_ssize_t height = response.shape[0], width = response.shape[1], x, y, count = 0
    cdef Py_ssize_t margin = <Py_ssize_t>sigma + 2
    found = np.empty(((height + 1) // 2 * ((width + 1) // 2), 4), np.float32)
    cdef float[:, ::1] points = found
    cdef unsigned char[::1] marks = np.zeros(width, np.uint8)
    cdef unsigned char* mark
    cdef float peak, px, py, finer, own, coarser
    with nogil:
        for y in range(margin, height - margin):
            mark_maxima(&response[y, 0], width, threshold, &marks[0])
            x = margin - 1
            while True:
                mark = <unsigned char*>memchr(&marks[x + 1], 1, width - margin - x - 1)
                if not mark:
                    break
                x = mark - &marks[0]
                peak = response[y, x]
                px = x + vertex(response[y, x - 1], peak, response[y, x + 1])
                py = y + vertex(response[y - 1, x], peak, response[y + 1, x])
                finer = laplacian(&levels[0, 0, 0], width, px, py) / (step * step)
                own = laplacian(&levels[1, 0, 0], width, px, py)
                coarser = laplacian(&levels[2, 0, 0], width, px, py) * (step * step)
                if fabsf(coarser - finer) < 2 * REACH * (2 * own - finer - coarser):
                    points[count, 0] = px
                    points[count, 1] = py
                    points[count, 2] = sigma * powf(step, vertex(finer, own, coarser))
                    points[count, 3] = peak
                    count += 1
    return found[:count].copy()


def distinct(const float[:, ::1] points, float step):
    """Mark the `points`, sorted by y, with no stronger one within a sigma and a `step` of scale."""
    kept = np.ones(points.shape[0], np.bool_)
    cdef unsigned char[::1] keep = kept.view(np.uint8)
    cdef Py_ssize_t i, j
    cdef float small, large, dx, dy
    with nogil:
        for i in range(points.shape[0]):
            for j in range(i + 1, points.shape[0]):
                dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
                if dy > points[i, 2]:
                    break
                small, large = min(points[i, 2], points[j, 2]), max(points[i, 2], points[j, 2])
                if dx * dx + dy * dy < small * small and large < step * small:
                    keep[j if points[j, 3] <= points[i, 3] else i] = False
    return kept
