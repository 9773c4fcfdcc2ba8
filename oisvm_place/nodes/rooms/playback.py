"""Plays a recording's frames to the camera node."""

from collections.abc import Iterator

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import Image

from oisvm_place import msg
from oisvm_place.experiments.scores import Confusion
from oisvm_place.nodes.common.messages import header_at, odometry_message
from oisvm_place.nodes.common.playback import Playback
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.recording import Recording


class CameraPlayback(Playback):
    answers = msg.Room, 'place/room'
    inner_topics = ('place/features',)
    noun = 'frames'
    rate_limited = True

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self.sensor = node.create_publisher(Image, 'image', 5)

    def items(self, recording: Recording) -> Iterator[Frame]:
        return recording.frames()

    def publish(self, frame: Frame) -> None:
        if frame.pose:
            self._poses.publish(odometry_message(frame.pose, frame.stamp))
        self.sensor.publish(image_message(frame.image, header_at(frame.stamp, 'map')))

    def scores(self, top: Confusion, published: Confusion) -> str:
        return (
            f'{top.accuracy:.1%} right frame by frame ({top.balanced_accuracy:.1%} balanced), '
            f'{published.accuracy:.1%} right as published, {published.share(""):.1%} unknown'
        )
