"""16-bit pixels to 8 bits. Cameras put 10, 12 or 14 bits into them, and do not say which."""

import math

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image

_SAMPLES = 4000
_HOT_PIXELS = 0.001
_FEWEST_LEVELS = 64


def eight_bits(pixels: Array) -> Image:
    """Scale from the fewest bits that hold the picture, or from the narrow band that it lies in."""
    low, high = _range_used(pixels)
    scale = 256 / (high - low)
    # OpenCV rounds, so half a level is taken off to truncate as a shift does.
    offset = -low * scale - (1 - min(scale, 1)) / 2
    rows = np.ascontiguousarray(pixels, np.uint16).reshape(len(pixels), -1)
    scaled = cv2.addWeighted(rows, scale, rows, 0, offset, dtype=cv2.CV_8U)
    return np.asarray(scaled, np.uint8).reshape(pixels.shape)


def _range_used(pixels: Array) -> tuple[int, int]:
    colors = np.atleast_3d(pixels)[..., :3]
    every = math.isqrt(colors.size // _SAMPLES) | 1  # Odd, to meet each color of a mosaic.
    here = colors[::every, :-2:every].astype(np.float32)
    beside = colors[::every, 2::every]
    # Neighbors in a picture are alike. Noise, as in a black or blank frame, is not amplified.
    if not here.size or (here - beside).var() >= here.var():
        return 0, 2**16
    ordered, hot = np.sort(here, None), int(_HOT_PIXELS * here.size)
    low, high = int(ordered[hot]), int(ordered[-1 - hot])
    top = next(2**bits for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    # A thermal camera's values span a few hundred, far from zero.
    return (low, high) if _FEWEST_LEVELS <= high - low < top / 16 else (0, top)
