"""Harris-Laplace interest points (Mikolajczyk and Schmid): corners, each with its own scale."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image, Indices
from oisvm_place.features import _harris_laplace
from oisvm_place.features.frames import checked_image
from oisvm_place.features.workspace import workspace
from oisvm_place.settings import Settings, setting

_SMALLEST_SIDE = 12
_DARK = 20  # Gray levels added to the local brightness, so that noise in a shadow stays weak.


class Pyramid(NamedTuple):
    """A layer is three successive levels, and an octave's four levels make two layers.

    A row of `layers` has the first level's start in `pixels`, its height and its width, and how
    many image pixels apart its own are. The finest comes first.
    """

    pixels: Array
    layers: Indices


@dataclass(frozen=True)
class HarrisLaplace(Settings):
    """Finds rows of x, y, sigma and response in an image, the strongest first."""

    max_points: int = setting(500, 'Most interest points in an image', low=1)

    def __call__(self, image: Image) -> Array:
        return strongest_points(pyramid(image), self.max_points)[:, :4].copy()


def pyramid(image: Image) -> Pyramid:
    """Return the levels, which last until this thread's next use of its `workspace`."""
    image = checked_image(image, smallest=_SMALLEST_SIDE)
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    layers, size = _layout(*gray.shape)
    pixels = workspace(size)
    _harris_laplace.fill_pyramid(gray, layers, pixels)
    return Pyramid(pixels, layers)


@lru_cache(16)
def _layout(height: int, width: int) -> tuple[Indices, int]:
    layers, start, stride = [], 0, 1
    while min(height, width) >= _SMALLEST_SIDE:
        layers += [(start + level * height * width, height, width, stride) for level in (0, 1)]
        start += 4 * height * width
        height, width, stride = (height + 1) // 2, (width + 1) // 2, 2 * stride
    return np.array(layers, np.intp), start


def strongest_points(levels: Pyramid, count: int, relative: bool = False) -> Array:
    """Return at most `count` rows of x, y and sigma in image pixels, the response and the layer.

    Strength is the response, or the response `relative` to the light at the point.
    """
    points = _harris_laplace.corners(*levels)
    # Neighboring layers can find the same point.
    points = points.take(points[:, 1].argsort(kind='stable'), axis=0)
    points = points.compress(_harris_laplace.distinct(points), axis=0)
    strengths = points[:, 3]
    if relative:  # Light multiplies gradients, and the response is their fourth power.
        strengths = strengths / np.square(np.square(points[:, 5] + _DARK))
    return points.take((-strengths).argsort(kind='stable')[:count], axis=0)[:, :5]
