"""A bag as a recording: one camera or LiDAR, with the poses and labels that go with it."""

import math
from collections.abc import Callable, Container, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import BagFile, Record, Topic
from oisvm_place.recordings.base import Recording
from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.labels import Interval, label_at, labels_path, read_labels
from oisvm_place.sensors.clock import recorded_stamp
from oisvm_place.sensors.messages import image_from, pose_from, roll_from, scan_from, stamp_of
from oisvm_place.sensors.pose import Pose
from oisvm_place.sensors.side_input import SideInput

_IMAGES = ('sensor_msgs/msg/Image', 'sensor_msgs/msg/CompressedImage')
_SCANS = ('sensor_msgs/msg/LaserScan',)
_LOCALIZATION = 'geometry_msgs/msg/PoseWithCovarianceStamped'
_ODOMETRY = 'nav_msgs/msg/Odometry'
_IMU = 'sensor_msgs/msg/Imu'


class BagRecording(Recording):
    def __init__(self, path: Path, topic: str | None) -> None:
        super().__init__(path)
        self._bag = BagFile(path)
        self._sensors = self._bag.topics(*_IMAGES, *_SCANS)
        if not self._sensors:
            raise InputError(
                f'{path} has neither images nor laser scans. '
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

    def frames(self) -> Iterator[Frame]:
        place = self._busiest(_LOCALIZATION) or self._busiest(_ODOMETRY)
        for stamp, label, message, (pose,) in self._stream(_IMAGES, (place, self._pose)):
            yield Frame(stamp, label, pose, partial(image_from, message))

    def sweeps(self) -> Iterator[Sweep]:
        odometry, imu = (self._busiest(_ODOMETRY), self._pose), (self._busiest(_IMU), self._roll)
        for stamp, label, message, (pose, roll) in self._stream(_SCANS, odometry, imu):
            yield Sweep(stamp, scan_from(message), label, pose, roll)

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

    def _busiest(self, message_type: str) -> Topic | None:
        # An initial pose is a person's guess in rviz, not where the robot went.
        topics = [t for t in self._bag.topics(message_type) if not t.name.endswith('initialpose')]
        return max(topics, key=self._bag.counts.__getitem__, default=None)

    def _stream(
        self, types: tuple[str, ...], *sides: tuple[Topic | None, Callable[[Record], Any]]
    ) -> Iterator[tuple[float, str | None, Any, list[Any]]]:
        """Yield each sensor message's stamp, label and fields, and a value from each side topic."""
        sensor = self._sensor(types)
        if not sensor:
            return
        intervals = self._intervals
        inputs = [SideInput(convert) for _, convert in sides]
        by_topic = {topic: side for (topic, _), side in zip(sides, inputs) if topic}
        for record in _sides_first(self._bag.records([*sensor, *by_topic]), by_topic):
            if side := by_topic.get(record.topic):
                side.add(record, record.time)
                continue
            message = self._bag.message(record)
            stamp = _stamp(message, record)
            values = [side.at(record.time) for side in inputs]
            yield stamp, label_at(intervals, stamp), message, values

    def _pose(self, record: Record) -> Pose | None:
        try:
            return pose_from(self._bag.message(record))
        except InputError:  # A frame is still of use where the pose is not.
            return None

    def _roll(self, record: Record) -> float | None:
        return roll_from(self._bag.message(record))

    @cached_property
    def _intervals(self) -> list[Interval]:
        path = labels_path(self.path)
        if not path.exists():
            return []
        try:
            return read_labels(path, self._likely_span())
        except InputError:
            return read_labels(path, self._exact_span())

    def _likely_span(self) -> tuple[float, float]:
        """Return the header time covered, if it runs as the bag's own clock does."""
        for record in self._bag.records(self._sensors):
            first = _stamp(self._bag.message(record), record)
            return first, first + self._bag.end - record.time
        return self._bag.start, self._bag.end

    def _exact_span(self) -> tuple[float, float]:
        first, last = math.inf, -math.inf
        for record in self._bag.records(self._sensors):
            stamp = _stamp(self._bag.message(record), record)
            first, last = min(first, stamp), max(last, stamp)
        return first, last


def _sides_first(records: Iterator[Record], sides: Container[Topic]) -> Iterator[Record]:
    """Hold each sensor record back until the side records of the same instant have passed."""
    waiting = None
    for record in records:
        is_side = record.topic in sides
        if waiting and (record.time > waiting.time or not is_side):
            yield waiting
            waiting = None
        if is_side:
            yield record
        else:
            waiting = record
    if waiting:
        yield waiting


def _stamp(message: Any, record: Record) -> float:
    return recorded_stamp(stamp_of(message), record.time)


def _listed(topics: list[Topic]) -> str:
    return ', '.join(topic.name for topic in topics)
