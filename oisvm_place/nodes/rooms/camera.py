"""camera_node: images in, features out."""

import time
from collections import defaultdict
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CompressedImage, Image

from oisvm_place import msg
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Extractor, Features
from oisvm_place.features.still import StillView
from oisvm_place.limits import MAX_CAMERAS, check_limit
from oisvm_place.nodes.common.base import BaseNode, latched
from oisvm_place.nodes.common.inputs import Stream
from oisvm_place.nodes.common.parameters import part_of
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.threads import limit_threads
from oisvm_place.nodes.rooms import camera_settings
from oisvm_place.nodes.rooms.messages import (
    BLANK,
    PICTURES,
    features_message,
    image_message,
    picture_message,
)
from oisvm_place.nodes.rooms.overlay import draw_overlay
from oisvm_place.nodes.rooms.settings import CameraParameters, LearnerParameters
from oisvm_place.rooms.pictures import with_picture
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.sensors.messages import image_from, stamp_of

DISCOVERY_SECONDS = 0.5  # A learner's settings are found by then, once its subscription is.


class CameraNode(BaseNode[CameraParameters]):
    def __init__(self, stop: Stop) -> None:
        super().__init__('camera_node', stop)
        self._expected = camera_settings.expected_of_learner(self.given)
        self.declare(CameraParameters(**part_of(self.given, CameraParameters)))
        self._topics = self._image_topics()
        self._extract: Extractor | None = None
        self._keep_pictures = False
        self._views: dict[str, StillView] = defaultdict(StillView)
        self._sent: dict[str, tuple[Features, msg.Features]] = {}
        self._learners_rate: float | None = None
        self._thinned = 0
        self._alone_since: float | None = None
        self._frame: Any = None
        self._rooms: Any = None
        self._features = self.create_publisher(msg.Features, 'place/features', 10)
        self._overlay = self.create_publisher(Image, 'place/overlay', 1)
        self._pictures = self.create_publisher(CompressedImage, PICTURES, MAX_CAMERAS)
        self.on_tick.append(self._follow_viewers)
        self._learner = self.create_subscription(
            msg.CameraSettings, camera_settings.TOPIC, self._on_settings, latched()
        )

    def run(self) -> None:
        waiting = f'Waiting for learner_node to send its cues on {self._learner.topic_name}.'
        self.get_logger().info(waiting)
        self.health.unable('learner', f'{waiting} Start it in the same namespace and ROS domain.')
        self.on_tick.append(self._notice_the_learner)
        for topic in self._topics:
            handle = partial(self._on_image, topic)
            Stream(self, topic, [Image, CompressedImage], handle, fallback='/compressed')
        super().run()

    def _image_topics(self) -> list[str]:
        names = ['image', *self.settings.more_images]
        check_limit('cameras', len(names), MAX_CAMERAS)
        for name in names:
            try:
                validate_topic_name(name)
            except InvalidTopicNameException as error:
                raise InputError(f'{name!r} is no topic: {str(error).splitlines()[0]}') from None
        return [*dict.fromkeys(map(self.resolve_topic_name, names))]

    def reconfigure(self, settings: CameraParameters) -> None:
        self._limiters: dict[str, RateLimiter] = defaultdict(lambda: RateLimiter(settings.max_rate))
        limit_threads(settings.threads)

    def diagnostics(self) -> dict[str, object]:
        cues = self._extract.settings.cues if self._extract else ()
        return {'cues': ','.join(cues), 'over max_rate': self._thinned}

    def _on_settings(self, message: msg.CameraSettings) -> None:
        """Follow the learner, or end the node with an `InputError`."""
        learner = camera_settings.settings_from(message)
        camera_settings.check_agreement(self._expected, learner)
        self._expected.pop('max_rate', None)  # From now on, the learner may change it live.
        camera_settings.check_digest(self._follow(learner), message.embedding_digest)

    def _follow(self, learner: LearnerParameters) -> Extractor:
        if learner.max_rate != self._learners_rate:
            self._learners_rate = learner.max_rate
            self.set_parameters([Parameter('max_rate', value=learner.max_rate)])
        self._keep_pictures = learner.keep_pictures
        self._views.clear()
        cues = camera_settings.cue_settings(learner, self.settings)
        if not self._extract or self._extract.settings != cues:
            extractor = Extractor(cues)
            extractor.load()
            self._extract = extractor
            topics = ' and '.join(self._topics)
            self.get_logger().info(f'Describing {topics} by {",".join(cues.cues)}.')
        return self._extract

    def _read_without_a_learner(self) -> bool:
        """Tell whether only a recorder or a user's own node wants the features."""
        learners = self.count_publishers(self._learner.topic_name)
        if learners or not self._features.get_subscription_count():
            self._alone_since = None
            return False
        self._alone_since = self._alone_since or time.monotonic()
        return time.monotonic() - self._alone_since > DISCOVERY_SECONDS

    def _on_image(self, topic: str, message: Image | CompressedImage) -> None:
        if not self._extract and self._read_without_a_learner():
            self._follow(LearnerParameters().changed(self._expected))
        if not self._extract:
            return
        if not self._limiters[topic].admit(stamp := stamp_of(message)):
            self._thinned += 1
            return
        frame = image_from(message)
        if topic == self._topics[0]:
            self._frame = frame
        features = self._views[topic].features(frame, stamp, self._describe)
        if topic not in self._sent or self._sent[topic][0] is not features:
            self._sent[topic] = features, features_message(features, message.header, topic)
        (described := self._sent[topic][1]).header = message.header
        self._features.publish(described)
        self.health.check(features.arrays, 'blank', BLANK)
        if self._pictures.get_subscription_count():  # Last, so that the answer does not wait.
            self._pictures.publish(picture_message(self._frame, message.header))

    def _describe(self, frame: Any) -> Features:
        assert self._extract
        features = self._extract(frame)
        return with_picture(features, frame) if self._keep_pictures else features

    def _notice_the_learner(self) -> None:
        if self._extract:
            heard = self._features.get_subscription_count()
            self.health.check(heard, 'learner', f'Nobody reads {self._features.topic_name}.')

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
