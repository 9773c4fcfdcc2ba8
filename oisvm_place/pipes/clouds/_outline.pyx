# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""The outline that a pipe is known to have: a point, up + i right, in the middle of each sector."""

from libc.math cimport M_PI, atan2f, fabs, isnan, sqrt

import numpy as np

from oisvm_place.pipes.clouds import _axis

cdef enum:
    SECTORS = 64

assert SECTORS == _axis.SECTORS

cdef double complex[::1] DIRECTIONS = np.exp(2j * np.pi * (np.arange(SECTORS) + 0.5) / SECTORS)


cdef inline double length(double complex point) noexcept:
    return sqrt(point.real * point.real + point.imag * point.imag)


cdef inline double place_of(double complex point) noexcept:
    """Return the sectors clockwise from up."""
    cdef double place = atan2f(point.imag, point.real) * (<int>SECTORS / (2 * M_PI))
    return place + <int>SECTORS if place < 0 else place


def resampled(const double complex[::1] outline):
    """Return a fitted outline at the middle of each sector, with its gaps bridged."""
    cdef double[SECTORS + 2] places, ranges
    cdef double place, share
    cdef int count = 0, i, j
    for i in range(SECTORS):
        if isnan(outline[i].real):
            continue
        place, count = place_of(outline[i]), count + 1
        j = count
        while j > 1 and places[j - 1] > place:
            places[j], ranges[j] = places[j - 1], ranges[j - 1]
            j -= 1
        places[j], ranges[j] = place, length(outline[i])
    places[0], ranges[0] = places[count] - <int>SECTORS, ranges[count]
    places[count + 1], ranges[count + 1] = places[1] + <int>SECTORS, ranges[1]
    result = np.empty(SECTORS, complex)
    cdef double complex[::1] out = result
    j = 0
    for i in range(SECTORS):
        while j < count and places[j + 1] < i + 0.5:
            j += 1
        share = (i + 0.5 - places[j]) / (places[j + 1] - places[j])
        out[i] = (ranges[j] + share * (ranges[j + 1] - ranges[j])) * DIRECTIONS[i]
    return result


def steps(const double complex[::1] known, int beams):
    """Return the range at the start of each of `beams` equal steps, and its change across that."""
    starts, changes = np.empty(beams), np.empty(beams)
    cdef double[::1] first = starts, change = changes
    cdef double[SECTORS + 2] ring
    cdef double place, here, last = 0
    cdef int i, k
    for i in range(SECTORS + 2):
        ring[i] = length(known[(i + SECTORS - 1) % SECTORS])
    for i in range(beams + 1):
        place = 0.5 + <double>i * <int>SECTORS / beams
        k = <int>place
        here = ring[k] + (place - k) * (ring[k + 1] - ring[k])
        if i:
            first[i - 1], change[i - 1] = last, here - last
        last = here
    return starts, changes


def inside(
    const float[:, ::1] points, const float[:, ::1] unrolled, const double complex[::1] known,
    double beyond,
):
    """Return the points within `beyond` times the outline."""
    cdef int total = points.shape[1], count = 0, i, j
    cdef double[SECTORS] limits
    cdef int[::1] chosen = np.empty(total, np.intc)
    for i in range(SECTORS):
        limits[i] = beyond * length(known[i])
    for i in range(total):
        chosen[count] = i
        count += unrolled[1, i] < limits[<int>(unrolled[2, i] * <int>SECTORS)]
    if count == total:
        return points.base
    result = np.empty((3, count), np.float32)
    cdef float[:, ::1] out = result
    for j in range(3):
        for i in range(count):
            out[j, i] = points[j, chosen[i]]
    return result


def register(const double complex[::1] outline, const double complex[::1] known, double complex at):
    """Return where the sensor is within the `known` outline, starting from the guess `at`."""
    cdef double complex normals[SECTORS]
    cdef double misfits[SECTORS]
    cdef double complex point, chord
    cdef double uu, ur, rr, ue, re, scale = 0, weight, u, r
    cdef int count, i, k, other, _
    for _ in range(6):
        count = 0
        for i in range(SECTORS):
            point = outline[i] + at
            if isnan(point.real):
                continue
            k = <int>place_of(point) % SECTORS
            other = (k + (1 if (point * known[k].conjugate()).imag > 0 else SECTORS - 1)) % SECTORS
            chord = known[other] - known[k]
            if length(chord) > 0:
                normals[count] = 1j * chord / length(chord)
                misfits[count] = ((point - known[k]) * normals[count].conjugate()).real
                count += 1
        if not scale:
            for i in range(count):
                scale += fabs(misfits[i]) / count
            scale = 2 * scale + 1e-6
        uu = rr = 0.01
        ur = ue = re = 0
        for i in range(count):
            weight = 1 / (1 + misfits[i] * misfits[i] / (scale * scale))
            u, r = normals[i].real, normals[i].imag
            uu, ur, rr = uu + weight * u * u, ur + weight * u * r, rr + weight * r * r
            ue, re = ue + weight * u * misfits[i], re + weight * r * misfits[i]
        at -= ((rr * ue - ur * re) + 1j * (uu * re - ur * ue)) / (uu * rr - ur * ur)
        scale *= 0.7
    return at
