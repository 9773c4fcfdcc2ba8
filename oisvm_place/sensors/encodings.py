"""The color and gray encodings of sensor_msgs, to 8-bit BGR or gray."""

import re
from typing import Any, NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_IMAGE_PIXELS, check_limit
from oisvm_place.sensors.bit_depth import eight_bits
from oisvm_place.sensors.compressed import decode_image


class _Layout(NamedTuple):
    channels: int
    channel_bytes: int
    to_bgr: int | None = None


_LAYOUTS = {
    '8uc1': _Layout(1, 1),
    '8uc3': _Layout(3, 1),
    '8uc4': _Layout(4, 1, cv2.COLOR_BGRA2BGR),
    '16uc3': _Layout(3, 2),
    '16uc4': _Layout(4, 2, cv2.COLOR_BGRA2BGR),
    **dict.fromkeys(['yuv422', 'uyvy'], _Layout(2, 1, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(['yuv422_yuy2', 'yuyv'], _Layout(2, 1, cv2.COLOR_YUV2BGR_YUY2)),
    **{
        f'{name}{8 * channel_bytes}': _Layout(channels, channel_bytes, to_bgr)
        for channel_bytes in (1, 2)
        for name, channels, to_bgr in [
            ('mono', 1, None),
            ('bgr', 3, None),
            ('rgb', 3, cv2.COLOR_RGB2BGR),
            ('bgra', 4, cv2.COLOR_BGRA2BGR),
            ('rgba', 4, cv2.COLOR_RGBA2BGR),
            # OpenCV names a mosaic by its second row, from the second column.
            ('bayer_rggb', 1, cv2.COLOR_BayerBG2BGR),
            ('bayer_bggr', 1, cv2.COLOR_BayerRG2BGR),
            ('bayer_gbrg', 1, cv2.COLOR_BayerGR2BGR),
            ('bayer_grbg', 1, cv2.COLOR_BayerGB2BGR),
        ]
    },
}
# A plane of brightness, and then one of U and V in pairs. OpenCV has no conversion for NV24.
_HALF_CHROMA = {'nv12': cv2.COLOR_YUV2BGR_NV12, 'nv21': cv2.COLOR_YUV2BGR_NV21}
_FULL_CHROMA = 'nv24'
# BT.601 in studio range, as OpenCV's other conversions are. The columns are Y, U, V and 1.
_YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0, -276.928], [1.164, -0.391, -0.813, 135.488], [1.164, 0, 1.596, -222.912]]
)


def raw_pixels(message: Any) -> Image:
    """Return the BGR or gray pixels of an `Image`."""
    encoding = message.encoding.lower()
    layout = _LAYOUTS.get(encoding)
    if not (layout or encoding in _HALF_CHROMA or encoding == _FULL_CHROMA):
        raise InputError(
            f'The image encoding {message.encoding!r} is not supported. '
            'Use bgr8, rgb8, mono8, mono16, yuv422, nv12 or a Bayer mosaic.'
        )
    height, width, data = message.height, message.width, np.frombuffer(message.data, np.uint8)
    if not (height and width and data.size):
        raise InputError(f'The image is empty: {width}×{height} with {data.size} bytes of data.')
    check_limit('pixels in an image', height * width, MAX_IMAGE_PIXELS)
    if layout is None:
        return _from_planes(message, data)

    row_bytes = width * layout.channels * layout.channel_bytes
    pixels = _rows(message, data, height, row_bytes, message.step or row_bytes)
    shape = (height, width) if layout.channels == 1 else (height, width, layout.channels)
    if layout.channel_bytes == 2:
        deep = pixels.view('>u2' if message.is_bigendian else '<u2')
        return _converted(eight_bits(deep.reshape(shape)), layout.to_bgr)
    return _converted(pixels.reshape(shape), layout.to_bgr)


def _from_planes(message: Any, data: Image) -> Image:
    height, width = message.height, message.width
    to_bgr = _HALF_CHROMA.get(message.encoding.lower())
    # Some drivers count both planes in the step. Data of just the planes' size has no padding.
    unpadded = 2 * data.size == height * width * (6 if to_bgr is None else 3)
    step = width if unpadded else message.step or width
    if to_bgr is None:
        luma = _rows(message, data, height, width, step)
        chroma = _rows(message, data, height, 2 * width, 2 * step, start=height * step)
        yuv = np.dstack([luma, chroma.reshape(height, width, 2)])
        return np.asarray(cv2.transform(yuv, _YUV_TO_BGR), np.uint8)
    if height % 2 or width % 2:
        raise _unsuitable(width, height)
    planes = _rows(message, data, height * 3 // 2, width, step)
    return np.asarray(cv2.cvtColor(planes, to_bgr), np.uint8)


def _rows(message: Any, data: Image, count: int, length: int, step: int, start: int = 0) -> Image:
    """Return a view of `count` rows of `length` bytes, without the padding between them."""
    if step < length or data.size < start + (count - 1) * step + length:
        raise InputError(
            f'The image has too little data for {message.width}×{message.height} '
            f'{message.encoding}: {data.size:,} bytes, in rows of {step:,}.'
        )
    return np.ndarray((count, length), np.uint8, data, start, (step, 1))


def decompressed_pixels(message: Any) -> Image:
    """Decode a message whose format is 'jpeg', or 'rgb8; jpeg compressed bgr8' and the like."""
    source, _, stored = message.format.lower().partition(';')
    converted = re.search(r'\b(mono|bgr|rgb)', stored)  # The publisher has demosaiced it then.
    mosaic = _LAYOUTS.get(source) if source.startswith('bayer') and not converted else None
    image = decode_image(bytes(message.data), 'the compressed image', reduce=mosaic is None)
    if image.ndim == 2:
        return _converted(image, mosaic.to_bgr if mosaic else None)
    return _converted(image, cv2.COLOR_RGB2BGR if 'compressed rgb' in stored else None)


def _converted(pixels: Image, to_bgr: int | None) -> Image:
    if to_bgr is None:
        return np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    # YUV 4:2:2 comes in pairs of pixels. Given an odd width, OpenCV 4.6 writes past its buffer.
    if (pixels.shape[2:] == (2,) and width % 2) or (pixels.ndim == 2 and min(height, width) < 3):
        raise _unsuitable(width, height)
    return np.asarray(cv2.cvtColor(pixels, to_bgr), np.uint8)


def _unsuitable(width: int, height: int) -> InputError:
    return InputError(f'The image size {width}×{height} does not suit its encoding.')
