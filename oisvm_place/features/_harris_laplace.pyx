# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Gaussian blur and the search for corners, a row at a time so that the work stays in cache."""

from libc.math cimport exp2f, expf, fabsf, powf
from libc.stdint cimport uint8_t
from libc.string cimport memchr

import numpy as np

from oisvm_place._simd cimport simd_void

cdef extern from *:
    # Promises that no other argument overlaps this one, which lets a loop of 14 inputs vectorize.
    ctypedef float* Output "float* __restrict__"

cdef enum:
    RADIUS = 6  # Every blur in an octave has a sigma of about 2 at most.
    ROWS = 2 * RADIUS + 2  # That go into two successive rows of a blur.
    LANES = 8  # Floats in a vector. Rows that start at a multiple of it are read faster.
    SCRATCH = 3 * ROWS + 8  # Rows: three products under the blur, two of each moment, two lines.
    COLUMNS = 6  # Of a corner.

# Between levels. It is also sigma_I / sigma_D, so one pyramid serves both.
cdef float STEP = 2 ** 0.5
cdef float CAMERA_SIGMA = 0.5  # The blur that an image is taken to have already.
cdef float HARRIS_K = 0.04
cdef float THRESHOLD = 0.1  # In gray levels to the fourth power: just above a blank wall's noise.
# How many steps from a layer's own scale the Laplacian may peak. A corner moves a little from one
# layer to the next, so with no overlap (0.5) a peak between the two is often lost by both.
cdef float REACH = 0.75

ctypedef struct Gaussian:
    float taps[RADIUS + 1]
    int radius


cdef Gaussian gaussian(float sigma) noexcept nogil:
    cdef Gaussian made
    cdef int k
    cdef float total = -1
    made.radius = min(max(<int>(4 * sigma + 0.1), 3), <int>RADIUS)
    for k in range(made.radius + 1):
        made.taps[k] = expf(-0.5 * k * k / (sigma * sigma))
        total += 2 * made.taps[k]
    for k in range(made.radius + 1):
        made.taps[k] /= total
    return made


