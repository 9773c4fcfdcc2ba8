# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Displaced joints. Sway moves the pipe's center a little with each scan, and a joint at once."""

from libc.math cimport INFINITY, fabs, sqrt

from collections import deque

cdef enum:
    KEPT = 24  # Fits, and shifts.

cdef double LEAST = 0.01  # Meters. A sound joint steps less, as does the robot riding over one.
cdef double JUMP = 5.5  # Deviations of the sway.
cdef double BASE = 0.04  # Meters over which a step may be spread, since the scan's plane leans.
cdef double FARTHEST_BASE = 0.2  # Over more, sway can look like a step.
cdef double SWERVE = 0.08  # Meters sideways by the meter, as in a bend.
cdef double LONGEST = 0.35  # Meters, after which the new center is the pipe's.
cdef double WHEELBASE = 0.9  # Meters within which the robot follows the step, and so takes it back.
cdef double SAME_SHAPE = 0.4  # Of a step: by how much the growth and the oval may change with it.


cdef struct Fit:
    double meters  # So far.
    double complex center  # In a frame that is fixed to the sensor.
    double growth
    double complex oval


cdef class Steps:
    cdef readonly double severity
    cdef Fit[KEPT] fits  # A ring.
    cdef long long count  # Of the fits that were put in it.
    cdef object shifts  # Those beyond mere sway, with their meters.
    cdef double meters, variance, samples, step_at
    cdef double complex sway  # By the meter.
    cdef double complex base, step
    cdef bint held

    def __init__(self, double noise):
        self.shifts = deque(maxlen=KEPT)
        self.variance, self.step_at = (0.5 * noise) ** 2, -INFINITY

    def displacement(
        self, double complex center, double growth, double complex oval, double advance,
        bint sound, double least,
    ):
        """Take in a scan's fit, and return how far a joint has displaced it, or 0.

        A step is only taken between scans whose wall is `sound`, since a defect moves the fit too.
        """
        self.meters += advance
        cdef Fit fit = Fit(self.meters, center, growth, oval)
        cdef double limit = max(LEAST, least, JUMP * sqrt(self.variance))
        cdef double complex shift = self.follow(center) if self.held else 0
        if not self.held and sound and advance:
            shift = self.look(&fit, limit)
            if not self.count or self.meters - self.fits[(self.count - 1) % KEPT].meters > BASE / 16:
                self.fits[self.count % KEPT] = fit
                self.count += 1
        elif advance:
            self.sway *= 0.8
        self.severity = abs(self.step) / limit if shift != 0 else 0.0
        return shift

    def forget(self):
        """Take no step from the scans so far, since the robot may have climbed meanwhile."""
        self.count = 0

    cdef double complex follow(self, double complex center) noexcept:
        cdef double complex shift = center - self.base
        cdef double gone = self.meters - self.step_at
        if gone < 2 * BASE and abs(shift) > abs(self.step):
            self.step = shift
        self.held = gone < LONGEST and (shift / self.step).real > 0.55
        if not self.held:
            self.count = 0
            return 0
        return shift * min(abs(self.step / shift), 1.0)  # Sway must not make a step grow.

    cdef double complex look(self, Fit* fit, double limit) except *:
        cdef Fit* before = NULL
        cdef Fit* old
        cdef double complex expected = 0
        cdef double back
        cdef int bases = 0, age
        for age in range(2, min(self.count, KEPT) + 1):
            old = &self.fits[(self.count - age) % KEPT]
            back = self.meters - old.meters
            if BASE <= back <= FARTHEST_BASE and bases < 2:
                expected += old.center + self.sway * back
                before, bases = (before if bases else old), bases + 1
        if not bases:
            return 0
        cdef double complex shift = fit.center - expected / bases
        cdef double span = self.meters - before.meters, size = abs(shift)
        cdef double reshaped = fabs(fit.growth - before.growth) + abs(fit.oval - before.oval)
        limit += SWERVE * max(span - 1.5 * BASE, 0)
        cdef bint sudden = size > limit and reshaped < SAME_SHAPE * size and self.samples >= 3
        cdef bint moved = abs(fit.center - before.center) > 0.8 * limit  # The sway may have changed.
        if sudden and moved and not self.undoes(shift):
            self.base, self.step, self.step_at = fit.center - shift, shift, self.meters
            self.held = True
            return shift
        self.samples += 1
        cdef double rate = max(1 / (self.samples + 2), 0.02)
        self.variance += rate * (min(size * size / 2, 6 * self.variance + 1e-8) - self.variance)
        if size < 0.5 * limit:
            self.sway += 0.2 * shift / span
        else:
            self.shifts.append((self.meters, shift))
        return 0

    cdef bint undoes(self, double complex shift) except -1:
        """Tell whether it ends a step, even one that was too small to count."""
        if self.meters - self.step_at < WHEELBASE and (shift / self.step).real < 0:
            return True
        for meters, old in self.shifts:
            if self.meters - meters < LONGEST and (old / shift).real < -0.45:
                return True
        return False
