"""The messages in a ROS 1 or ROS 2 bag, through the `rosbags` library."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from oisvm_place.errors import InputError

BAG_SUFFIXES = ('.bag', '.db3', '.mcap', '.zstd')


class Topic(NamedTuple):
    name: str
    type: str


class Record(NamedTuple):
    """A message that is still serialized, and when it was recorded, in seconds."""

    topic: Topic
    time: float
    data: bytes


@cache
def standard_types(ros_version: int) -> Any:
    """Return the standard message types. The few we use are the same in every distribution."""
    try:
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise InputError('Bags need the rosbags library. Run: pip install rosbags') from None
    return get_typestore(Stores.ROS1_NOETIC if ros_version == 1 else Stores.ROS2_JAZZY)


def whole_bag(path: Path) -> Path:
    """Return the folder of the ROS 2 bag that a file is part of, or else `path` itself."""
    metadata = path.parent / 'metadata.yaml'
    if path.is_file() and metadata.is_file() and path.name.encode() in metadata.read_bytes():
        return path.parent
    return path


def check_sqlite_path(path: Path) -> None:
    """Refuse a path that `rosbags` would misread, since it gives it to SQLite as a URI."""
    if found := re.search(r'[#?]|%[0-9A-Fa-f]{2}', str(path)):
        raise InputError(f'The path of a sqlite3 bag cannot contain {found[0]}. Rename {path}.')


class BagFile:
    """A bag on disk. It is open only during a call, so it can be sent to another process."""

    def __init__(self, path: Path) -> None:
        self.path = whole_bag(path)
        self._ros_version = 1 if self.path.is_file() and self.path.suffix == '.bag' else 2
        standard_types(self._ros_version)
        if self.path.suffix == '.db3' or any(self.path.glob('*.db3')):
            check_sqlite_path(self.path)
        self.counts: dict[Topic, int] = {}
        with self._reader() as reader:
            self.start, self.end = reader.start_time / 10**9, reader.end_time / 10**9
            for connection in reader.connections:
                if connection.msgcount:
                    topic = Topic(connection.topic, connection.msgtype)
                    self.counts[topic] = self.counts.get(topic, 0) + connection.msgcount

    def topics(self, *types: str) -> list[Topic]:
        return sorted(topic for topic in self.counts if topic.type in types)

    def records(self, topics: Collection[Topic]) -> Iterator[Record]:
        if not topics:
            return
        with self._reader() as reader:
            wanted = [c for c in reader.connections if (c.topic, c.msgtype) in topics]
            for connection, time, data in reader.messages(wanted):
                yield Record(Topic(connection.topic, connection.msgtype), time / 10**9, data)

    def message(self, record: Record) -> Any:
        types = standard_types(self._ros_version)
        deserialize = types.deserialize_ros1 if self._ros_version == 1 else types.deserialize_cdr
        try:
            return deserialize(record.data, record.topic.type)
        except Exception as error:  # The generated decoders fail in many ways on damaged bytes.
            raise InputError(
                f'{self.path} has a damaged message on {record.topic.name} at {record.time:.3f} s.'
            ) from error

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        from rosbags import rosbag1, rosbag2

        try:
            with (rosbag1 if self._ros_version == 1 else rosbag2).Reader(self.path) as reader:
                yield reader
        except OSError:
            raise
        except Exception as error:  # Each storage and each compression has its own errors.
            repair = 'rosbag reindex' if self._ros_version == 1 else 'ros2 bag reindex'
            raise InputError(
                f'{self.path} cannot be read as a bag: {str(error).rstrip(".")}. '
                f'If its recording was cut short, try `{repair}`.'
            ) from error
