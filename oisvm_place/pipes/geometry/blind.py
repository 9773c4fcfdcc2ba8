"""The sectors of scan angle in which the robot keeps the sensor from seeing the wall."""

import math
from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Mask
from oisvm_place.pipes.geometry._section import Section
from oisvm_place.pipes.geometry.section import SECTORS

_NEAR = 0.55  # Of the distance to the wall. A nearer return is of the robot.
_SIGHTINGS = 3  # Scans in a row that see the wall, after which a sector is clear.
_AROUND = (np.arange(SECTORS) + np.arange(-2, 3)[:, None]) % SECTORS


def sectors_between(degrees: Sequence[float]) -> Mask:
    """Return the sectors that touch any of the counterclockwise arcs from, to, from, to, ..."""
    mask = np.zeros(SECTORS, bool)
    for start, end in zip(degrees[::2], degrees[1::2]):
        end = start + (end - start) % 360
        first, last = math.floor(start * SECTORS / 360), math.floor(end * SECTORS / 360)
        mask[np.arange(first, last + 1) % SECTORS] = True
    return mask


class Obstruction:
    """What hides the wall from a pipe's first scan on, until the wall is seen there."""

    def __init__(self, section: Section, top: float, sense: int) -> None:
        hidden = ~_shows_wall(section, top, sense)
        self._credit = _SIGHTINGS * (hidden & (np.roll(hidden, 1) | np.roll(hidden, -1)))
        self.mask: Mask = (self._credit > 0)[_AROUND].any(axis=0)
        self.present = bool(self.mask.any())

    def update(self, section: Section, top: float, sense: int) -> None:
        """Take in a section that was loaded with nothing hidden."""
        shown = _shows_wall(section, top, sense)
        self._credit = np.where(
            shown, np.maximum(self._credit - 1, 0), _SIGHTINGS * (self._credit > 0)
        )
        self.mask = (self._credit > 0)[_AROUND].any(axis=0)
        self.present = bool(self.mask.any())


def _shows_wall(section: Section, top: float, sense: int) -> Mask:
    """Return the sectors with a return from the wall or the floor, or with no beam at all."""
    directions, shares = section.reaches()
    sectors = (
        np.floor((top + sense * directions) * (SECTORS / math.tau) + 1e-3).astype(int) % SECTORS
    )
    shown = np.bincount(sectors, shares > _NEAR, SECTORS)
    return 2 * shown >= np.bincount(sectors, None, SECTORS)
