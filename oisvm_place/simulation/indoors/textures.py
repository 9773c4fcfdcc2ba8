"""Paints surfaces in BGR, at one pixel a centimeter. Sizes are in meters."""

import cv2
import numpy as np
from numpy.random import Generator

from oisvm_place.arrays import Image

PIXELS_PER_METER = 100
Color = tuple[int, int, int]

WHITE, STEEL, BLACK, GREEN = (236, 238, 238), (176, 172, 168), (42, 40, 40), (62, 118, 58)
WOODS = [(112, 160, 200), (70, 108, 152), (142, 184, 214), (58, 82, 116)]
ACCENTS = [
    (150, 104, 52),
    (64, 78, 186),
    (72, 176, 226),
    (104, 140, 82),
    (142, 138, 48),
    (84, 62, 52),
    (70, 126, 216),
    (206, 214, 220),
]


def pick(colors: list[Color], rng: Generator) -> Color:
    return colors[rng.integers(len(colors))]


def pixels(meters: float) -> int:
    return round(meters * PIXELS_PER_METER)


def plain(width: float, height: float, color: Color) -> Image:
    row = np.full((1, max(2, pixels(width)), 3), color, np.uint8)
    return np.tile(row, (max(2, pixels(height)), 1, 1))


def mottled(image: Image, rng: Generator, depth: float, grain: tuple[int, int] = (4, 4)) -> Image:
    """Return `image` with blotches of about `grain` pixels across and down."""
    height, width = image.shape[:2]
    shade = rng.normal(128, 128 * depth, (height // grain[1] + 2, width // grain[0] + 2))
    smooth = cv2.resize(shade.clip(0, 255).astype(np.uint8), (width, height))
    return np.asarray(cv2.multiply(image, cv2.merge([smooth] * 3), scale=1 / 128))


def paste(canvas: Image, patch: Image, left: float, top: float) -> None:
    x, y = pixels(left), pixels(top)
    area = canvas[y : y + patch.shape[0], x : x + patch.shape[1]]
    area[:] = patch[: area.shape[0], : area.shape[1]]


def framed(image: Image, color: Color, thickness: int) -> Image:
    cv2.rectangle(image, (0, 0), (image.shape[1] - 1, image.shape[0] - 1), color, 2 * thickness - 1)
    return image


def darker(color: Color, factor: float) -> Color:
    blue, green, red = (min(255, int(channel * factor)) for channel in color)
    return blue, green, red


def wood(width: float, height: float, color: Color, rng: Generator) -> Image:
    return mottled(plain(width, height, color), rng, 0.05, (30, 2))


def tiles(
    width: float, height: float, color: Color, size: tuple[int, int], rng: Generator
) -> Image:
    """Return square tiles, or staggered planks or bricks if `size` is oblong."""
    image = plain(width, height, color)
    for top in range(0, image.shape[0], size[1]):
        shift = 0 if size[0] == size[1] else int(rng.integers(size[0]))
        for left in range(-shift, image.shape[1], size[0]):
            corners = (left, top), (left + size[0], top + size[1])
            cv2.rectangle(image, *corners, darker(color, rng.uniform(0.92, 1.06)), -1)
            cv2.rectangle(image, *corners, darker(color, 0.76), 1)
    return mottled(image, rng, 0.025, (size[0] // 4, size[1] // 4))


def flooring(width: float, height: float, rng: Generator) -> Image:
    match rng.integers(3):
        case 0:
            return tiles(width, height, pick(WOODS, rng), (120, 14), rng)
        case 1:
            side = int(rng.integers(30, 60))
            return tiles(width, height, pick([STEEL, (176, 194, 206)], rng), (side, side), rng)
    return mottled(plain(width, height, pick([(132, 116, 104), (112, 122, 130)], rng)), rng, 0.06)


def rug(width: float, height: float, rng: Generator) -> Image:
    image = plain(width, height, WHITE)
    colors = [pick(ACCENTS, rng) for _ in range(2)]
    for ring, inset in enumerate(np.cumsum([0, *rng.integers(5, 18, 5)]).tolist()):
        image[inset : image.shape[0] - inset, inset : image.shape[1] - inset] = colors[ring % 2]
    return mottled(image, rng, 0.06)


def painting(width: float, height: float, rng: Generator) -> Image:
    image = plain(width, height, (214, 226, 232))
    for _ in range(rng.integers(5, 11)):
        points = (rng.random((3, 2)) * image.shape[1::-1]).astype(np.int32)
        if rng.random() < 0.5:
            radius = int(rng.integers(5, 22))
            cv2.circle(image, points[0].tolist(), radius, pick(ACCENTS, rng), -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, points, pick(ACCENTS, rng), cv2.LINE_AA)
    return framed(framed(image, WHITE, 7), BLACK, 3)


def whiteboard(width: float, height: float, rng: Generator) -> Image:
    image = plain(width, height, (248, 248, 246))
    for _ in range(12):
        start = rng.uniform(0.08, (0.7, 0.9)) * image.shape[1::-1]
        stroke = start + np.cumsum(rng.normal((3, 0), (1.5, 2.5), (14, 2)), axis=0)
        ink = pick([(150, 70, 30), (50, 50, 180), BLACK], rng)
        cv2.polylines(image, [stroke.astype(np.int32)], False, ink, 1, cv2.LINE_AA)
    return framed(image, STEEL, 3)


def pinboard(width: float, height: float, rng: Generator) -> Image:
    image = mottled(plain(width, height, (96, 144, 186)), rng, 0.06, (2, 2))
    for left, top in rng.random((8, 2)) * (width - 0.21, height - 0.29):
        sheet = plain(0.21, 0.29, pick([WHITE, WHITE, (150, 226, 240), (226, 206, 170)], rng))
        sheet[5:-5:4, 3:-3] = 130
        paste(image, sheet, left, top)
    return framed(image, STEEL, 3)


def screen(width: float, height: float, rng: Generator) -> Image:
    image = plain(width, height, pick([(70, 52, 40), (226, 214, 200), (130, 84, 36)], rng))
    for top in range(6, image.shape[0] - 6, 4):
        image[top : top + 2, 6 : rng.integers(10, image.shape[1] - 4)] = pick(ACCENTS, rng)
    return framed(image, BLACK, 3)


def books(width: float, height: float, color: Color, rng: Generator) -> Image:
    image = plain(width, height, darker(color, 0.35))
    for floor in np.linspace(0, image.shape[0], round(height / 0.36) + 1).astype(int)[1:]:
        left = 3
        while left < image.shape[1]:
            thick, tall = rng.integers((3, 19), (8, 30))
            spine = image[floor - tall : floor, left : left + thick - 1]
            spine[:] = darker(pick(ACCENTS, rng), rng.uniform(0.7, 1.1))
            spine[4:6] = 210
            left += int(thick) + (14 if rng.random() < 0.08 else 0)
        image[floor - 3 : floor] = color
    return framed(image, color, 4)


def panels(width: float, height: float, color: Color, columns: int, rows: int) -> Image:
    """Return a grid of doors or drawers, each with a handle."""
    panel = framed(plain(width / columns, height / rows, color), darker(color, 0.6), 1)
    middle = panel.shape[1] // 2
    panel[6:9, max(0, middle - 8) : middle + 8] = 70
    return np.tile(panel, (rows, columns, 1))


def door(width: float, height: float, color: Color, rng: Generator) -> Image:
    image = mottled(plain(width, height, color), rng, 0.04, (2, 40))
    image[100:104, 10:26] = BLACK
    image[45:58, 36:-36] = WHITE
    return framed(image, WHITE, 6)


def window(width: float, height: float, sky: Color, rng: Generator) -> Image:
    image = plain(width, height, sky)
    for x, drop, radius in rng.integers((0, -10, 12), (image.shape[1], 25, 30), (12, 3)).tolist():
        leaves = darker((120, 170, 130), sky[1] / 255 * rng.uniform(0.7, 1.2))
        cv2.circle(image, (x, image.shape[0] - drop), radius, leaves, -1, cv2.LINE_AA)
    for bar in np.linspace(0, image.shape[1], round(width / 0.6) + 1).astype(int)[1:-1]:
        image[:, bar - 2 : bar + 2] = STEEL
    return framed(framed(image, STEEL, 7), WHITE, 5)


def foliage(width: float, height: float, rng: Generator) -> Image:
    """Return a plant as a cutout: a fourth channel is 255 on its leaves."""
    image = plain(width, height, darker(GREEN, 0.6))
    image = np.dstack([image, np.zeros_like(image[..., 0])])
    root = image.shape[1] // 2, image.shape[0]
    for x, y in (rng.uniform((0.2, 0.12), 0.8, (34, 2)) * image.shape[1::-1]).astype(int).tolist():
        color = (*darker(GREEN, rng.uniform(0.7, 1.4)), 255)
        cv2.line(image, root, (x, y), color, 1)
        cv2.ellipse(image, (x, y), (10, 4), 2.5 * (x - root[0]) - 90, 0, 360, color, -1)
    return image
