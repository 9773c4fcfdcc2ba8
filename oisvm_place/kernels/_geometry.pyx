# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""RANSAC for a similarity transform, with a fixed order of trials so that answers repeat."""

from libc.math cimport sqrtf

import numpy as np

from oisvm_place._simd cimport simd_void

cdef enum:
    MOST = 256  # Matches between two frames.
    TRIALS = 128

ctypedef struct Matches:
    float x[MOST]
    float y[MOST]
    float u[MOST]
    float v[MOST]
    int count

ctypedef struct Fit:  # u + iv = (a + ib) (x + iy) + (right + i down)
    float a
    float b
    float right
    float down
    int agreeing


cdef inline bint agrees(const Matches* m, int k, Fit fit, float squared) noexcept nogil:
    cdef float du = fit.a * m.x[k] - fit.b * m.y[k] + fit.right - m.u[k]
    cdef float dv = fit.b * m.x[k] + fit.a * m.y[k] + fit.down - m.v[k]
    return du * du + dv * dv < squared


cdef simd_void search(
    const Matches* m, float squared, float zoom, float least_cosine, Fit* best
) noexcept nogil:
    cdef unsigned int state = 1
    cdef int trial, i, j, k, agreeing
    cdef float dx, dy, du, dv, length, scale
    cdef Fit fit
    for trial in range(TRIALS):
        state = state * 1664525U + 1013904223U
        i = ((state >> 24) * m.count) >> 8
        j = ((state >> 16 & 255) * m.count) >> 8
        dx, dy, du, dv = m.x[j] - m.x[i], m.y[j] - m.y[i], m.u[j] - m.u[i], m.v[j] - m.v[i]
        length = dx * dx + dy * dy
        if length < squared:
            continue
        fit.a, fit.b = (du * dx + dv * dy) / length, (dv * dx - du * dy) / length
        scale = sqrtf(fit.a * fit.a + fit.b * fit.b)
        if scale > zoom or scale * zoom < 1 or fit.a < least_cosine * scale:
            continue
        fit.right = m.u[i] - fit.a * m.x[i] + fit.b * m.y[i]
        fit.down = m.v[i] - fit.b * m.x[i] - fit.a * m.y[i]
        agreeing = 0
        for k in range(m.count):
            agreeing += agrees(m, k, fit, squared)
        if agreeing > best.agreeing:
            fit.agreeing = agreeing
            best[0] = fit


cdef Fit refined(const Matches* m, Fit fit, float squared) noexcept nogil:
    """Return the least-squares fit to the matches that agree with `fit`."""
    cdef double x = 0, y = 0, u = 0, v = 0, xx = 0, along = 0, across = 0, n = 0
    cdef int k
    for k in range(m.count):
        if agrees(m, k, fit, squared):
            n, x, y, u, v = n + 1, x + m.x[k], y + m.y[k], u + m.u[k], v + m.v[k]
            xx += m.x[k] * m.x[k] + m.y[k] * m.y[k]
            along += m.u[k] * m.x[k] + m.v[k] * m.y[k]
            across += m.v[k] * m.x[k] - m.u[k] * m.y[k]
    xx -= (x * x + y * y) / n
    fit.a, fit.b = (along - (u * x + v * y) / n) / xx, (across - (v * x - u * y) / n) / xx
    fit.right, fit.down = (u - fit.a * x + fit.b * y) / n, (v - fit.b * x - fit.a * y) / n
    return fit


def fit(
    const float[:, ::1] points, list others, const short[:, ::1] partners,
    float tolerance, float zoom, float least_cosine,
):
    """Return rows of agreeing, right, down, a and b. Points that are None give NaN."""
    cdef const float[:, ::1] other
    cdef Matches m
    cdef Fit best
    cdef Py_ssize_t row, i, j
    fits = np.full((len(others), 5), np.nan)
    cdef double[:, ::1] out = fits
    for row in range(len(others)):
        if others[row] is None:
            continue
        other, m.count, best = others[row], 0, Fit(1, 0, 0, 0, 0)
        for i in range(min(partners.shape[1], points.shape[0], MOST)):
            j = partners[row, i]
            if 0 <= j < other.shape[0]:
                m.x[m.count], m.y[m.count] = points[i, 0], points[i, 1]
                m.u[m.count], m.v[m.count] = other[j, 0], other[j, 1]
                m.count += 1
        if m.count:
            search(&m, tolerance * tolerance, zoom, least_cosine, &best)
        if best.agreeing:
            best = refined(&m, best, tolerance * tolerance)
        out[row, 0], out[row, 1], out[row, 2] = best.agreeing, best.right, best.down
        out[row, 3], out[row, 4] = best.a, best.b
    return fits
