"""ROS messages to arrays. Only their fields are used, so rclpy's and a bag's are read alike."""

from typing import Any

import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.sensors.encodings import decompressed_pixels, raw_pixels
from oisvm_place.sensors.point_cloud import cloud_from

_DEPTH_WORDS = ('16uc1', '16sc1', '32fc1', '64fc1', 'compresseddepth')


def image_from(message: Any) -> Image:
    """Return the pixels of an `Image` or `CompressedImage`, which may share its memory."""
    compressed = hasattr(message, 'format')
    encoding = message.format if compressed else message.encoding
    if any(word in encoding.lower() for word in _DEPTH_WORDS):
        raise InputError(
            f'The image is a depth image ({encoding.strip()}). Use a color or gray topic.'
        )
    return decompressed_pixels(message) if compressed else raw_pixels(message)


def scan_from(message: Any) -> Scan:
    """Return a `LaserScan` as it was sent, missing returns included."""
    return Scan(
        np.asarray(message.ranges, np.float32),
        message.angle_min,
        message.angle_increment,
        message.range_min,
        message.range_max,
    )


def sweep_from(message: Any) -> Scan | Cloud:
    """Return a `LaserScan` or a `PointCloud2`."""
    return scan_from(message) if hasattr(message, 'ranges') else cloud_from(message)


def stamp_of(message: Any) -> float:
    """Return the header's stamp in seconds."""
    return (message.header.stamp.sec * 10**9 + message.header.stamp.nanosec) / 10**9
