"""Harris-Laplace interest points (Mikolajczyk and Schmid): corners, each with its own scale."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image, Indices
from oisvm_place.features import _harris_laplace
from oisvm_place.features.frames import checked_image
from oisvm_place.settings import Settings, setting

_STEP = 2**0.5  # Between levels. It is also sigma_I / sigma_D, so one pyramid serves both.
_FIRST_SIGMA = 1.0
_CAMERA_SIGMA = 0.5  # The blur that an image is taken to have already.
_SMALLEST_SIDE = 12
_THRESHOLD = 0.1  # In gray levels to the fourth power: just above the noise of a blank wall.
_DARK = 20  # Gray levels added to the local brightness, so that noise in a shadow stays weak.


class Layer(NamedTuple):
    """Three successive levels of the pyramid, whose pixels are `stride` image pixels apart."""

    levels: Array
    sigma: float  # Of the middle level, in its own pixels.
    stride: int


@dataclass(frozen=True)
class HarrisLaplace(Settings):
    """Finds rows of x, y, sigma and response in an image, the strongest first."""

    max_points: int = setting(500, 'Most interest points in an image', low=1)

    def __call__(self, image: Image) -> Array:
        return strongest_points(pyramid(image), self.max_points)[0]


def pyramid(image: Image) -> list[Layer]:
    """Return two layers for each octave, from the finest."""
    image = checked_image(image, smallest=_SMALLEST_SIDE)
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
    sigmas = [_FIRST_SIGMA * _STEP**k for k in range(4)]
    octave = np.empty((4, *gray.shape), np.float32)
    octave[1] = gray
    _blur_further(octave[1], _CAMERA_SIGMA, octave[0], sigmas[0])
    _blur_further(octave[0], sigmas[0], octave[1], sigmas[1])
    layers, stride = [], 1
    while min(octave.shape[1:]) >= _SMALLEST_SIDE:
        for k in (2, 3):
            _blur_further(octave[k - 1], sigmas[k - 1], octave[k], sigmas[k])
            layers.append(Layer(octave[k - 2 : k + 1], sigmas[k - 1], stride))
        halved = octave[2:, ::2, ::2]
        octave = np.empty((4, *halved.shape[1:]), np.float32)
        octave[:2] = halved
        stride *= 2
    return layers


def strongest_points(
    layers: list[Layer], count: int, relative: bool = False
) -> tuple[Array, Indices]:
    """Return at most `count` points in image pixels, and the number of each one's layer.

    Strength is the response, or the response `relative` to the light at the point.
    """
    found = [_points_in(layer) for layer in layers]
    points = np.concatenate(found)
    numbers = np.repeat(np.arange(len(found)), [len(some) for some in found])
    # Neighboring layers can find the same point.
    downward = np.argsort(points[:, 1], kind='stable')
    distinct = downward[_harris_laplace.distinct(points[downward], _STEP)]
    strengths = points[distinct, 3]
    if relative:  # Light multiplies gradients, and the response is their fourth power.
        strengths /= np.square(np.square(_brightness(layers, points[distinct]) + _DARK))
    strongest = distinct[np.argsort(-strengths, kind='stable')[:count]]
    return points[strongest], numbers[strongest]


def _points_in(layer: Layer) -> Array:
    response = np.empty_like(layer.levels[0])
    _harris_laplace.harris(layer.levels[0], layer.sigma / _STEP, layer.sigma, response)
    points = _harris_laplace.peaks(response, layer.levels, layer.sigma, _STEP, _THRESHOLD)
    points[:, :3] *= layer.stride
    return points


def _brightness(layers: list[Layer], points: Array) -> Array:
    """Return the gray values at `points` under a blur of 4 pixels, or the most that there is."""
    layer = layers[:3][-1]
    x, y = (points[:, :2].T / layer.stride + 0.5).astype(np.intp)
    return layer.levels[2, y, x]


def _blur_further(level: Array, sigma: float, out: Array, wanted: float) -> None:
    _harris_laplace.blur(level, (wanted**2 - sigma**2) ** 0.5, out)
