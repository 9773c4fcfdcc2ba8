"""ROS messages to arrays. Only their fields are used, so rclpy's and a bag's are read alike."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.features.scan import Scan
from oisvm_place.limits import MAX_IMAGE_PIXELS, check_limit
from oisvm_place.sensors.compressed import decode_image
from oisvm_place.sensors.pose import Pose


class _Layout(NamedTuple):
    channels: int
    channel_bytes: int
    to_bgr: int | None = None


_LAYOUTS = {
    '8uc1': _Layout(1, 1),
    '8uc3': _Layout(3, 1),
    '8uc4': _Layout(4, 1, cv2.COLOR_BGRA2BGR),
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
_DEPTH_WORDS = ('16uc1', '16sc1', '32fc1', '64fc1', 'compresseddepth')


def image_from(message: Any) -> Image:
    """Return the pixels of an `Image` or `CompressedImage`, which may share its memory."""
    compressed = hasattr(message, 'format')
    encoding = message.format if compressed else message.encoding
    if any(word in encoding.lower() for word in _DEPTH_WORDS):
        raise InputError(
            f'The image is a depth image ({encoding.strip()}). Use a color or gray topic.'
        )
    return _decompressed(message) if compressed else _raw(message)


def _raw(message: Any) -> Image:
    layout = _LAYOUTS.get(message.encoding.lower())
    if layout is None:
        raise InputError(
            f'The image encoding {message.encoding!r} is not supported. '
            'Use bgr8, rgb8, mono8, mono16, yuv422 or a Bayer mosaic.'
        )
    height, width, data = message.height, message.width, np.frombuffer(message.data, np.uint8)
    if not (height and width and data.size):
        raise InputError(f'The image is empty: {width}×{height} with {data.size} bytes of data.')
    check_limit('pixels in an image', height * width, MAX_IMAGE_PIXELS)

    pixel_bytes = layout.channels * layout.channel_bytes
    row_bytes = width * pixel_bytes
    step = message.step or row_bytes
    if step < row_bytes or data.size < (height - 1) * step + row_bytes:
        raise InputError(
            f'The image has too little data for {width}×{height} {message.encoding}: '
            f'{data.size:,} bytes, in rows of {step:,}.'
        )
    high_byte = 0 if message.is_bigendian else layout.channel_bytes - 1
    shape, strides = (height, width, layout.channels), (step, pixel_bytes, layout.channel_bytes)
    pixels: Image = np.ndarray(shape, np.uint8, data, high_byte, strides)
    return _converted(pixels[..., 0] if layout.channels == 1 else pixels, layout.to_bgr)


def _decompressed(message: Any) -> Image:
    """Decode a message whose format is 'jpeg', or 'rgb8; jpeg compressed bgr8' and the like."""
    source, _, stored = message.format.lower().partition(';')
    mosaic = _LAYOUTS.get(source) if source.startswith('bayer') else None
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
        raise InputError(f'The image size {width}×{height} does not suit its encoding.')
    return np.asarray(cv2.cvtColor(pixels, to_bgr), np.uint8)


def scan_from(message: Any) -> Scan:
    """Return a `LaserScan` as it was sent, missing returns included."""
    return Scan(
        np.asarray(message.ranges, np.float32),
        message.angle_min,
        message.angle_increment,
        message.range_min,
        message.range_max,
    )


def stamp_of(message: Any) -> float:
    """Return the header's stamp in seconds."""
    return (message.header.stamp.sec * 10**9 + message.header.stamp.nanosec) / 10**9


def pose_from(message: Any) -> Pose:
    """Return the pose in an `Odometry` or a `PoseWithCovarianceStamped`."""
    point, q = message.pose.pose.position, message.pose.pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    if not math.isfinite(point.x + point.y + point.z + yaw):
        raise InputError(f'The pose is not finite: x {point.x}, y {point.y}, yaw {yaw}.')
    return Pose(point.x, point.y, yaw, message.header.frame_id, point.z)


def roll_from(imu: Any) -> float | None:
    """Return an `Imu`'s roll about x, from its orientation or else from gravity."""
    q, acceleration = imu.orientation, imu.linear_acceleration
    # A driver with no orientation says so by -1, or leaves the quaternion at its default.
    oriented = imu.orientation_covariance[0] != -1
    gravity = imu.linear_acceleration_covariance[0] != -1 and (acceleration.y or acceleration.z)
    if oriented and (q.x or q.y or q.z or (q.w and not gravity)):
        up = 2 * (q.w * q.x + q.y * q.z), q.w * q.w - q.x * q.x - q.y * q.y + q.z * q.z
    elif gravity:
        up = acceleration.y, acceleration.z
    else:
        return None
    return math.atan2(*up) if math.isfinite(sum(up)) else None
