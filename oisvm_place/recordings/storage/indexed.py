"""Files that are read by their own index. Any exception here means that the file is damaged."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from oisvm_place.recordings.storage.sqlite_pages import page_size
from oisvm_place.recordings.storage.summary import Summary, Topic
from rosbags import rosbag1, rosbag2


class IndexedFile:
    """An MCAP file or a ROS 1 bag."""

    def __init__(self) -> None:
        self._kept: ExitStack | None = None
        self._reader: Any = None

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        with ExitStack() as self._kept:
            try:
                yield
            finally:
                self._kept = self._reader = None

    def summary(self, path: Path) -> Summary:
        counts: Counter[Topic] = Counter()
        reader: Any
        with rosbag2.Reader(path) if path.suffix == '.mcap' else _Ros1Totals(path) as reader:
            for connection in reader.connections:
                topic = Topic(connection.topic, connection.msgtype)
                if isinstance(reader, _Ros1Totals):
                    counts[topic] += reader.count(connection.id)
                elif connection.ext.serialization_format == 'cdr':
                    counts[topic] += connection.msgcount
            return Summary(+counts, reader.start_time, reader.end_time)

    def messages(
        self, path: Path, topics: Collection[Topic], start: int
    ) -> Iterator[tuple[Topic, int, bytes]]:
        with ExitStack() as this_call:
            kind: Any = rosbag2 if path.suffix == '.mcap' else rosbag1
            reader = self._reader or (self._kept or this_call).enter_context(kind.Reader(path))
            self._reader = reader if self._kept else None
            topic_of = {c.id: Topic(c.topic, c.msgtype) for c in reader.connections}
            wanted = [c for c in reader.connections if topic_of[c.id] in topics]
            for connection, time, data in reader.messages(wanted, start or None):
                yield topic_of[connection.id], time, data


class _Ros1Totals(rosbag1.Reader):
    """Counts messages by the chunks' totals, without reading where each message lies."""

    def read_index_data(self, *_: Any, **__: Any) -> None:
        pass

    def count(self, connection: int) -> int:
        return sum(chunk.connection_counts.get(connection, 0) for chunk in self.chunk_infos)


class IndexedDatabase:
    """A sqlite3 file. rosbags would ignore the rows that are still in its write-ahead log."""

    def summary(self, path: Path) -> Summary:
        _check_finished(path)
        with closing(_connect(path)) as database:
            topic_of = _topics(database)
            rows = database.execute(
                'SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages '
                f'WHERE topic_id IN ({_listed(topic_of)}) GROUP BY topic_id'
            ).fetchall()
        counts: Counter[Topic] = Counter()
        for number, count, *_ in rows:
            counts[topic_of[number]] += count
        times = [time for row in rows for time in row[2:]] or [0]
        return Summary(counts, min(times), max(times))

    def messages(
        self, path: Path, topics: Collection[Topic], start: int
    ) -> Iterator[tuple[Topic, int, bytes]]:
        with closing(_connect(path)) as database:
            wanted = {n: topic for n, topic in _topics(database).items() if topic in topics}
            for number, time, data in database.execute(
                'SELECT topic_id, timestamp, data FROM messages '
                f'WHERE topic_id IN ({_listed(wanted)}) AND timestamp >= ? ORDER BY timestamp',
                [start or -(2**63)],
            ):
                yield wanted[number], time, data


def has_log(path: Path, kind: str = 'wal') -> bool:
    """Tell whether SQLite left its 'wal' or 'journal' beside a file, as it does when killed."""
    log = Path(f'{path.resolve()}-{kind}')
    return log.is_file() and log.stat().st_size > 0


def _check_finished(path: Path) -> None:
    """SQLite would pad a cut page with zeros, and ignore the pages of an unfinished write."""
    with path.open('rb') as file:
        header = file.read(100)
    stated = page_size(header) * int.from_bytes(header[28:32])
    if has_log(path, 'journal') or (path.stat().st_size != stated and not has_log(path)):
        raise ValueError('its length is not the one in its header')


def _connect(path: Path) -> Any:
    """Open a database without writing a byte or making a file, also on a read-only disk."""
    options = 'vfs=unix-none' if has_log(path) else 'immutable=1'
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    database = apsw.Connection(f'{path.resolve().as_uri()}?{options}', flags)
    database.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    database.execute('PRAGMA locking_mode = EXCLUSIVE').fetchall()  # The log's index stays in RAM.
    return database


def _topics(database: Any) -> dict[int, Topic]:
    rows = database.execute("SELECT id, name, type FROM topics WHERE serialization_format = 'cdr'")
    return {number: Topic(name, kind) for number, name, kind in rows}


def _listed(numbers: Collection[int]) -> str:
    return ', '.join(f'{number:d}' for number in numbers)
