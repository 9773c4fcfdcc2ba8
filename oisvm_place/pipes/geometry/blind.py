"""The sectors in which the sensor cannot see the wall, found from the scans themselves."""

import math
from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Indices, Mask
from oisvm_place.pipes.geometry.section import INWARD, MISSING, NEAR, SECTORS, WALL, Section

_OPENING_SCANS = 5
_DARKENING_METERS = 1.5  # A gap in the wall turns from a hole into a blind sector after ln 2 of it.
_NARROWEST_WATER = 25  # Sectors: water at 5% of the diameter. A narrower gap is likelier a hole.
_NARROW_DARKENING_METERS = 6.0
_FLOODING_METERS = 4.0
_SHORE_METERS = 0.5  # Over which something must reach out of the unswept sector to be water.
_DRYING = 0.1  # Meters of that which a meter without it takes back.
_WATCHING_METERS = 0.1  # Between two looks for water, since one costs as much as a whole profile.
_AROUND = (np.arange(SECTORS) + np.arange(-4, 5)[:, None]) % SECTORS
_BESIDE = _AROUND[3:6]


def sectors_between(degrees: Sequence[float]) -> Mask:
    """Return the sectors that touch any of the counterclockwise arcs from, to, from, to, ..."""
    mask = np.zeros(SECTORS, bool)
    for start, end in zip(degrees[::2], degrees[1::2]):
        end = start + (end - start) % 360
        first, last = math.floor(start * SECTORS / 360), math.floor(end * SECTORS / 360)
        mask[np.arange(first, last + 1) % SECTORS] = True
    return mask


class BlindSectors:
    """A sector is dark if it keeps giving no return, and blocked if the robot or water is in it.

    The robot is there from the start. So is water, or else it must stay level for meters, since
    sediment looks the same. Both kinds spread over whatever adjoins them, and so follow water as
    the robot rolls.
    """

    def __init__(self) -> None:
        self.mask = np.zeros(SECTORS, bool)
        self._dark = np.zeros(SECTORS)  # The recent share of scans.
        self._blocked = np.zeros(SECTORS)
        self._any_blocked = False
        self._level_meters = self._unwatched_meters = 0.0
        self._shore_meters = 0.0
        self._scans = 0

    def update(self, section: Section, advance: float, departing: bool, gap: float) -> None:
        """Take in a scan, made `advance` meters after the last.

        That one's wall was `departing` or not, and had a `gap` of so many sectors with no return.
        """
        self._scans += 1
        hidden = self._darkness(section, advance, gap)
        if self._scans <= _OPENING_SCANS:
            self._block(_lasting(section.sights == NEAR) | _water(section))
        else:
            self._watch_for_water(section, advance, departing)
        if self._any_blocked:
            blocked = _spread(self._blocked > 0.5, section.sights != WALL)
            self._blocked += 0.2 * ((blocked & (section.sights != WALL)) - self._blocked)
            self._any_blocked = bool(blocked.any())
            hidden = blocked if hidden is None else hidden | blocked
        if not section.fan.closed and (shore := self._shore(section, advance, departing)).any():
            hidden = shore if hidden is None else hidden | shore
        self.mask = np.zeros(SECTORS, bool) if hidden is None else hidden[_AROUND].any(axis=0)

    def _watch_for_water(self, section: Section, advance: float, departing: bool) -> None:
        self._unwatched_meters += advance
        if self._unwatched_meters < _WATCHING_METERS:
            return
        stretch, self._unwatched_meters = self._unwatched_meters, 0.0
        if departing and (water := _water(section) & ~self.mask).any():
            self._level_meters += stretch
            if self._level_meters > _FLOODING_METERS:
                self._block(water)
        else:
            self._level_meters = max(self._level_meters - stretch, 0.0)

    def _shore(self, section: Section, advance: float, departing: bool) -> Mask:
        """Return the sectors of water that lies mostly outside the sweep, and rolls in and out."""
        outside = section.fan.outside
        shore = _spread(outside, outside | (section.sights >= INWARD))
        if np.count_nonzero(shore & ~outside) < (1 if departing else 3):
            self._shore_meters = max(self._shore_meters - _DRYING * advance, 0.0)
        else:
            gain = math.inf if self._scans <= _OPENING_SCANS else advance
            self._shore_meters = min(self._shore_meters + gain, 3 * _SHORE_METERS)
        return shore & (self._shore_meters > _SHORE_METERS)

    def _block(self, sectors: Mask) -> None:
        self._blocked[sectors], self._any_blocked = 1, True

    def _darkness(self, section: Section, advance: float, gap: float) -> Mask | None:
        missing = section.sights == MISSING
        if not section.fan.closed:
            missing &= ~section.fan.outside
        change = missing - self._dark
        meters = _NARROW_DARKENING_METERS if 0 < gap < _NARROWEST_WATER else _DARKENING_METERS
        rate = min(advance / meters, 0.1) if self._scans > 1 else 1.0
        if self._scans <= 4 * _OPENING_SCANS:  # A first scan's gaps must not linger.
            self._dark += change * np.where(missing, rate, max(rate, 1 / self._scans))
        else:
            self._dark += rate * change
        dark = self._dark > 0.5
        return _spread(_lasting(dark), missing) if np.count_nonzero(dark) > 1 else None


def _lasting(sectors: Mask) -> Mask:
    """Drop the sectors that stand alone."""
    return sectors & (sectors[_BESIDE[0]] | sectors[_BESIDE[2]])


def _runs(sectors: Mask) -> Indices:
    """Number each run of `sectors` from 1, across gaps of up to two. The rest get 0."""
    joined = sectors[_BESIDE].any(axis=0)
    numbers = np.cumsum(~joined) + 1
    numbers[numbers == numbers[-1]] = 1  # The last run goes on in the first.
    return numbers * joined


def _spread(core: Mask, over: Mask) -> Mask:
    """Return `core` with the runs of `over` that touch it."""
    runs = _runs(over)
    return core | (over & (np.bincount(runs, core)[runs] > 0))


def _water(section: Section) -> Mask:
    """Return the sectors of a straight chord from wall to wall, if there is one."""
    nowhere, inward = np.zeros(SECTORS, bool), section.sights >= INWARD
    if np.count_nonzero(inward) < 8:
        return nowhere
    runs = _runs(inward)
    widest = runs == np.bincount(runs, runs > 0).argmax()
    beams = widest[section.fan.sectors] & (section.residuals < -section.noise)
    if not 12 <= widest.sum() < 0.7 * SECTORS or beams.sum() < 8:
        return nowhere
    points = section.ranges[beams] * np.exp(1j * section.fan.angles[beams]) - section.center
    # The mean of the squares points along twice the line's angle.
    points *= np.exp(-0.5j * np.angle(np.mean((points - points.mean()) ** 2)))
    level = np.median(points.imag)
    smooth = np.percentile(np.abs(points.imag - level), 80) < 2 * section.noise
    sag = np.polyfit(points.real, points.imag, 2)[0] * (np.ptp(points.real) / 2) ** 2
    straight = smooth and abs(sag) < 2 * section.noise
    chord = 2 * math.sqrt(max(section.radius**2 - level**2, 0))
    return widest & (straight and np.ptp(points.real) > 0.6 * chord)
