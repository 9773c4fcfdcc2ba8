"""Publishes a recording's frames or sweeps as a robot's drivers would."""

import math
from array import array
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Quaternion
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import Image, Imu, LaserScan

from oisvm_place import msg
from oisvm_place.features.scan import Scan
from oisvm_place.nodes.common.images import image_message
from oisvm_place.nodes.common.messages import header_at, pose_message
from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.recording import Recording
from oisvm_place.sensors.pose import Pose


class CameraOutlet:
    answers = msg.Room, 'place/room'
    relays = ('place/features',)
    noun = 'frames'

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self.sensor = node.create_publisher(Image, 'image', 5)

    @staticmethod
    def items(recording: Recording) -> Iterator[Frame]:
        return recording.frames()

    def publish(self, frame: Frame) -> None:
        if frame.pose:
            self._poses.publish(odometry_message(frame.pose, frame.stamp))
        self.sensor.publish(image_message(frame.image, header_at(frame.stamp, 'map')))


class LidarOutlet:
    answers = msg.PipeState, 'pipe/state'
    relays = ()
    noun = 'scans'

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self._rolls = node.create_publisher(Imu, 'imu', 10)
        self.sensor = node.create_publisher(LaserScan, 'scan', 100)

    @staticmethod
    def items(recording: Recording) -> Iterator[Sweep]:
        return recording.sweeps()

    def publish(self, sweep: Sweep) -> None:
        if sweep.pose:
            self._poses.publish(odometry_message(sweep.pose, sweep.stamp))
        if sweep.roll is not None:
            self._rolls.publish(imu_message(sweep.roll, sweep.stamp))
        self.sensor.publish(scan_message(sweep.scan, sweep.stamp))


def odometry_message(pose: Pose, stamp: float) -> Odometry:
    message = Odometry(header=header_at(stamp, pose.frame), child_frame_id='base_link')
    message.pose.pose = pose_message(pose)
    return message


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
