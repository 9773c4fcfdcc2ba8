"""The messages in a ROS 1 or ROS 2 bag, or all that is intact of them."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_folder import list_files, whole_bag
from oisvm_place.recordings.storage.summary import Topic

__all__ = ['BagFile', 'Record', 'Topic', 'standard_types']


class Record(NamedTuple):
    """A message that is still serialized, and when it was recorded, in seconds."""

    topic: Topic
    time: float
    data: bytes


@cache
def standard_types(ros_version: int) -> Any:
    """Return the standard message types. The few we use are the same in every distribution."""
    if not all(map(find_spec, ('apsw', 'mcap', 'rosbags'))):
        raise InputError(
            'Bags need the libraries rosbags 0.11 and mcap. Follow "Install" in first-robot.md.'
        )
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS1_NOETIC if ros_version == 1 else Stores.ROS2_JAZZY)


class BagFile:
    """A bag on disk. It is open only during a call, so it can be sent to another process.

    `damage` has a sentence about each thing found missing so far. Each is also a warning.
    """

    def __init__(self, path: Path) -> None:
        self.path = whole_bag(path)
        ros1 = self.path.is_file() and self.path.name.endswith(('.bag', '.bag.active'))
        self.ros_version = 1 if ros1 else 2
        standard_types(self.ros_version)
        from oisvm_place.recordings.storage.part import Part, unpacked_message

        self._unpacked = unpacked_message
        self.damage: list[str] = []
        listing = list_files(self.path)
        self._parts = [Part(file, self.report) for file in listing.files]
        summaries = [part.summary for part in self._parts if part.summary.counts]
        if not summaries and (cause := self._parts[0].cause):
            raise InputError(f'{self.path} cannot be read as a bag: {cause}.')
        self.counts: Counter[Topic] = sum((Counter(s.counts) for s in summaries), Counter())
        self.start = min((summary.start for summary in summaries), default=0) / 10**9
        self.end = max((summary.end for summary in summaries), default=0) / 10**9
        if listing.damage:
            self.report(listing.damage)
        if (lost := listing.stated_count - self.counts.total()) > 0:
            self.report(f'{lost:,} of its {listing.stated_count:,} messages are missing.')

    def report(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)
            logging.getLogger(__name__).warning('Warning: %s: %s', self.path, damage)

    def topics(self, *types: str) -> list[Topic]:
        return sorted(topic for topic in self.counts if topic.type in types)

    def records(self, topics: Collection[Topic], start: float = 0) -> Iterator[Record]:
        """Yield what was recorded on `topics`, from the time `start` on, which is sought."""
        first = int(start * 10**9)
        for part in self._parts:
            if part.summary.end >= first:
                for topic, time, data in part.messages(topics, first):
                    yield Record(topic, time / 10**9, data)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Read each file's index once for many calls of `records`, which one thread makes."""
        with ExitStack() as stack:
            for part in self._parts:
                stack.enter_context(part.kept_open())
            yield

    def serialized(self, record: Record) -> bytes:
        """Return a message's bytes, and none if they are damaged."""
        try:
            return bytes(self._unpacked(record.data))
        except Exception:  # zstandard is imported only with a bag, so its error has no name here.
            self.report(f'Damaged messages on {record.topic.name} are left out.')
            return b''

    def message(self, record: Record) -> Any:
        types = standard_types(self.ros_version)
        try:
            if self.ros_version == 1:
                return types.deserialize_ros1(record.data, record.topic.type)
            return types.deserialize_cdr(self._unpacked(record.data), record.topic.type)
        except Exception as error:  # The generated decoders fail in many ways on damaged bytes.
            self.report(f'Damaged messages on {record.topic.name} are left out.')
            raise InputError(
                f'{self.path} has a damaged message on {record.topic.name} at {record.time:.3f} s.'
            ) from error
