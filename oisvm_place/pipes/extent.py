"""What a departure looks like, where on the wall it is, and how deep."""

import math
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.pipes.geometry.profile import LASTING, Departure, Void
from oisvm_place.pipes.geometry.section import SECTOR_ANGLES, SECTORS

_EDGE = 0.3  # Of the peak: where a defect ends.
_RAGGED = 0.1  # The median second difference between neighboring bins, over the depth.
_STEEP = 0.25  # The depth over the width, from which something stands in and does not lie.
_SWAY = 0.002  # Meters by which the robot's own motion changes a step.
_SOLID_ERROR, _RAGGED_ERROR = 0.025, 0.06  # Of the depth, as scans cut a defect in other places.
_BEYOND = np.outer([-1, 1], np.arange(1, 13))  # Bins. A shadow is narrower.
_WINDOW = (np.arange(SECTORS) + np.arange(-2, 3)[:, None]) % SECTORS


class Extent(NamedTuple):
    shape: str
    clock: float  # Hours.
    arc: float  # Degrees.
    depth: float  # Meters inward; NaN for an opening with no return.
    at_least: bool = False
    error: float = math.nan  # The deviation of the depth between surveys, in meters.


def extent_of(departure: Departure, radius: float, noise: float) -> Extent:
    if (inward := departure.inward) is None:
        place = _hours(departure.angle), math.degrees(departure.arc)
        error = (
            math.hypot(_SWAY, 0.2 * noise, _SOLID_ERROR * departure.depth)
            if departure.shape == 'step'
            else 0.25 * noise
        )
        return Extent(departure.shape, *place, departure.depth, error=error)
    smooth = _smoothed(inward)
    if departure.void and (gap := _gap(departure.void, inward, smooth, radius, noise)):
        return gap
    # An oval goes out as far as it goes in, and what goes in is what obstructs.
    sign = -1 if -smooth.min() > 1.5 * smooth.max() else 1
    sectors = _around_peak(sign * smooth)
    middle = np.angle((sign * smooth[sectors]) @ np.exp(1j * SECTOR_ANGLES[sectors]))
    # Smoothing flattens a narrow defect and noise heightens a peak, so take the middle third.
    core = sign * inward[sectors[len(sectors) // 3 : len(sectors) - len(sectors) // 3]]
    depth = float(np.nanmedian(core) if np.isfinite(core).any() else np.abs(smooth).max())
    seen = inward[sectors][np.isfinite(inward[sectors])]
    arc = len(sectors) * math.tau / SECTORS
    cut_off = sign < 0 and depth > 0.9 * radius
    if sign < 0:
        shape = 'opening' if cut_off else 'wall loss' if departure.channel == LASTING else 'cavity'
    elif len(seen) > 8 and np.median(np.abs(np.diff(seen, 2))) > _RAGGED * depth + 3 * noise:
        shape, depth = 'ragged', float(np.percentile(seen, 95))
    else:
        shape = 'intrusion' if depth > _STEEP * arc * radius else 'deposit'
    unseen = np.isnan(inward.take(sectors[[0, -1], None] + _BEYOND, mode='wrap'))
    at_least = bool(cut_off or departure.void or unseen.all(axis=1).any())
    scatter = noise * math.sqrt(0.05 + 0.25 / max(len(core), 1))  # Neighbors share some noise.
    error = math.hypot(scatter, (_RAGGED_ERROR if shape == 'ragged' else _SOLID_ERROR) * depth)
    return Extent(shape, _hours(middle), math.degrees(arc), sign * depth, at_least, error)


def _gap(void: Void, inward: Array, smooth: Floats, radius: float, noise: float) -> Extent | None:
    """Describe a gap by its flanks, or return None if the returns show more than it does."""
    turns = np.abs(np.angle(np.exp(1j * (SECTOR_ANGLES - void.angle))))
    flanks = inward[(turns < void.arc / 2 + 0.12) & np.isfinite(inward)]
    inmost, outmost = float(flanks.max(initial=0)), float(-flanks.min(initial=0))
    place, limit = (_hours(void.angle), math.degrees(void.arc)), 5 * noise
    elsewhere = (np.abs(smooth) > max(limit, _EDGE * np.abs(smooth).max())) & (
        turns > void.arc / 2 + 0.4
    )
    if np.count_nonzero(elsewhere) > 5:
        return None
    if void.leeway > 0 and outmost < max(inmost, limit):
        return Extent('intrusion' if inmost > limit else 'opening', *place, void.leeway, True)
    if outmost > limit:
        return Extent('opening', *place, -outmost, True)
    return Extent('opening', *place, math.nan)


def _around_peak(values: Floats) -> Indices:
    peak = int(values.argmax())
    high = values > _EDGE * values[peak]
    # Roots have gaps.
    joined = np.roll(high[_WINDOW].any(axis=0)[_WINDOW].all(axis=0) | high, -peak)
    before, after = int(joined[::-1].argmin()), int(joined.argmin()) or SECTORS
    return np.arange(peak - before, peak + after) % SECTORS


def _smoothed(values: Array) -> Floats:
    """Return the mean of what was seen over 10°, or 0."""
    seen = np.isfinite(values)
    return np.where(seen, values, 0)[_WINDOW].sum(0) / np.maximum(seen[_WINDOW].sum(0), 1)


def _hours(angle: float) -> float:
    return 12 - float(-angle * 12 / math.tau % 12)
