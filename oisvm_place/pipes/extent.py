"""Where on the wall a defect is, and how deep."""

import math
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.geometry.profile import Profile
from oisvm_place.pipes.geometry.section import SECTOR_ANGLES, SECTORS

_EDGE = 0.35  # Of the peak: where a defect ends.
_WINDOW = (np.arange(SECTORS) + np.arange(-2, 3)[:, None]) % SECTORS


class Extent(NamedTuple):
    clock: float  # Hours.
    arc: float  # Degrees.
    depth: float  # Meters inward; NaN for a hole with no return.


def extent_of(profile: Profile) -> Extent:
    inward = profile.sound_radius - profile.wall
    smooth = _smoothed(inward)
    if profile.void and np.abs(smooth).max() < 3 * profile.noise:
        return Extent(_hours(profile.void[0]), math.degrees(profile.void[1]), math.nan)
    # An oval or a step goes out as far as it goes in, and what goes in is what obstructs.
    sign = -1 if -smooth.min() > 1.5 * smooth.max() else 1
    peak = int((sign * smooth).argmax())
    if (typical := float(np.nanmedian(inward))) / smooth[peak] > 0.4:
        return Extent(_hours(SECTOR_ANGLES[peak]), 360.0, typical)
    # The circle gives way to a shallow defect: its center moves by twice what its radius loses.
    yielded = 2 * max(sign * (profile.sound_radius - profile.radius), 0)
    inward = sign * inward + yielded * np.cos(SECTOR_ANGLES - SECTOR_ANGLES[peak])
    smooth = _smoothed(inward)
    around = np.roll(smooth > _EDGE * smooth[peak], -peak)
    before, after = int(around[::-1].argmin()), max(int(around.argmin()), 1)
    sectors = np.arange(peak - before, peak + after) % SECTORS
    middle = np.angle(smooth[sectors] @ np.exp(1j * SECTOR_ANGLES[sectors]))
    # Smoothing flattens a narrow defect and noise heightens a peak, so take the middle third.
    core = inward[sectors[len(sectors) // 3 : len(sectors) - len(sectors) // 3]]
    depth = sign * float(np.nanmean(core) if np.isfinite(core).any() else smooth[peak])
    return Extent(_hours(middle), len(sectors) * 360 / SECTORS, depth)


def _smoothed(values: Array) -> Floats:
    """Return the mean of what was seen over 10°, or 0."""
    seen = np.isfinite(values)
    return np.where(seen, values, 0)[_WINDOW].sum(0) / np.maximum(seen[_WINDOW].sum(0), 1)


def _hours(angle: float) -> float:
    return 12 - float(-angle * 12 / math.tau % 12)
