"""Draws the room and the scores on a camera frame."""

from collections.abc import Mapping
from functools import lru_cache

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.colors import color_of

WIDTH = 640
ROWS = 6


def draw_overlay(frame: Image, label: str, confidence: float, scores: Mapping[str, float]) -> Image:
    height = min(max(round(frame.shape[0] * WIDTH / frame.shape[1]), 240), 2 * WIDTH)
    picture: Array = cv2.resize(frame, (WIDTH, height))
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    picture[:48] //= 4
    picture[:48, :14] = bgr_of(label)
    write(picture[4:, 24:], f'{label}  {confidence:.0%}' if label else 'unknown', 28)
    for row, name in enumerate(sorted(scores, key=scores.__getitem__, reverse=True)[:ROWS]):
        strip = picture[48 + 26 * row : 74 + 26 * row, :270]
        strip //= 3
        strip[5:21, 8 : 10 + round(80 * scores[name])] = bgr_of(name)
        write(strip[1:, 98:], name, 17)
    return picture


def bgr_of(label: str) -> list[int]:
    return [round(255 * part) for part in reversed(color_of(label))]


def write(area: Array, text: str, size: int) -> None:
    """Blend white text into the top left of `area`."""
    mask = text_mask(text, size)[: area.shape[0], : area.shape[1], np.newaxis]
    part = area[: mask.shape[0], : mask.shape[1]]
    part[:] = part + (255 - part) * mask


@lru_cache(256)
def text_mask(text: str, size: int) -> Array:
    """OpenCV's own fonts have only ASCII. Matplotlib is slow to import, so it loads late."""
    from matplotlib.backends.backend_agg import RendererAgg
    from matplotlib.font_manager import FontProperties

    from oisvm_place.fonts import drawable, font_families

    text = drawable(text)
    renderer = RendererAgg(min(WIDTH, size * len(text)), round(1.4 * size), 72)
    font = FontProperties(font_families(text), size=size)
    renderer.draw_text(renderer.new_gc(), 0, size, text, font, 0, ismath=False)
    return np.asarray(renderer.buffer_rgba())[..., 3] / np.float32(255)
