"""A bag as a recording: one camera or LiDAR, with the poses and labels that go with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import BagFile, Topic
from oisvm_place.recordings.bag_seek import BagSearch
from oisvm_place.recordings.bag_stream import Timed, timed_messages
from oisvm_place.recordings.base import Recording, Seeker
from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.labels import Interval, label_at, labels_path, read_labels
from oisvm_place.sensors.messages import image_from, sweep_from
from oisvm_place.sensors.robot_state import TF, TF_STATIC, RobotState
from oisvm_place.sensors.serialized import IMU, LOCALIZATION, ODOMETRY, TRANSFORMS

_IMAGES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
_CLOUD = 'sensor_msgs/msg/PointCloud2'
_SCANS = ('sensor_msgs/msg/LaserScan', _CLOUD)
_TRANSFORMS = (TRANSFORMS, 'tf/msg/tfMessage')


class BagRecording(Recording):
    def __init__(self, path: Path, topic: str | None) -> None:
        super().__init__(path)
        self._bag = BagFile(path)
        self.damage = self._bag.damage
        self._sensors = self._bag.topics(*_IMAGES, *_SCANS)
        if not self._sensors:
            raise InputError(
                f'{path} has neither images nor laser scans nor point clouds. '
                f'Its topics are: {_listed(sorted(self._bag.counts)) or "none"}.'
            )
        if topic:
            chosen = [each for each in self._sensors if each.name.strip('/') == topic.strip('/')]
            if not chosen:
                raise InputError(
                    f'{path} has no images or scans on {topic}. '
                    f'Choose one of: {_listed(self._sensors)}.'
                )
            self._sensors = chosen
        elif self._bag.topics('sensor_msgs/msg/LaserScan'):  # The clouds may be a depth camera's.
            self._sensors = [each for each in self._sensors if each.type != _CLOUD]

    def frames(self) -> Iterator[Frame]:
        state = RobotState(self._bag.ros_version)
        sides = self._sides(LOCALIZATION, ODOMETRY, TF, TF_STATIC)
        for label, (message, frame, stamp, arrival) in self._stream(_IMAGES, sides, state):
            pose = state.place(frame, stamp, arrival) if sides else None
            yield Frame(stamp, label, pose, partial(image_from, message))

    def sweeps(self) -> Iterator[Sweep]:
        state = RobotState(self._bag.ros_version)
        sides = (self._sides(ODOMETRY) or self._sides(TF)) | self._sides(IMU, TF_STATIC)
        for label, (message, frame, stamp, arrival) in self._stream(_SCANS, sides, state):
            scan, pose, roll = sweep_from(message), None, None
            if sides:
                scan = state.mounted(scan, frame, stamp, arrival)
                pose, roll = state.odometry(frame, stamp, arrival), state.roll(stamp, arrival)
            yield Sweep(stamp, scan, label, pose, roll)

    @contextmanager
    def seeking(self) -> Iterator[Seeker]:
        [camera] = self._sensor(_IMAGES)
        with self._bag.kept_open():
            search = BagSearch(self._bag, camera)
            yield Seeker(search.span, lambda stamp: image_from(search.message_at(stamp)))

    def frame_count(self) -> int:
        return sum(self._bag.counts[topic] for topic in self._sensor(_IMAGES))

    def sweep_count(self) -> int:
        return sum(self._bag.counts[topic] for topic in self._sensor(_SCANS))

    def intervals(self) -> list[Interval]:
        return list(self._intervals)

    def _sensor(self, types: tuple[str, ...]) -> list[Topic]:
        """Return the one topic of these types, or nothing."""
        topics = [topic for topic in self._sensors if topic.type in types]
        if len(topics) > 1:
            kind = 'image' if types == _IMAGES else 'scan'
            raise InputError(
                f'{self.path} has several {kind} topics. Choose one of: {_listed(topics)}.'
            )
        return topics

    def _sides(self, *kinds: str) -> dict[Topic, str]:
        """Return the topics to read beside the sensor, each with its kind."""
        sides = {}
        for kind in kinds:
            if kind in (TF, TF_STATIC):
                topics = [t for t in self._bag.topics(*_TRANSFORMS) if t.name.endswith(kind)]
            else:  # An initial pose is a person's guess in rviz, not where the robot went.
                topics = [t for t in self._bag.topics(kind) if not t.name.endswith('initialpose')]
            if topics:
                sides[max(topics, key=self._preference)] = kind
        return sides

    def _preference(self, topic: Topic) -> tuple[int, int]:
        """A bag may hold several robots, so the sensor's own namespace counts first."""
        spaces = [each.name.strip('/').split('/')[:-1] for each in (topic, *self._sensors)]
        own = all(space[: len(spaces[0])] == spaces[0] for space in spaces[1:])
        return bool(spaces[0]) and own, self._bag.counts[topic]

    def _stream(
        self, types: tuple[str, ...], sides: dict[Topic, str], state: RobotState
    ) -> Iterator[tuple[str | None, Timed]]:
        """Yield each of the sensor's messages with its label, once `state` knows its time."""
        for sensor in self._sensor(types):
            intervals = self._intervals
            for timed in timed_messages(self._bag, sensor, sides, state):
                yield label_at(intervals, timed.stamp), timed

    def _times(self, sensor: Topic) -> Iterator[Timed]:
        return timed_messages(self._bag, sensor, {}, RobotState(), quiet=True)

    @cached_property
    def _intervals(self) -> list[Interval]:
        path = labels_path(self.path)
        if not path.exists():
            return []
        return read_labels(path, self._likely_span(), self._exact_span)

    def _likely_span(self) -> tuple[float, float]:
        """Return the header time covered, if it runs as the bag's own clock does."""
        firsts = [first for topic in self._sensors for first in islice(self._times(topic), 1)]
        if not firsts:
            return self._bag.start, self._bag.end
        first = min(firsts, key=lambda timed: timed.arrival)
        return first.stamp, first.stamp + self._bag.end - first.arrival

    def _exact_span(self) -> tuple[float, float]:
        stamps = [timed.stamp for topic in self._sensors for timed in self._times(topic)]
        return min(stamps, default=self._bag.start), max(stamps, default=self._bag.end)


def _listed(topics: list[Topic]) -> str:
    return ', '.join(topic.name for topic in topics)