cdef inline void weigh_down(
    const float** rows, const float* taps, int radius, Output upper, Output lower, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x, k
    cdef float first, second
    for x in range(width):
        first, second = taps[0] * rows[RADIUS][x], taps[0] * rows[RADIUS + 1][x]
        for k in range(1, radius + 1):
            first += taps[k] * (rows[RADIUS - k][x] + rows[RADIUS + k][x])
            second += taps[k] * (rows[RADIUS + 1 - k][x] + rows[RADIUS + 1 + k][x])
        upper[x], lower[x] = first, second


cdef inline void weigh_along(
    const float* line, const float* taps, int radius, Output out, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t x, k
    cdef float total
    for x in range(width):
        total = taps[0] * line[x]
        for k in range(1, radius + 1):
            total += taps[k] * (line[x - k] + line[x + k])
        out[x] = total


# With a constant radius, the compiler unrolls the taps.
cdef simd_void blur_down(
    const float** rows, Gaussian blur, Output upper, Output lower, Py_ssize_t width
) noexcept nogil:
    if blur.radius == 3:
        weigh_down(rows, blur.taps, 3, upper, lower, width)
    elif blur.radius == 4:
        weigh_down(rows, blur.taps, 4, upper, lower, width)
    elif blur.radius == 5:
        weigh_down(rows, blur.taps, 5, upper, lower, width)
    else:
        weigh_down(rows, blur.taps, RADIUS, upper, lower, width)


cdef simd_void blur_along(
    const float* line, Gaussian blur, Output out, Py_ssize_t width
) noexcept nogil:
    if blur.radius == 3:
        weigh_along(line, blur.taps, 3, out, width)
    elif blur.radius == 4:
        weigh_along(line, blur.taps, 4, out, width)
    elif blur.radius == 5:
        weigh_along(line, blur.taps, 5, out, width)
    else:
        weigh_along(line, blur.taps, RADIUS, out, width)


cdef inline Py_ssize_t clamp(Py_ssize_t index, Py_ssize_t size) noexcept nogil:
    return min(max(index, 0), size - 1)


cdef inline Py_ssize_t pitch_of(Py_ssize_t width) noexcept nogil:
    """The length of a row of scratch, which has room to repeat its ends."""
    return (width + 3 * LANES - 1) & -LANES


cdef float[::1] new_scratch(Py_ssize_t width):
    cdef float[::1] memory = np.empty((SCRATCH + 1) * pitch_of(width), np.float32)
    return memory[LANES + -<size_t>&memory[0] // sizeof(float) % LANES :]


cdef void blur_two_rows(
    const float** rows, Gaussian blur, float* scratch, float* upper, float* lower, Py_ssize_t width
) noexcept nogil:
    """Two rows share what is read for them. This takes two rows of `scratch`."""
    cdef float* line
    cdef int k, half
    blur_down(rows, blur, scratch, scratch + pitch_of(width), width)
    for half in range(2):
        line = scratch + half * pitch_of(width)
        for k in range(RADIUS):
            line[-1 - k], line[width + k] = line[0], line[width - 1]
    blur_along(scratch + pitch_of(width), blur, lower, width)
    blur_along(scratch, blur, upper, width)  # Last, since an odd image's last row is both.


cdef void blur_image(
    const float* image, Py_ssize_t height, Py_ssize_t width, float sigma, float* scratch, float* out
) noexcept nogil:
    cdef Py_ssize_t y, k
    cdef const float* rows[ROWS]
    cdef Gaussian blur = gaussian(sigma)
    for y in range(0, height, 2):
        for k in range(ROWS):
            rows[k] = image + clamp(y + k - RADIUS, height) * width
        blur_two_rows(rows, blur, scratch, out + y * width, out + clamp(y + 1, height) * width, width)


def blur(const float[:, ::1] image, float sigma, float[:, ::1] out):
    """Write the blurred `image` to `out`, repeating the pixels at its border."""
    cdef float[::1] scratch = new_scratch(image.shape[1])
    blur_image(&image[0, 0], image.shape[0], image.shape[1], sigma, &scratch[0], &out[0, 0])


cdef simd_void widen(const uint8_t* pixels, Py_ssize_t n, Output out) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(n):
        out[x] = pixels[x]


cdef simd_void halve(
    const float* level, Py_ssize_t height, Py_ssize_t width, Output out
) noexcept nogil:
    cdef Py_ssize_t x, y, narrow = (width + 1) // 2
    for y in range((height + 1) // 2):
        for x in range(narrow):
            out[y * narrow + x] = level[2 * y * width + 2 * x]


def fill_pyramid(const uint8_t[:, ::1] gray, const Py_ssize_t[:, ::1] layers, float[::1] pixels):
    """Give each octave four levels, with sigmas of 1, √2, 2 and √8 of its own pixels."""
    cdef float[::1] scratch = new_scratch(gray.shape[1])
    cdef Py_ssize_t number, height, width, size, k
    cdef float* levels
    with nogil:
        for number in range(0, layers.shape[0], 2):
            levels, height, width = &pixels[layers[number, 0]], layers[number, 1], layers[number, 2]
            size = height * width
            if not number:
                widen(&gray[0, 0], size, levels + size)
                blur_image(
                    levels + size, height, width, (1 - CAMERA_SIGMA ** 2) ** 0.5, &scratch[0], levels
                )
            for k in range(2 if number else 1, 4):  # sigma² doubles with each level.
                blur_image(
                    levels + (k - 1) * size, height, width, powf(STEP, k - 1),
                    &scratch[0], levels + k * size,
                )
            for k in range(2 if number + 2 < layers.shape[0] else 0):
                halve(levels + (k + 2) * size, height, width, &pixels[layers[number + 2 + k, 0]])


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


cdef void respond(
    const float* level, Py_ssize_t height, Py_ssize_t width, float sigma_d, float sigma_i,
    float* scratch, float* out,
) noexcept nogil:
    cdef Py_ssize_t y, k, part, ready = 0, pitch = pitch_of(width)
    cdef float* moments = scratch + 2 * pitch
    cdef float* ring = moments + 6 * pitch
    cdef float* at
    cdef const float* rows[ROWS]
    cdef Gaussian blur = gaussian(sigma_i)
    cdef float gain = powf(sigma_d / 2, 4)
    for y in range(0, height, 2):
        while ready <= clamp(y + 1 + blur.radius, height):
            at = ring + ready % ROWS * pitch
            gradient_products(
                level + clamp(ready - 1, height) * width, level + ready * width,
                level + clamp(ready + 1, height) * width,
                at, at + ROWS * pitch, at + 2 * ROWS * pitch, width,
            )
            ready += 1
        for k in range(ROWS):
            rows[k] = ring + clamp(y + k - RADIUS, height) % ROWS * pitch
        for part in range(3):
            at = moments + 2 * part * pitch
            blur_two_rows(rows, blur, scratch, at, at + pitch, width)
            for k in range(ROWS):
                rows[k] += ROWS * pitch
        for k in range(min(2, height - y)):
            at = moments + k * pitch
            cornerness(at, at + 2 * pitch, at + 4 * pitch, gain, out + (y + k) * width, width)


def harris(const float[:, ::1] level, float sigma_d, float sigma_i, float[:, ::1] out):
    """Write det M - k trace² M to `out`, where M = sigma_d² G(sigma_i) * (∇L ∇Lᵀ)."""
    cdef float[::1] scratch = new_scratch(level.shape[1])
    respond(&level[0, 0], level.shape[0], level.shape[1], sigma_d, sigma_i, &scratch[0], &out[0, 0])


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


cdef inline float laplacian(const float* at, Py_ssize_t width, float right, float down) noexcept nogil:
    """The size of the Laplacian, interpolated between `at` and the pixels right of and below it."""
    cdef const float* below = at + width
    cdef float a = at[-1] + at[1] + at[-width] + below[0] - 4 * at[0]
    cdef float b = at[0] + at[2] + at[1 - width] + below[1] - 4 * at[1]
    cdef float c = below[-1] + below[1] + at[0] + below[width] - 4 * below[0]
    cdef float d = below[0] + below[2] + at[1] + below[width + 1] - 4 * below[1]
    a, c = a + right * (b - a), c + right * (d - c)
    return fabsf(a + down * (c - a))


cdef Py_ssize_t add_peaks(
    const float* response, const float* levels, Py_ssize_t height, Py_ssize_t width, float sigma,
    unsigned char* marks, float* points,
) noexcept nogil:
    """Write x, y, sigma and response of each maximum at which the Laplacian peaks over scale.

    The three `levels` are blurred by sigma / STEP, sigma and sigma * STEP. Returns their number.
    """
    cdef Py_ssize_t x, y, count = 0, margin = <Py_ssize_t>sigma + 2, size = height * width
    cdef unsigned char* mark
    cdef const float* at
    cdef float* point
    cdef float peak, px, py, right, down, finer, own, coarser
    for y in range(margin, height - margin):
        mark_maxima(response + y * width, width, THRESHOLD, marks)
        x = margin - 1
        while True:
            mark = <unsigned char*>memchr(marks + x + 1, 1, width - margin - x - 1)
            if not mark:
                break
            x = mark - marks
            at = response + y * width + x
            peak = at[0]
            px, py = x + vertex(at[-1], peak, at[1]), y + vertex(at[-width], peak, at[width])
            at = levels + <Py_ssize_t>py * width + <Py_ssize_t>px
            right, down = px - <Py_ssize_t>px, py - <Py_ssize_t>py
            finer = laplacian(at, width, right, down) / 2
            own = laplacian(at + size, width, right, down)
            coarser = laplacian(at + 2 * size, width, right, down) * 2
            if fabsf(coarser - finer) < 2 * REACH * (2 * own - finer - coarser):
                point = points + COLUMNS * count
                point[0], point[1], point[3] = px, py, peak
                point[2] = sigma * exp2f(vertex(finer, own, coarser) / 2)
                count += 1
    return count


def corners(const float[::1] pixels, const Py_ssize_t[:, ::1] layers):
    """Return rows of x, y and sigma in image pixels, the response, the layer, and the brightness.

    That is the gray value under a blur of 4 pixels, or the most that there is.
    """
    cdef Py_ssize_t height = layers[0, 1], width = layers[0, 2], number, stride, k, first, count = 0
    cdef float[::1] scratch = new_scratch(width)
    cdef float[::1] response = np.empty(height * width, np.float32)
    # No two maxima touch.
    found = np.empty((pixels.shape[0] // 8 + layers.shape[0] * (height + width), COLUMNS), np.float32)
    cdef float[:, ::1] points = found
    cdef const Py_ssize_t* soft = &layers[min(2, layers.shape[0] - 1), 0]
    cdef const float* light = &pixels[soft[0] + 2 * soft[1] * soft[2]]
    cdef const float* levels
    cdef float sigma
    with nogil:
        for number in range(layers.shape[0]):
            levels, height, width = &pixels[layers[number, 0]], layers[number, 1], layers[number, 2]
            sigma, stride, first = 2 if number % 2 else STEP, layers[number, 3], count
            respond(levels, height, width, sigma / STEP, sigma, &scratch[0], &response[0])
            count += add_peaks(
                &response[0], levels, height, width, sigma,
                <unsigned char*>&scratch[0], &points[first, 0],
            )
            for k in range(first, count):
                points[k, 0] *= stride
                points[k, 1] *= stride
                points[k, 2] *= stride
                points[k, 4] = number
                points[k, 5] = light[
                    <Py_ssize_t>(points[k, 1] / soft[3] + 0.5) * soft[2]
                    + <Py_ssize_t>(points[k, 0] / soft[3] + 0.5)
                ]
    return found[:count]


def distinct(const float[:, ::1] points):
    """Mark the `points`, sorted by y, with no stronger one within a sigma and a STEP of scale."""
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
                if dx * dx + dy * dy < small * small and large < STEP * small:
                    keep[j if points[j, 3] <= points[i, 3] else i] = False
    return kept
