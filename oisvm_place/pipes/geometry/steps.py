"""Displaced joints. Sway moves the pipe's center a little with each scan, and a joint at once."""

import math
from collections import deque
from itertools import islice
from typing import NamedTuple

_LEAST = 0.01  # Meters. A sound joint steps less, and so does the robot as it rides over one.
_JUMP = 5.5  # Deviations of the sway.
_BASE = 0.04  # Meters over which a step may be spread, since the scan's plane leans.
_FARTHEST_BASE = 0.2  # Over more, sway can look like a step.
_SWERVE = 0.08  # Meters sideways by the meter, as in a bend.
_LONGEST = 0.35  # Meters, after which the new center is the pipe's.
_WHEELBASE = 0.9  # Meters within which the robot follows the step, and so takes it back.
_SAME_SHAPE = 0.4  # Of a step: by how much the growth and the oval may change with it.


class Fit(NamedTuple):
    center: complex  # In a frame that is fixed to the sensor.
    growth: float
    oval: complex


class Steps:
    def __init__(self, noise: float) -> None:
        self.severity = 0.0
        self._fits: deque[tuple[float, Fit]] = deque(maxlen=24)  # With the meters so far.
        self._shifts: deque[tuple[float, complex]] = deque(maxlen=24)  # Those beyond mere sway.
        self._meters = 0.0
        self._sway = 0j  # By the meter.
        self._variance, self._samples = (0.5 * noise) ** 2, 0
        self._base = self._step = 0j
        self._step_at = -math.inf
        self._held = False

    def displacement(self, fit: Fit, advance: float, sound: bool, least: float) -> complex:
        """Take in a scan's fit, and return how far a joint has displaced it, or 0.

        A step is only taken between scans whose wall is `sound`, since a defect moves the fit too.
        """
        self._meters += advance
        limit = max(_LEAST, least, _JUMP * math.sqrt(self._variance))
        shift = self._follow(fit.center) if self._held else 0j
        if not self._held and sound and advance:
            shift = self._look(fit, limit)
            if not self._fits or self._meters - self._fits[-1][0] > _BASE / 16:
                self._fits.append((self._meters, fit))
        elif advance:
            self._sway *= 0.8
        self.severity = abs(self._step) / limit if shift else 0.0
        return shift

    def forget(self) -> None:
        """Take no step from the scans so far, since the robot may have climbed meanwhile."""
        self._fits.clear()

    def _follow(self, center: complex) -> complex:
        shift, gone = center - self._base, self._meters - self._step_at
        if gone < 2 * _BASE and abs(shift) > abs(self._step):
            self._step = shift
        self._held = gone < _LONGEST and (shift / self._step).real > 0.55
        if not self._held:
            self._fits.clear()
        # Sway must not make a step grow.
        return shift * min(abs(self._step / shift), 1.0) if self._held else 0j

    def _look(self, fit: Fit, limit: float) -> complex:
        behind = ((self._meters - meters, old) for meters, old in reversed(self._fits))
        within = (each for each in islice(behind, 1, None) if _BASE <= each[0] <= _FARTHEST_BASE)
        if not (bases := list(islice(within, 2))):
            return 0j
        span, before = bases[0]
        shift = fit.center - sum(old.center + self._sway * back for back, old in bases) / len(bases)
        limit += _SWERVE * max(span - 1.5 * _BASE, 0)
        size, reshaped = abs(shift), abs(fit.growth - before.growth) + abs(fit.oval - before.oval)
        sudden = size > limit and reshaped < _SAME_SHAPE * size and self._samples >= 3
        moved = abs(fit.center - before.center) > 0.8 * limit  # The sway may have changed.
        if sudden and moved and not self._undoes(shift):
            self._base, self._step, self._step_at = fit.center - shift, shift, self._meters
            self._held = True
            return shift
        self._samples += 1
        rate = max(1 / (self._samples + 2), 0.02)
        self._variance += rate * (min(size * size / 2, 6 * self._variance + 1e-8) - self._variance)
        if size < 0.5 * limit:
            self._sway += 0.2 * shift / span
        else:
            self._shifts.append((self._meters, shift))
        return 0j

    def _undoes(self, shift: complex) -> bool:
        """Tell whether it ends a step, even one that was too small to count."""
        if self._meters - self._step_at < _WHEELBASE and (shift / self._step).real < 0:
            return True
        recent = (old for meters, old in self._shifts if self._meters - meters < _LONGEST)
        return any((old / shift).real < -0.45 for old in recent)
