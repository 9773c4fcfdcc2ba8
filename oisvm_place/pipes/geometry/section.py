"""A scan's beams, checked and handed to a `Section`. A sector is 2° of scan angle, from 0."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from oisvm_place.arrays import Array, Floats, Mask
from oisvm_place.errors import InputError
from oisvm_place.features.scan import Scan
from oisvm_place.limits import MAX_BEAMS, check_limit
from oisvm_place.pipes.geometry import _section

SECTORS = int(_section.SECTORS)
SECTOR_ANGLES = (np.arange(SECTORS) + 0.5) * (math.tau / SECTORS)
RAW_BEAMS = 360

_FARTHEST = 1e4  # Meters. Some drivers write the largest float for no return.


@dataclass(frozen=True)
class Fan:
    """The directions of a sensor's beams."""

    angles: Floats
    rays: Array  # Cosines above sines.
    sectors: Array  # Of each beam.


def load(
    section: _section.Section, scan: Scan, blind: Mask, offset: float, top: float, sense: int
) -> None:
    """Give `section` the beams outside the `blind` sectors, with `offset` added to each range."""
    ranges, fan = _checked(scan)
    beams = fan.rays, fan.sectors, blind.view(np.uint8)
    if not section.load(ranges, *_limits(scan), offset, *beams, top, sense):
        raise _no_returns(scan)


def raw_ranges(scan: Scan) -> Floats:
    """Return the paper's features: a range for each degree, interpolated across gaps."""
    ranges, fan = _checked(scan)
    nearest, farthest = _limits(scan)
    seen = (ranges >= nearest) & (ranges < farthest) & (ranges > 0)
    if not seen.any():
        raise _no_returns(scan)
    degrees = np.arange(RAW_BEAMS) * (math.tau / RAW_BEAMS)
    return np.interp(degrees, fan.angles[seen], ranges[seen], period=math.tau)


def _checked(scan: Scan) -> tuple[Array, Fan]:
    shape = np.shape(scan.ranges)
    if len(shape) != 1 or not shape[0]:
        raise InputError(f'The scan has no row of ranges: their shape is {shape}.')
    check_limit('beams in a scan', shape[0], MAX_BEAMS)
    fan = _fan(shape[0], float(scan.angle_min), float(scan.angle_increment))
    return np.ascontiguousarray(scan.ranges, np.float32), fan


def _limits(scan: Scan) -> tuple[float, float]:
    """Return the valid ranges. A driver that does not fill in a limit leaves it 0 or NaN."""
    nearest = scan.range_min if scan.range_min > 0 else 0.0
    return nearest, scan.range_max if nearest < scan.range_max < _FARTHEST else _FARTHEST


def _no_returns(scan: Scan) -> InputError:
    return InputError(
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
    return Fan(angles, np.array([np.cos(angles), np.sin(angles)], np.float32), sectors)
