"""Writes ROS 2 bags that `ros2 bag play` and `open_recording` both read."""

import math
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.files import written_whole
from oisvm_place.recordings.bag_file import standard_types
from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.labels import Interval, labels_path, write_labels
from oisvm_place.sensors.pose import Pose

_FLOAT32 = 7  # As PointField numbers it.
_GRAVITY = 9.80665
_METADATA_VERSION = 8  # Jazzy reads up to 9, and stores QoS as text up to 8.


class BagWriter:
    """A context manager that makes a new bag, and leaves nothing behind if its block fails.

    `encoding` is how images are stored: 'jpeg' (at `quality`), 'png' or 'raw'.
    """

    def __init__(self, path: str | Path, encoding: str = 'jpeg', quality: int = 90) -> None:
        self.path = Path(path)
        if self.path.exists():
            raise InputError(f'{path} exists already. Remove it, or choose another name.')
        # rosbags gives the path to SQLite as a URI.
        if found := re.search(r'[#?]|%[0-9A-Fa-f]{2}', str(self.path.resolve())):
            raise InputError(f'The path of a new bag cannot contain {found[0]}: {self.path}.')
        self._encoding, self._quality = encoding, quality
        self._types = standard_types(2)
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._open = self._opened()
        self._writer = self._open.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._open.__exit__(*error)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        from rosbags.rosbag2 import Writer

        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with (
                written_whole(self.path) as partial,
                Writer(partial, version=_METADATA_VERSION) as writer,  # type: ignore[arg-type]
            ):
                yield writer
        except sqlite3.OperationalError as error:
            raise InputError(
                f'{self.path} cannot be written: {error}. Is the disk full?'
            ) from error

    def frame(self, frame: Frame) -> None:
        """Write a frame's pose, if it has one, and then its image."""
        image = frame.image
        if frame.pose:
            self.odometry(frame.stamp, frame.pose)
        self.image(frame.stamp, image)

    def sweep(self, sweep: Sweep) -> None:
        """Write a sweep's odometry and roll, if it has them, and then its scan."""
        if sweep.pose:
            self.odometry(sweep.stamp, sweep.pose)
        if sweep.roll is not None:
            self.imu(sweep.stamp, sweep.roll)
        if isinstance(sweep.scan, Cloud):
            self.cloud(sweep.stamp, sweep.scan)
        else:
            self.scan(sweep.stamp, sweep.scan)

    def image(self, stamp: float, image: Image) -> None:
        if self._encoding == 'raw':
            height, width = image.shape[:2]
            encoding = 'mono8' if image.ndim == 2 else 'bgr8'
            fields = height, width, encoding, 0, image[0].size, image.ravel()
            self._write('/camera/image_raw', 'sensor_msgs/Image', stamp, 'camera', *fields)
        else:
            options = [cv2.IMWRITE_JPEG_QUALITY, self._quality] if self._encoding == 'jpeg' else []
            data = cv2.imencode(f'.{self._encoding}', image, options)[1].ravel()
            topic, kind = '/camera/image_raw/compressed', 'sensor_msgs/CompressedImage'
            self._write(topic, kind, stamp, 'camera', self._encoding, data)

    def scan(self, stamp: float, scan: Scan) -> None:
        ranges = np.ascontiguousarray(scan.ranges, np.float32)
        angle_max = scan.angle_min + scan.angle_increment * (len(ranges) - 1)
        angles = scan.angle_min, angle_max, scan.angle_increment
        fields = *angles, 0.0, 0.0, scan.range_min, scan.range_max, ranges, ranges[:0]
        self._write('/scan', 'sensor_msgs/LaserScan', stamp, 'laser', *fields)

    def cloud(self, stamp: float, cloud: Cloud) -> None:
        data = np.ascontiguousarray(cloud.points, '<f4').view(np.uint8).ravel()
        field = self._types.types['sensor_msgs/msg/PointField']
        xyz = [field(name, 4 * index, _FLOAT32, 1) for index, name in enumerate('xyz')]
        fields = 1, data.size // 12, xyz, False, 12, data.size, data, False
        self._write('/points', 'sensor_msgs/PointCloud2', stamp, 'laser', *fields)

    def odometry(self, stamp: float, pose: Pose) -> None:
        position = self._geometry('Point', pose.x, pose.y, pose.z)
        heading = self._geometry('Quaternion', 0, 0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))
        still, unknown = self._geometry('Vector3', 0, 0, 0), np.zeros(36)
        fields = (
            'base_link',
            self._geometry(
                'PoseWithCovariance', self._geometry('Pose', position, heading), unknown
            ),
            self._geometry('TwistWithCovariance', self._geometry('Twist', still, still), unknown),
        )
        self._write('/odom', 'nav_msgs/Odometry', stamp, pose.frame, *fields)

    def imu(self, stamp: float, roll: float) -> None:
        orientation = self._geometry('Quaternion', math.sin(roll / 2), 0, 0, math.cos(roll / 2))
        up = self._geometry('Vector3', 0, _GRAVITY * math.sin(roll), _GRAVITY * math.cos(roll))
        still, unknown = self._geometry('Vector3', 0, 0, 0), np.zeros(9)
        fields = orientation, unknown, still, unknown, up, unknown
        self._write('/imu', 'sensor_msgs/Imu', stamp, 'base_link', *fields)

    def labels(self, intervals: Iterable[Interval]) -> None:
        write_labels(labels_path(self._writer.path), intervals)

    def _geometry(self, name: str, *fields: Any) -> Any:
        return self._types.types[f'geometry_msgs/msg/{name}'](*fields)

    def _write(self, topic: str, kind: str, stamp: float, frame: str, *fields: Any) -> None:
        """Write a message of a header and `fields`, which come in the order of its definition."""
        kind, types = kind.replace('/', '/msg/'), self._types.types
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types
            )
        # The fraction is scaled on its own, since a float cannot hold a Unix time in nanoseconds.
        nanoseconds = int(stamp) * 10**9 + round(stamp % 1 * 1e9)
        time = types['builtin_interfaces/msg/Time'](*divmod(nanoseconds, 10**9))
        message = types[kind](types['std_msgs/msg/Header'](time, frame), *fields)
        data = self._types.serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], nanoseconds, data)
