"""Furniture, built from boxes in meters: along the wall from the left, out from it, and up."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from oisvm_place.arrays import Image
from oisvm_place.simulation.indoors import textures as paint
from oisvm_place.simulation.indoors.textures import ACCENTS, BLACK, STEEL, WHITE, WOODS, Color, pick

Span = tuple[float, float]


class Box(NamedTuple):
    along: Span
    out: Span
    up: Span
    color: Color
    front: Image | None = None


Piece = list[Box]
Maker = Callable[[Generator], Piece]


def _table(width: float, depth: float, height: float, top: Color) -> Piece:
    legs = [
        Box((left, left + 0.04), (back, back + 0.04), (0, height - 0.04), BLACK)
        for left in (0.03, width - 0.07)
        for back in (0.03, depth - 0.07)
    ]
    return [*legs, Box((0, width), (0, depth), (height - 0.04, height), top)]


def _clutter(start: float, end: float, level: float, rng: Generator) -> Piece:
    """Return small things in a row on a surface."""
    things = []
    while (left := start + rng.uniform(0.02, 0.25)) < end - 0.2:
        start = left + rng.uniform(0.07, 0.2)
        top = level + rng.uniform(0.06, 0.28)
        things.append(Box((left, start), (0.15, 0.3), (level, top), pick(ACCENTS, rng)))
    return things


def desk(rng: Generator) -> Piece:
    return [
        *_table(1.5, 0.7, 0.74, pick([*WOODS, WHITE], rng)),
        Box((1.0, 1.4), (0.1, 0.65), (0, 0.7), STEEL, paint.panels(0.4, 0.7, STEEL, 1, 3)),
        Box((0.42, 0.54), (0.15, 0.2), (0.74, 0.84), BLACK),
        Box((0.15, 0.8), (0.2, 0.23), (0.84, 1.24), BLACK, paint.screen(0.65, 0.4, rng)),
        *_clutter(0.85, 1.5, 0.74, rng),
    ]


def chair(rng: Generator) -> Piece:
    color = pick(ACCENTS, rng)
    return [*_table(0.46, 0.5, 0.46, color), Box((0, 0.46), (0, 0.05), (0.46, 0.9), color)]


def bookcase(rng: Generator) -> Piece:
    width, height, color = rng.uniform(0.9, 1.3), rng.uniform(1.5, 2.1), pick(WOODS, rng)
    return [Box((0, width), (0, 0.32), (0, height), color, paint.books(width, height, color, rng))]


def cabinet(rng: Generator) -> Piece:
    width, height, color = *rng.uniform((0.8, 0.7), 1.2), pick([*WOODS, WHITE, STEEL], rng)
    front = paint.panels(width, height, color, 2, int(rng.integers(1, 5)))
    return [Box((0, width), (0, 0.42), (0, height), color, front), *_clutter(0, width, height, rng)]


def counter(rng: Generator) -> Piece:
    color = pick([WHITE, (150, 160, 120), (150, 120, 90)], rng)
    splash = paint.tiles(1.8, 0.55, WHITE, (14, 14), rng)
    return [
        Box((0, 1.8), (0, 0.58), (0, 0.86), color, paint.panels(1.8, 0.86, color, 3, 2)),
        Box((0, 1.8), (0, 0.62), (0.86, 0.9), pick(WOODS, rng)),
        Box((0, 1.8), (0, 0.01), (0.9, 1.45), WHITE, splash),
        *_clutter(0, 1.8, 0.9, rng),
        Box((0, 1.8), (0, 0.34), (1.45, 2.1), color, paint.panels(1.8, 0.65, color, 3, 1)[::-1]),
    ]


def fridge(rng: Generator) -> Piece:
    color = pick([WHITE, STEEL], rng)
    front = paint.panels(0.7, 1.8, color, 1, 2)
    paint.paste(front, paint.painting(0.25, 0.3, rng), 0.15, 0.3)
    return [Box((0, 0.7), (0, 0.65), (0, 1.8), color, front)]


def sofa(rng: Generator) -> Piece:
    color = pick(ACCENTS, rng)
    cushions = paint.tiles(1.8, 0.3, color, (60, 60), rng)
    return [
        Box((0, 0.16), (0, 0.8), (0, 0.58), color),
        Box((0.16, 1.96), (0, 0.8), (0, 0.42), color, cushions),
        Box((1.96, 2.12), (0, 0.8), (0, 0.58), color),
        Box((0.16, 1.96), (0, 0.22), (0.42, 0.88), color, cushions),
    ]


def television(rng: Generator) -> Piece:
    color = pick(WOODS, rng)
    return [
        Box((0, 1.5), (0, 0.4), (0, 0.45), color, paint.panels(1.5, 0.45, color, 3, 1)),
        Box((0.15, 1.35), (0, 0.06), (0.7, 1.4), BLACK, paint.screen(1.2, 0.7, rng)),
    ]


def printer(rng: Generator) -> Piece:
    color = pick([WHITE, (200, 210, 214)], rng)
    return [
        Box((0, 0.8), (0, 0.62), (0, 0.75), color, paint.panels(0.8, 0.75, color, 1, 4)),
        Box((0.06, 0.74), (0, 0.55), (0.75, 0.95), BLACK),
        Box((0, 0.8), (0, 0.62), (0.95, 1.15), color, paint.screen(0.8, 0.2, rng)),
    ]


def table(rng: Generator) -> Piece:
    return [*_table(1.3, 0.75, 0.76, pick(WOODS, rng)), *_clutter(0, 1.3, 0.76, rng)]


def plant(rng: Generator) -> Piece:
    height = rng.uniform(0.7, 1.2)
    return [
        Box((0.2, 0.5), (0.1, 0.4), (0, 0.36), pick([WHITE, (70, 100, 170)], rng)),
        Box((0, 0.7), (0.25, 0.25), (0.36, 0.36 + height), WHITE, paint.foliage(0.7, height, rng)),
    ]


# What each kind of room is furnished from. The kinds overlap, as they do in a real building.
CATALOG: dict[str, list[Maker]] = {
    'corridor': [plant, chair, cabinet],
    'kitchen': [counter, fridge, counter, table, chair, plant],
    'office': [desk, chair, bookcase, desk, cabinet, plant],
    'lounge': [sofa, plant, television, sofa, bookcase, chair],
    'library': [bookcase, bookcase, bookcase, table, chair, bookcase],
    'printer area': [printer, cabinet, table, printer, bookcase],
    'meeting room': [television, chair, table, chair, chair, plant],
}
