"""Picture files to pixels, in one way for folders, bags and live topics."""

import struct
from pathlib import Path

import cv2
import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_IMAGE_PIXELS, check_limit
from oisvm_place.sensors.bit_depth import eight_bits

_JPEG, _PNG = b'\xff\xd8', b'\x89PNG\r\n\x1a\n'
_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_END_OF_IMAGE = b'\xff\xd9'
# Three times the area that the cues work at, so that they still scale down by averaging.
_ENOUGH_PIXELS = 640 * 360
# With IMREAD_ANYCOLOR, these flags only set the scale.
_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
}


def read_image(path: Path) -> Image:
    try:
        return decode_image(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f'{path} cannot be read: {error.strerror}.') from None


def decode_image(data: bytes, name: str, reduce: bool = True) -> Image:
    """Return BGR or gray pixels, upright by EXIF. A large JPEG comes at 1/2, 1/4 or 1/8 size."""
    if not data:
        raise InputError(f'{name} is empty.')
    pixels = _stated_pixels(data, name)
    check_limit(f'pixels in {name}', pixels, MAX_IMAGE_PIXELS)
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    if reduce and data.startswith(_JPEG):
        flags |= _REDUCTIONS.get(reduction(pixels), 0)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f'{name} is broken, or is no picture. Use JPEG or PNG.')
    check_limit(f'pixels in {name}', image.shape[0] * image.shape[1], MAX_IMAGE_PIXELS)
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(f'{name} holds {image.dtype} numbers. Save it with 8 or 16 bits.')
    return eight_bits(image) if image.dtype == np.uint16 else np.asarray(image, np.uint8)


def reduction(pixels: int) -> int:
    """Return by what a picture's width and height can be divided at no loss to the cues."""
    return next((n for n in _REDUCTIONS if pixels >= n * n * _ENOUGH_PIXELS), 1)


def _stated_pixels(data: bytes, name: str) -> int:
    """Return the size in the header of a JPEG or PNG, and 0 for other formats."""
    try:
        if data.startswith(_PNG):
            width, height = struct.unpack_from('>II', data, 16)
            return width * height
        if data.startswith(_JPEG):
            return _jpeg_pixels(data)
    except (struct.error, ValueError):
        raise InputError(f'{name} is broken: it ends too early.') from None
    return 0


def _jpeg_pixels(data: bytes) -> int:
    at = len(_JPEG)
    while True:
        at = data.index(0xFF, at)
        marker, length = struct.unpack_from('>BH', data, at + 1)
        if marker in _START_OF_FRAME:
            data.rindex(_END_OF_IMAGE, at)  # A decoder would fill a missing end with gray.
            height, width = struct.unpack_from('>HH', data, at + 5)
            return width * height
        at += 1 if marker in (0x00, 0xFF) else 2 + length  # Padding has no length.
