"""camera_node: images in, features out."""

from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from oisvm_place import msg
from oisvm_place.features.cues import Extractor
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.images import image_message
from oisvm_place.nodes.common.inputs import Stream
from oisvm_place.nodes.common.messages import features_message
from oisvm_place.nodes.common.parameters import part_of
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.settings import CameraParameters, LearnerParameters
from oisvm_place.nodes.common.teachable import lasting_model_file
from oisvm_place.nodes.common.threads import limit_threads
from oisvm_place.nodes.rooms.overlay import draw_overlay
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.sensors.messages import image_from, stamp_of
from oisvm_place.teaching.teachable import with_stored


class CameraNode(BaseNode[CameraParameters]):
    def __init__(self, stop: Stop) -> None:
        super().__init__('camera_node', CameraParameters, stop)
        self._extract = Extractor(self.settings)
        self._extract.load()
        self.reconfigure(self.settings)
        self._thinned = 0
        self._frame: Any = None
        self._rooms: Any = None
        self._features = self.create_publisher(msg.Features, 'place/features', 10)
        self._overlay = self.create_publisher(Image, 'place/overlay', 1)
        self.on_tick.append(self._follow_viewers)
        images = Stream(
            self, 'image', [Image, CompressedImage], self._on_image, fallback='/compressed'
        )
        self.get_logger().info(f'Describing {images.topic} by {",".join(self.settings.cues)}.')

    def first_settings(
        self, kind: type[CameraParameters], given: dict[str, Any]
    ) -> CameraParameters:
        """Take the learner's parameters and model file too, so that the two nodes agree."""
        path = lasting_model_file(given, self.get_namespace(), 'learner_node')
        return kind(**part_of(vars(with_stored(LearnerParameters, path, given)), kind))

    def reconfigure(self, settings: CameraParameters) -> None:
        self._limiter = RateLimiter(settings.max_rate)
        limit_threads(settings.threads)

    def diagnostics(self) -> dict[str, object]:
        return {'over max_rate': self._thinned}

    def _on_image(self, message: Image | CompressedImage) -> None:
        if not self._limiter.admit(stamp_of(message)):
            self._thinned += 1
            return
        self._frame = image_from(message)
        self._features.publish(features_message(self._extract(self._frame), message.header))

    def _follow_viewers(self) -> None:
        """Listen to the learner only while someone looks at the overlay."""
        watched = self._overlay.get_subscription_count() > 0
        if watched and not self._rooms:
            self._rooms = self.create_subscription(msg.Room, 'place/room', self._on_room, 1)
        elif self._rooms and not watched:
            self.destroy_subscription(self._rooms)
            self._rooms = None

    def _on_room(self, room: msg.Room) -> None:
        if self._frame is not None:
            scores = dict(zip(room.labels, room.scores))
            picture = draw_overlay(self._frame, room.label, room.confidence, scores)
            self._overlay.publish(image_message(picture, room.header))
