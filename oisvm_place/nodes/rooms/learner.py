"""learner_node: features in, rooms out."""

from array import array
from concurrent.futures import Future

from std_msgs.msg import String
from std_srvs.srv import Trigger

from oisvm_place import msg, srv
from oisvm_place.errors import InputError
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.inputs import Stream
from oisvm_place.nodes.common.messages import filled, header_at
from oisvm_place.nodes.common.process import Stop
from oisvm_place.nodes.common.robot_inputs import RobotInputs
from oisvm_place.nodes.common.teachable import TeachableNode, given
from oisvm_place.nodes.rooms.camera_settings import TOPIC, settings_message
from oisvm_place.nodes.rooms.markers import RoomMarkers
from oisvm_place.nodes.rooms.messages import BLANK, features_from
from oisvm_place.nodes.rooms.relocalization import offer_relocalize
from oisvm_place.nodes.rooms.room_map import MapInterface
from oisvm_place.nodes.rooms.settings import LearnerParameters
from oisvm_place.rooms.recognizer import RoomRecognizer
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.serialized import LOCALIZATION, ODOMETRY
from oisvm_place.teaching.operations import Operations


class LearnerNode(TeachableNode[LearnerParameters]):
    prefix = 'place'

    def __init__(self, stop: Stop) -> None:
        super().__init__('learner_node', stop)
        self._recognizer: RoomRecognizer = self.open(RoomRecognizer, LearnerParameters)
        self.map = MapInterface(self, self._recognizer.mapper)
        offer_relocalize(self, self._recognizer)
        self._page = None
        if self.settings.web:
            from oisvm_place.nodes.rooms.page import serve_rooms  # aiohttp is slow to import.

            self._page = serve_rooms(self, self._recognizer, self.map)
        do = Operations(self.teacher)
        self._offer_operation(Trigger, 'forget_self_taught', lambda _: do.forget_self_taught())
        self._rooms = self.create_publisher(msg.Room, 'place/room', 10)
        self._requests = self.create_publisher(msg.Room, 'place/label_request', 1)
        self._names = self.create_publisher(String, 'place/room_name', latched())
        self._markers = RoomMarkers(self, 'place/markers', self.teacher.labels)
        self._name, self._unsure = '', False
        self._names.publish(String())
        self._robot = RobotInputs(self, [ODOMETRY, LOCALIZATION])
        self._frames = Stream(self, 'place/features', [msg.Features], self._on_features, depth=10)
        self._cameras = self.create_publisher(msg.CameraSettings, TOPIC, latched())
        self._camera_settings: msg.CameraSettings | None = None
        self._sent_for: object = None
        self._publish_camera_settings()
        self.on_tick += [self._notice_silence, self._publish_camera_settings]

    def _publish_camera_settings(self) -> None:
        """They change with `max_rate`, and when the first features bring a model's digest."""
        if self._sent_for == (self.settings, self.teacher.signature):
            return
        self._sent_for = self.settings, dict(self.teacher.signature)
        message = settings_message(self.settings, self.teacher.signature)
        if message != self._camera_settings:
            self._camera_settings = message
            self._cameras.publish(message)

    def _on_features(self, message: msg.Features) -> None:
        pose = self._robot.place(message, self._frames)
        self.health.check(message.arrays, 'blank', BLANK)
        stamp = stamp_of(message)
        room = self._recognizer.observe(features_from(message), stamp, pose, message.camera)
        if self._recognizer.stamp != stamp:  # A correction's interval is in this time too.
            message.header = header_at(self._recognizer.stamp, message.header.frame_id)
        answer = filled(
            msg.Room,
            room,
            header=message.header,
            labels=list(room.scores),
            scores=array('f', room.scores.values()),
            tour=self.teacher.tour or '',
        )
        self._rooms.publish(answer)
        self.map.warn_if_lost(room, pose)
        if room.unsure and not self._unsure:
            self._requests.publish(answer)
        self._unsure = room.unsure
        self._announce(room.label)
        self._markers.show(answer, pose)
        if self._page:
            as_sent = message.header.frame_id, stamp
            self._page.show(room, pose, as_sent, message.camera, stamp_of(message))

    def _notice_silence(self) -> None:
        if self._name and self.teacher.silent:
            self._announce('')
            self._markers.show_unknown()

    def _announce(self, name: str) -> None:
        if name != self._name:
            self._name = name
            self._names.publish(String(data=name))

    def correct(self, request: srv.Correct.Request) -> Future:
        if request.finding >= 0:
            raise InputError('Only pipes have findings. Give a start and an end, or neither.')
        return self.teacher.correct(request.label, given(request.start), given(request.end))

    def learned(self, lesson: msg.Lesson) -> None:
        self._markers.relabel(lesson)
