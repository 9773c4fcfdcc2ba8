"""Camera frames before any cue: checked, brought to one scale, and screened for emptiness."""

import math

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features import _thumbnail
from oisvm_place.limits import MAX_IMAGE_PIXELS, check_limit

_AREA = 320 * 240
_MAX_ELONGATION = 16

# In gray levels of the Laplacian, where noise of σ has a mean size of 1.8 σ at half resolution.
_FAINTEST_EDGE = 7
_MAX_NOISE = 30  # Anything stronger is texture.
_LEAST_EDGES = 0.02  # The share of a frame that must have edges: one line across it is enough.


def checked_image(image: Image, smallest: int = 16) -> Image:
    """Return `image` as a C-contiguous array, gray (h, w) or BGR (h, w, 3), or refuse it."""
    if not isinstance(image, np.ndarray):
        raise InputError(
            f'An image must be a NumPy array, as cv2.imread returns, not {type(image).__name__}.'
        )
    if image.dtype != np.uint8:
        raise InputError(f'An image must be uint8, not {image.dtype}. Scale it to 0…255 first.')
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise InputError(
            f'An image must be gray (height, width) or BGR (height, width, 3), not {image.shape}.'
        )
    height, width = image.shape[:2]
    check_limit('pixels in an image', height * width, MAX_IMAGE_PIXELS)
    if min(height, width) < smallest:
        raise InputError(
            f'An image of {width}×{height} is too small. Each side needs {smallest} pixels.'
        )
    return np.ascontiguousarray(image[:, :, 0] if image.shape[2:] == (1,) else image)


def scaled_frame(image: Image) -> Image:
    """Return `image` at about the area of 320×240, in its own shape."""
    image = checked_image(image)
    height, width = image.shape[:2]
    long, short = max(height, width), min(height, width)
    if long > _MAX_ELONGATION * short:
        raise InputError(
            f'An image of {width}×{height} is too narrow. '
            f'Crop it, so that one side is at most {_MAX_ELONGATION} times the other.'
        )
    # Rounding gives 320×240 and 384×216, which divide the usual sizes of cameras.
    scale = round(math.sqrt(_AREA * long / short) / 32) * 32 / long
    return resized(image, round(width * scale), round(height * scale))


def resized(image: Image, width: int, height: int) -> Image:
    """Resample to once, twice or four times the size, then halve, which OpenCV does fastest."""
    ratio = min(image.shape[1] / width, image.shape[0] / height)
    factor = 4 if ratio > 3.5 else 2 if ratio > 1.5 else 1
    if image.shape[:2] != (height * factor, width * factor):
        image = cv2.resize(image, (width * factor, height * factor))  # type: ignore[assignment]
    while factor := factor // 2:
        image = cv2.resize(  # type: ignore[assignment]
            image, (width * factor, height * factor), interpolation=cv2.INTER_AREA
        )
    return image


def thumbnail(image: Image, rows: int, columns: int) -> Array:
    """Return the float32 means of `rows` by `columns` cells, from up to 8 lines of each."""
    return _thumbnail.cell_means(image.reshape(len(image), -1), rows, columns)


def is_featureless(frame: Image) -> bool:
    """Tell whether a small frame shows nothing but even light, shading and sensor noise."""
    frame = checked_image(frame)
    height, width = (max(side // 8, 3) for side in frame.shape[:2])
    # Most frames have enough edges that no noise could explain, and those are found quickly.
    edges = _edges(thumbnail(frame[:, : 8 * width], height, width))
    if np.count_nonzero(edges > _FAINTEST_EDGE + 5 * _MAX_NOISE / 4) >= _LEAST_EDGES * edges.size:
        return False
    gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame
    fine = resized(gray[: 8 * height, : 8 * width], 4 * width, 4 * height)  # type: ignore[arg-type]
    # Averaging 4×4 pixels quarters noise, and leaves a scene's edges as strong as they were.
    noise = min(cv2.mean(_edges(fine))[0], _MAX_NOISE) / 4
    edges = _edges(resized(fine, width, height))
    return np.count_nonzero(edges > _FAINTEST_EDGE + 5 * noise) < _LEAST_EDGES * edges.size


def _edges(gray: Array) -> Array:
    """Return the size of the Laplacian, which smooth shading does not have."""
    return cv2.convertScaleAbs(cv2.Laplacian(gray, cv2.CV_32F)[1:-1, 1:-1])
