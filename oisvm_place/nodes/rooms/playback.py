"""Plays a recording's frames to the camera node."""

from collections.abc import Iterator

from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image

from oisvm_place import msg
from oisvm_place.experiments.scores import Confusion
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.messages import header_at, odometry_message
from oisvm_place.nodes.common.playback import Playback
from oisvm_place.nodes.rooms.map_messages import RECORDED_MAP, grid_message
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.recording import Recording
from oisvm_place.rooms.occupancy import MAP_FILE, read_map


class CameraPlayback(Playback):
    answers = msg.Room, 'place/room'
    inner_topics = ('place/features',)
    noun = 'frames'
    rate_limited = True

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(Odometry, 'pose', 10)
        self._node = node
        self._maps: Publisher | None = None  # Without one, the learner listens to `map`.
        self.sensor = node.create_publisher(Image, 'image', 5)

    def items(self, recording: Recording) -> Iterator[Frame]:
        if (path := recording.path / MAP_FILE).is_file():
            self._maps = self._maps or self._node.create_publisher(
                OccupancyGrid, RECORDED_MAP, latched()
            )
            self._maps.publish(grid_message(read_map(path)))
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
