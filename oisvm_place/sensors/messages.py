"""ROS messages to arrays. Only their fields are used, so rclpy's and a bag's are read alike."""

import math
from typing import Any

import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.features.scan import Scan
from oisvm_place.sensors.encodings import decompressed_pixels, raw_pixels
from oisvm_place.sensors.pose import Pose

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
