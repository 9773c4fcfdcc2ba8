"""The floor plan: a corridor along x with rooms on both sides, in meters."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Floats

CEILING = 2.6
DOOR_HEIGHT = 2.05
DOOR_WIDTH = 1.1
CORRIDOR_WIDTH = 2.4
_WALL_THICKNESS = 0.14
_SOUTH, _NORTH = 0, 2


class Wall(NamedTuple):
    """A wall as seen from inside: its left end, the way to its right, and the way into the room."""

    corner: Floats
    along: Floats
    inward: Floats
    length: float

    def point(self, along: float, inward: float, up: float) -> Floats:
        return self.corner + along * self.along + inward * self.inward + (0, 0, up)


class Opening(NamedTuple):
    """A stretch of a wall that leads into another space."""

    wall: int
    start: float
    end: float
    beyond: int


@dataclass
class Space:
    """A rectangle of floor: the corridor, a room, or a doorway through the wall between them."""

    room: int
    west: float
    south: float
    east: float
    north: float
    height: float = CEILING
    openings: list[Opening] = field(default_factory=list)

    @property
    def is_doorway(self) -> bool:
        return self.height < CEILING

    @property
    def middle(self) -> Floats:
        return np.array([self.west + self.east, self.south + self.north]) / 2

    @property
    def walls(self) -> list[Wall]:
        """The south, west, north and east walls."""
        corners = np.array(
            [
                (self.east, self.south, 0),
                (self.west, self.south, 0),
                (self.west, self.north, 0),
                (self.east, self.north, 0),
            ]
        )
        walls = []
        for corner, side in zip(corners, np.roll(corners, -1, axis=0) - corners):
            length = float(np.linalg.norm(side))
            along = side / length
            walls.append(Wall(corner, along, np.array([along[1], -along[0], 0]), length))
        return walls

    def holds(self, x: float, y: float) -> bool:
        return self.west <= x <= self.east and self.south <= y <= self.north


def floor_plan(rooms: int, rng: np.random.Generator) -> list[Space]:
    """Return the corridor, the other rooms in the order of a round trip, and then the doorways."""
    near, far = CORRIDOR_WIDTH / 2, CORRIDOR_WIDTH / 2 + _WALL_THICKNESS
    north = _row(rooms // 2, far, rng)
    south = [(w, -n, e, -s) for w, s, e, n in _row((rooms - 1) // 2, far, rng)]
    spaces = [Space(0, 0, -near, max(east for _, _, east, _ in north + south), near)]
    spaces += [Space(room, *edges) for room, edges in enumerate(north + south[::-1], start=1)]
    for room in range(1, rooms):
        on_north = room <= len(north)
        door = spaces[room].middle[0] + rng.uniform(0.2, 0.7) * (1 if on_north else -1)
        low, high = (near, far) if on_north else (-far, -near)
        spaces.append(
            Space(room, door - DOOR_WIDTH / 2, low, door + DOOR_WIDTH / 2, high, DOOR_HEIGHT)
        )
        below, above = (0, room) if on_north else (room, 0)
        _join(spaces, below, len(spaces) - 1, door)
        _join(spaces, len(spaces) - 1, above, door)
    return spaces


def _row(
    count: int, south: float, rng: np.random.Generator
) -> list[tuple[float, float, float, float]]:
    row, west = [], 0.0
    for width, depth in rng.uniform((5.2, 4.6), (6.0, 5.6), (count, 2)).round(1):
        row.append((west, south, west + width, south + depth))
        west += width + _WALL_THICKNESS
    return row


def _join(spaces: list[Space], southern: int, northern: int, x: float) -> None:
    for here, wall, beyond in ((southern, _NORTH, northern), (northern, _SOUTH, southern)):
        middle = abs(x - spaces[here].walls[wall].corner[0])
        opening = Opening(wall, middle - DOOR_WIDTH / 2, middle + DOOR_WIDTH / 2, beyond)
        spaces[here].openings.append(opening)
