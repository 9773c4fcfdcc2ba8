"""Decides what a room looks like: its paint, floor, windows, pictures and furniture."""

from collections.abc import Iterator
from typing import NamedTuple

from numpy.random import Generator

from oisvm_place.arrays import Image
from oisvm_place.simulation.indoors import textures as paint
from oisvm_place.simulation.indoors.furniture import CATALOG, Maker, Piece, Span
from oisvm_place.simulation.indoors.plan import CEILING, DOOR_HEIGHT, Space
from oisvm_place.simulation.indoors.textures import WHITE, WOODS, Color, pick

WINDOW_HEIGHTS = (1.0, 2.25)
_PAINTS = [(222, 230, 234), (226, 226, 222), (204, 222, 232), (214, 224, 212)]
_FEATURE_PAINTS = [(190, 168, 132), (150, 180, 160), (140, 170, 214), (176, 172, 176)]
_CORNER = 0.82  # Deeper than any furniture, so that pieces on two walls never hide each other.
_TALLEST_AT_A_WINDOW = 1.35
_REPLACED = 0.3


class Placed(NamedTuple):
    wall: int
    left: float
    piece: Piece

    @property
    def width(self) -> float:
        return max(box.along[1] for box in self.piece)

    @property
    def height(self) -> float:
        return max(box.up[1] for box in self.piece)


class Decor(NamedTuple):
    floor: Image
    walls: list[Image]
    windows: list[tuple[int, Span]]
    furniture: list[Placed]


def decorate(
    space: Space, kind: str, sky: Color, fixed: Generator, changes: Generator | None
) -> Decor:
    """Draw a room's looks from `fixed`. With `changes`, move its furniture and replace some."""
    floor = paint.flooring(space.east - space.west, space.north - space.south, fixed)
    if kind in ('lounge', 'library', 'meeting room'):
        paint.paste(floor, paint.rug(2.8, 2.2, fixed), 1.3, 1.3)
    color, feature = pick(_PAINTS, fixed), fixed.integers(4)
    walls = [
        _painted(wall.length, pick(_FEATURE_PAINTS, fixed) if index == feature else color, fixed)
        for index, wall in enumerate(space.walls)
    ]
    decor = Decor(floor, walls, [], [])
    door_walls = {opening.wall for opening in space.openings}
    outer_walls = {1, 3} if kind == 'corridor' else {(wall + 2) % 4 for wall in door_walls}
    makers, widest_gap = list(CATALOG[kind]), 3.5 if kind == 'corridor' else 0.3

    for index, image in enumerate(walls):
        _frame_doors(space, index, image)
        tallest = _TALLEST_AT_A_WINDOW if index in outer_walls else CEILING
        for start, end in _free_stretches(space, index):
            if index in outer_walls:
                _glaze(decor, index, (start + end) / 2, min(2.4, end - start - 1), sky, fixed)
            else:
                _hang(image, start, end, kind == 'corridor', fixed)
            stretch = (start + _CORNER, end - _CORNER)
            for placed in _line_up(makers, index, stretch, tallest, widest_gap, fixed):
                decor.furniture.append(_changed(placed, kind, changes) if changes else placed)
    return decor


def _line_up(
    makers: list[Maker], wall: int, stretch: Span, tallest: float, gap: float, rng: Generator
) -> Iterator[Placed]:
    """Fill a stretch of wall, each time with the first that fits, which then goes last."""
    left, end = stretch
    while True:
        left += rng.uniform(0.1, gap)
        candidates = ((make, Placed(wall, left, make(rng))) for make in makers)
        fitting = ((m, p) for m, p in candidates if left + p.width < end and p.height < tallest)
        if (found := next(fitting, None)) is None:
            return
        maker, placed = found
        makers.remove(maker)
        makers.append(maker)
        left += placed.width
        yield placed


def _painted(length: float, color: Color, rng: Generator) -> Image:
    image = paint.mottled(paint.plain(length, CEILING, color), rng, 0.008, (12, 12))
    image[-9:] = WHITE
    image[-10] = paint.darker(color, 0.7)
    return image


def _frame_doors(space: Space, wall: int, image: Image) -> None:
    for opening in space.openings:
        if opening.wall == wall:
            frame = paint.plain(opening.end - opening.start + 0.16, DOOR_HEIGHT + 0.08, WOODS[0])
            paint.paste(image, frame, opening.start - 0.08, CEILING - DOOR_HEIGHT - 0.08)


def _free_stretches(space: Space, wall: int) -> Iterator[Span]:
    start = 0.0
    for opening in sorted(opening for opening in space.openings if opening.wall == wall):
        yield start, opening.start
        start = opening.end
    yield start, space.walls[wall].length


def _glaze(
    decor: Decor, wall: int, middle: float, width: float, sky: Color, rng: Generator
) -> None:
    sill, top = WINDOW_HEIGHTS
    left = middle - width / 2
    paint.paste(decor.walls[wall], paint.window(width, top - sill, sky, rng), left, CEILING - top)
    decor.windows.append((wall, (left, left + width)))


def _hang(image: Image, start: float, end: float, closed_doors: bool, rng: Generator) -> None:
    painters = [paint.painting, paint.painting, paint.whiteboard, paint.pinboard]
    while (left := start + rng.uniform(0.35, 1.0)) < end - 1:
        width = min(rng.uniform(0.6, 1.4), end - left - 0.3)
        if closed_doors and width > 1 and rng.random() < 0.5:
            door = paint.door(1, DOOR_HEIGHT, WOODS[0], rng)
            paint.paste(image, door, left, CEILING - DOOR_HEIGHT)
        else:
            picture = painters[rng.integers(len(painters))](width, rng.uniform(0.6, 0.9), rng)
            paint.paste(image, picture, left, rng.uniform(0.55, 0.75))
        start = left + width


def _changed(placed: Placed, kind: str, rng: Generator) -> Placed:
    """Return the piece a little aside, or another that fits in its place."""
    if rng.random() < _REPLACED:
        for index in rng.permutation(len(CATALOG[kind])):
            other = placed._replace(piece=CATALOG[kind][index](rng))
            if (spare := placed.width - other.width) >= 0:
                return other._replace(left=placed.left + rng.uniform(0, spare))
    return placed._replace(left=placed.left + rng.uniform(-0.05, 0.05))
