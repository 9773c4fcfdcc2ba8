"""Plays a recording's sweeps to the pipe node."""

import math
from array import array
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Quaternion, TransformStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu, LaserScan, PointCloud2, PointField

from oisvm_place import msg
from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Confusion, defect_accuracy
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Mounting, Scan
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.inputs import message_class
from oisvm_place.nodes.common.messages import header_at, odometry_message
from oisvm_place.nodes.common.playback import Playback
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.recording import Recording
from oisvm_place.sensors.serialized import TRANSFORMS

SCANNER = 'player/laser'  # A frame that no robot's own tf has.


class LidarPlayback(Playback):
    answers = msg.PipeState, 'pipe/state'
    noun = 'scans'
    # Or the taught drive's findings would show at the same distances in the next.
    restart_service = 'pipe/new_drive'

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self._rolls = node.create_publisher(Imu, 'imu', 10)
        self._kind: type | None = None
        self._node = node
        self._mounting: Mounting | None = None
        self._statics: Publisher | None = None

    def items(self, recording: Recording) -> Iterator[Sweep]:
        for sweep in recording.sweeps():
            scan = sweep.scan
            kind = PointCloud2 if isinstance(scan, Cloud) else LaserScan
            if not self._kind:
                self._kind, self.sensor = kind, self._node.create_publisher(kind, 'scan', 100)
            elif kind is not self._kind:
                raise InputError('One recording has scans and the other clouds. Play them apart.')
            if isinstance(scan, Scan) and scan.mounting and scan.mounting != self._mounting:
                self._announce(scan.mounting)
            yield sweep

    def _announce(self, mounting: Mounting) -> None:
        """The player reads a recording's first sweep early, so the node knows this in time."""
        kind = message_class(TRANSFORMS)
        self._statics = self._statics or self._node.create_publisher(kind, 'tf_static', latched())
        self._mounting = mounting
        self._statics.publish(kind(transforms=[mounting_message(mounting)]))

    def publish(self, sweep: Sweep) -> None:
        if sweep.pose:
            self._poses.publish(odometry_message(sweep.pose, sweep.stamp))
        if sweep.roll is not None:
            self._rolls.publish(imu_message(sweep.roll, sweep.stamp))
        if isinstance(sweep.scan, Cloud):
            self.sensor.publish(cloud_message(sweep.scan, sweep.stamp))
            return
        frame = SCANNER if sweep.scan.mounting else 'laser'
        self.sensor.publish(scan_message(sweep.scan, sweep.stamp, frame))

    def scores(self, top: Confusion, published: Confusion) -> str:
        return (
            f'{defect_accuracy(published):.1%} right on healthy against defect, '
            f'{published.accuracy:.1%} right on the kind'
        )


def imu_message(roll: float, stamp: float) -> Imu:
    orientation = Quaternion(x=math.sin(roll / 2), w=math.cos(roll / 2))
    return Imu(header=header_at(stamp, 'base_link'), orientation=orientation)


def mounting_message(mounting: Mounting) -> TransformStamped:
    message = TransformStamped(header=header_at(0, 'player/base_link'), child_frame_id=SCANNER)
    # A quarter turn about y lays the scanner's z along the robot, and points -sense × its x up.
    spin = (math.pi if mounting.sense > 0 else 0) - mounting.up_angle
    x, y, z, w = Rotation.from_euler('zy', [spin, mounting.sense * math.pi / 2]).as_quat().tolist()
    message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return message


def cloud_message(cloud: Cloud, stamp: float) -> PointCloud2:
    """No transform is played, so a known mounting goes into the points."""
    points = cloud.points if cloud.rotation is None else cloud.points @ cloud.rotation.T
    data = array('B', np.asarray(points, '<f4').tobytes())
    fields = [
        PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
        for index, name in enumerate('xyz')
    ]
    size = {'height': 1, 'width': len(points), 'point_step': 12, 'row_step': len(data)}
    return PointCloud2(header=header_at(stamp, 'laser'), fields=fields, data=data, **size)


def scan_message(scan: Scan, stamp: float, frame: str = 'laser') -> LaserScan:
    return LaserScan(
        header=header_at(stamp, frame),
        angle_min=float(scan.angle_min),
        angle_max=float(scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
        angle_increment=float(scan.angle_increment),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array('f', np.asarray(scan.ranges, np.float32).tobytes()),
    )
