"""One scan as a cross-section: the circle that fits it, and each beam's residual.

Points in the scan's plane are complex numbers. A sector is 2° of scan angle, counted from 0.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.errors import InputError
from oisvm_place.features.scan import Scan
from oisvm_place.limits import MAX_BEAMS, check_limit
from oisvm_place.pipes.geometry import _section

SECTORS = int(_section.SECTORS)
SECTOR_ANGLES = (np.arange(SECTORS) + 0.5) * (math.tau / SECTORS)
RAW_BEAMS = 360

# What a beam saw: the wall, nothing, something short of the wall, something close to the sensor.
WALL, MISSING = int(_section.WALL), int(_section.MISSING)
INWARD, NEAR = int(_section.INWARD), int(_section.NEAR)
_RESIDUAL, _BEARING, _SIGHT = int(_section.RESIDUAL), int(_section.BEARING), int(_section.SIGHT)
_ROWS = int(_section.ROWS)
_WIDEST_STEP = math.radians(20)  # Between two returns, with the wall between them counted as seen.
_FARTHEST = 1e4  # Meters. Some drivers write the largest float for no return.


@dataclass(frozen=True)
class Fan:
    """The directions of a sensor's beams."""

    angles: Floats
    rays: Array  # Cosines above sines.
    sectors: Array  # Of each beam.
    nearest: Indices  # The beam that stands for each sector.
    outside: Mask  # The sectors that the sensor does not sweep.
    closed: bool  # The last beam is beside the first.


@dataclass(slots=True)
class Section:
    fan: Fan
    ranges: Array  # 0 where there was no return.
    residuals: Array  # Outward from the circle; NaN where there was no return.
    bearings: Array  # About the circle's center, in sectors.
    sights: Array  # For each sector: WALL, MISSING, INWARD or NEAR.
    center: complex
    radius: float
    oval: complex  # a + bi, where the best oval adds a cos 2θ + b sin 2θ to the radius.
    spread: float  # Of the returns about the circle or the oval.
    noise: float  # From the differences between neighboring beams.


def cut(scan: Scan, blind: Mask) -> Section | None:
    """Fit a circle to the returns outside the `blind` sectors; None if none holds the sensor."""
    ranges, fan = _checked(scan)
    beams = np.empty((_ROWS, len(ranges)), np.float32)
    x, y, radius, oval, spread, noise = _section.cut(
        ranges, *_limits(scan), fan.rays, fan.sectors, blind.view(np.uint8), beams
    )
    if math.isnan(radius):
        _require_returns(ranges, scan)
        return None
    rows = beams[_RESIDUAL], beams[_BEARING], beams[_SIGHT][fan.nearest]
    return Section(fan, ranges, *rows, complex(x, y), radius, oval, spread, noise)


def is_of_a_pipe(section: Section, blind: Mask) -> bool:
    """Tell whether the returns follow the circle or the oval for a third of the way around."""
    radius, noise = section.radius, section.noise
    rough = section.spread > max(1.7 * noise, 0.025 * radius)
    if rough or noise > 0.1 * radius or abs(section.center) > 0.9 * radius:
        return False
    seen = (section.ranges > 0) & ~blind[section.fan.sectors]
    angles = section.bearings[seen] * (math.tau / SECTORS)
    misfits = section.residuals[seen] - (section.oval * np.exp(-2j * angles)).real
    close = np.abs(misfits) < max(2.5 * noise, 0.02 * radius)
    arcs = np.abs(np.diff(np.unwrap(angles)))[close[1:] & close[:-1]]
    return bool(arcs[arcs < _WIDEST_STEP].sum() > math.tau / 3)


def raw_ranges(scan: Scan) -> Floats:
    """Return the paper's features: a range for each degree, interpolated across gaps."""
    ranges, fan = _checked(scan)
    nearest, farthest = _limits(scan)
    ranges[~((ranges >= nearest) & (ranges < farthest))] = 0
    _require_returns(ranges, scan)
    seen, degrees = ranges > 0, np.arange(RAW_BEAMS) * (math.tau / RAW_BEAMS)
    return np.interp(degrees, fan.angles[seen], ranges[seen], period=math.tau)


def _checked(scan: Scan) -> tuple[Array, Fan]:
    shape = np.shape(scan.ranges)
    if len(shape) != 1 or not shape[0]:
        raise InputError(f'The scan has no row of ranges: their shape is {shape}.')
    check_limit('beams in a scan', shape[0], MAX_BEAMS)
    fan = _fan(shape[0], float(scan.angle_min), float(scan.angle_increment))
    return np.array(scan.ranges, np.float32), fan


def _limits(scan: Scan) -> tuple[float, float]:
    """Return the valid ranges. A driver that does not fill in a limit leaves it 0 or NaN."""
    nearest = scan.range_min if scan.range_min > 0 else 0.0
    return nearest, scan.range_max if nearest < scan.range_max < _FARTHEST else _FARTHEST


def _require_returns(ranges: Array, scan: Scan) -> None:
    if not ranges.any():
        raise InputError(
            f'The scan has no return between range_min {scan.range_min:g} and range_max '
            f'{scan.range_max:g}. Is the sensor covered, or the wall too near for it?'
        )


@lru_cache(maxsize=16)
def _fan(count: int, first: float, step: float) -> Fan:
    if not (math.isfinite(first) and 0 < abs(step) * (count - 1) < 2 * math.tau):
        raise InputError(
            f'{count} beams from angle_min {first:g} in steps of {step:g} are not one sweep. '
            'The driver must give angles in radians.'
        )
    angles = first + step * np.arange(count)
    # The nudge keeps a beam on a border in one sector, however its angle was rounded.
    sectors = np.floor(angles * (SECTORS / math.tau) + 1e-3).astype(np.intc) % SECTORS
    turn = math.tau / abs(step)
    nearest = (((SECTOR_ANGLES - first) / step + 0.501) % turn).astype(np.intp)
    closed = count > turn - 2.5
    rays = np.array([np.cos(angles), np.sin(angles)], np.float32)
    outside = (nearest >= count) & (not closed)
    return Fan(angles, rays, sectors, np.minimum(nearest, count - 1), outside, closed)
