"""Which room each cell of a map belongs to.

Doors cut the floor into spaces: the hills of the distance to the nearest wall. A space belongs to
the rooms that were taught in it, each cell to the one with the shortest way there.
"""

import math

import cv2
import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.rooms import _regions
from oisvm_place.rooms.occupancy import OccupancyGrid, disk, flat_indices, is_free, values_at
from oisvm_place.rooms.spots import Spots, as_rows, tree_of

# All in meters.
CELL = 0.1  # Of the grid on which spaces are found.
CLUTTER = 0.7  # A free-standing obstacle up to this size is a leg, a bin or a pillar.
NARROWEST = 0.3  # A room does not leak through a gap in a wall of up to this width.
WIDEST_DOOR = 1.9
WIDENING = 0.3  # Both sides of a door are this much wider than it.
NOOK = 1.1  # A space narrower than this lies between furniture, and is no room of its own.
TO_WALLS = 0.3
# How far a room reaches from its spots: in its own space, in one that it shares, and where
# its name was only given a little early or late, within `SPILL` of a door.
OWN_REACH, SHARED_REACH, SPILL_REACH = 6.0, 2.5, 0.4
SPILL = 1.2

OWN_SHARE = 0.85  # Of the spots in a space.
LEVELS = 40  # Of clearance, to the meter.


class Floor:
    """The spaces of a map. They do not depend on what was taught, so they are found once."""

    def __init__(self, grid: OccupancyGrid) -> None:
        self.source = grid
        self._scale = scale = max(1, round(CELL / grid.resolution))
        self._cell = scale * grid.resolution
        self.grid = _cropped(grid, scale)
        self.free = is_free(self.grid.cells).view(np.uint8)
        coarse = cv2.erode(self.free, np.ones((scale, scale), np.uint8), anchor=(0, 0))
        floor = _without_clutter(np.ascontiguousarray(coarse[::scale, ::scale]), self._cell)
        distances = cv2.distanceTransform(floor, cv2.DIST_L2, cv2.DIST_MASK_5)
        # A distance ends in the middle of the wall's cell, half a cell too far.
        levels = cv2.convertScaleAbs(distances, None, LEVELS * self._cell, -LEVELS * self._cell / 2)
        cv2.threshold(levels, _level(WIDEST_DOOR + WIDENING), 0, cv2.THRESH_TRUNC, levels)
        cv2.threshold(levels, _level(NARROWEST), 0, cv2.THRESH_TOZERO, levels)
        self._spaces, widths = _regions.spaces(levels * floor, _level(WIDENING))
        self._nooks = (widths < _level(NOOK)).view(np.uint8)
        self._nooks[0] = False
        self._snap = disk(TO_WALLS / self._cell)  # A pose may be a little way into a wall.

    def rooms(self, spots: Spots) -> Array:
        """Return for each cell of `grid` 1 + the number of its room, or 0."""
        near = flat_indices(self._spaces.shape, self._coarse(spots.points)[:, None] + self._snap)
        spaces = self._spaces.ravel()[near]  # -1 is in the rim.
        seeds = near[np.arange(len(near)), (spaces > 0).argmax(axis=1)]
        placed = spaces.any(axis=1)
        seeds, rooms = seeds[placed], spots.rooms[placed]
        reaches = _reaches(spots.points[placed], rooms, self._spaces.ravel()[seeds])
        owners = _regions.nearest_seeds(self._spaces, self._nooks, seeds, reaches / self._cell)
        coarse = np.append(0, rooms + 1).astype(np.uint16).take(owners)
        steps = math.ceil(TO_WALLS / self.grid.resolution)
        return _regions.refined(coarse, self._spaces, self.free, self._scale, steps)

    def spaces_at(self, points: Array) -> Array:
        """Return the number of the space at each x + i y, or 0 where no robot fits."""
        return values_at(self._spaces, self._coarse(points), outside=0)

    def _coarse(self, points: Array) -> Array:
        return (self.grid.to_cells(points) + (0.5 + 0.5j)) / self._scale - (0.5 + 0.5j)


def _level(width: float) -> int:
    return round(LEVELS * width / 2)


def _cropped(grid: OccupancyGrid, scale: int) -> OccupancyGrid:
    """Return the part that has free cells, in whole coarse cells and with a rim of unknown ones."""
    left, low, width, height = cv2.boundingRect(is_free(grid.cells).view(np.uint8))
    rims = [(scale, scale + -size % scale) for size in (height, width)]
    cells = np.pad(grid.cells[low : low + height, left : left + width], rims, constant_values=-1)
    corner = grid.to_points(complex(left, low) - (scale + 0.5) * (1 + 1j))
    return OccupancyGrid(cells, grid.resolution, grid.origin._replace(x=corner.real, y=corner.imag))


def _without_clutter(free: Array, cell: float) -> Array:
    """The dots of a badly seen wall are joined first, so that they stay."""
    joined = cv2.dilate(1 - free, np.ones((3, 3), np.uint8))
    outlines, nesting = cv2.findContours(joined, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, nesting[0]):
        left, low, width, height = cv2.boundingRect(outline)
        if parent < 0 and max(width, height) - 2 <= CLUTTER / cell and min(left, low) > 0:
            cv2.drawContours(free, [outline], 0, (1,), cv2.FILLED)
    return free


def _reaches(points: Array, rooms: Indices, spaces: Array) -> Floats:
    reaches = np.zeros(len(points))
    for room in np.unique(rooms):
        ours = rooms == room
        entered, counts = np.unique(spaces[ours], return_counts=True)
        for space in np.delete(entered, counts.argmax()):
            here = ours & (spaces == space)
            if tree_of(points[ours & ~here]).query(as_rows(points[here]))[0].max() <= SPILL:
                reaches[here] = SPILL_REACH
    meant = reaches == 0
    spaces = spaces[meant].astype(np.intp)
    shares = _alike(spaces * (rooms.max(initial=0) + 1) + rooms[meant]) / _alike(spaces)
    reaches[meant] = np.where(shares >= OWN_SHARE, OWN_REACH, SHARED_REACH)
    return reaches


def _alike(keys: Indices) -> Indices:
    """Return how often each of `keys` occurs."""
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[kinds]
