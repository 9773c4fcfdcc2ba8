"""Plays a recording's sweeps to the pipe node."""

import math
from array import array
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import Imu, LaserScan

from oisvm_place import msg
from oisvm_place.experiments.scores import Confusion, defect_accuracy
from oisvm_place.features.scan import Scan
from oisvm_place.nodes.common.messages import header_at, odometry_message
from oisvm_place.nodes.common.playback import Playback
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.recording import Recording


class LidarPlayback(Playback):
    answers = msg.PipeState, 'pipe/state'
    noun = 'scans'
    # Or the taught drive's findings would show at the same distances in the next.
    restart_service = 'pipe/new_drive'

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self._rolls = node.create_publisher(Imu, 'imu', 10)
        self.sensor = node.create_publisher(LaserScan, 'scan', 100)

    def items(self, recording: Recording) -> Iterator[Sweep]:
        return recording.sweeps()

    def publish(self, sweep: Sweep) -> None:
        if sweep.pose:
            self._poses.publish(odometry_message(sweep.pose, sweep.stamp))
        if sweep.roll is not None:
            self._rolls.publish(imu_message(sweep.roll, sweep.stamp))
        self.sensor.publish(scan_message(sweep.scan, sweep.stamp))

    def scores(self, top: Confusion, published: Confusion) -> str:
        return (
            f'{defect_accuracy(published):.1%} right on healthy against defect, '
            f'{published.accuracy:.1%} right on the kind'
        )


def imu_message(roll: float, stamp: float) -> Imu:
    orientation = Quaternion(x=math.sin(roll / 2), w=math.cos(roll / 2))
    return Imu(header=header_at(stamp, 'base_link'), orientation=orientation)


def scan_message(scan: Scan, stamp: float) -> LaserScan:
    return LaserScan(
        header=header_at(stamp, 'laser'),
        angle_min=float(scan.angle_min),
        angle_max=float(scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)),
        angle_increment=float(scan.angle_increment),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
        ranges=array('f', np.asarray(scan.ranges, np.float32).tobytes()),
    )
