"""Poses, IMU readings and transforms, straight from the bytes of their messages.

These come hundreds of times a second and few are wanted. Building whole messages of them would
cost more than answering the scans, in rclpy and in a bag alike.
"""

import struct
from collections.abc import Iterator

ODOMETRY = 'nav_msgs/msg/Odometry'
LOCALIZATION = 'geometry_msgs/msg/PoseWithCovarianceStamped'
IMU = 'sensor_msgs/msg/Imu'
TRANSFORMS = 'tf2_msgs/msg/TFMessage'

Numbers = tuple[float, ...]


class Layout:
    """How fields lie in a message. Its methods raise `struct.error` for one that is cut short."""

    def __init__(self, order: str, aligned: bool) -> None:
        self._aligned = aligned  # As in CDR. ROS 1 packs its fields, and numbers each header.
        self._length = struct.Struct(f'{order}I').unpack_from
        self._stamp = struct.Struct(f'{order}iI').unpack_from
        self._transform = struct.Struct(f'{order}7d').unpack_from
        self._pose = struct.Struct(f'{order}8d48xd216xd').unpack_from
        self._imu = struct.Struct(f'{order}5d160x4d').unpack_from

    def stamp(self, data: bytes, at: int = 4) -> float:
        seconds, nanoseconds = self._stamp(data, at)
        return (seconds * 1_000_000_000 + nanoseconds) / 1_000_000_000

    def pose(self, data: bytes, has_child: bool) -> tuple[str, Numbers]:
        """Return the frame, and x, y, z, the quaternion and the variances of x, y and yaw."""
        frame, at = self._text(data, 12)
        if has_child:
            at = self._text(data, at)[1]
        return frame_name(frame), self._pose(data, self._double(at))

    def imu(self, data: bytes) -> tuple[str, Numbers]:
        """Return the frame, and the quaternion and the acceleration, each with a variance."""
        frame, at = self._text(data, 12)
        return frame_name(frame), self._imu(data, self._double(at))

    def transforms(self, data: bytes) -> Iterator[tuple[float, bytes, bytes, Numbers]]:
        """Yield the stamp, the parent, the child, and x, y, z and the quaternion of each."""
        at, number = (4, 0) if self._aligned else (0, 4)
        (count,) = self._length(data, at)
        at += 4
        for _ in range(count):
            stamp = self.stamp(data, at + number)
            parent, at = self._text(data, at + number + 8)
            child, at = self._text(data, at)
            at = self._double(at) + 56
            yield stamp, parent, child, self._transform(data, at - 56)

    def _text(self, data: bytes, at: int) -> tuple[bytes, int]:
        end = at + 4 + self._length(data, at)[0]
        return data[at + 4 : end], (end + 3) & -4 if self._aligned else end

    def _double(self, at: int) -> int:
        return at | 4 if self._aligned else at  # CDR counts its eights from byte 4.


_ROS1, _LITTLE, _BIG = Layout('<', False), Layout('<', True), Layout('>', True)


def layout_of(data: bytes, ros_version: int) -> Layout:
    return _ROS1 if ros_version == 1 else _BIG if data[1:2] == b'\0' else _LITTLE


def frame_name(text: bytes) -> str:
    """As in tf2, ROS 1's leading slash means nothing."""
    return text.strip(b'/\0').decode(errors='replace')
