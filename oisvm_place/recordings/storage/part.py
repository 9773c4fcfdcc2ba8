"""One file of a bag, which gives all that is intact and reports the rest."""

import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from oisvm_place.recordings.storage import mcap_records, ros1_records, sqlite_pages
from oisvm_place.recordings.storage.indexed import IndexedDatabase, IndexedFile, has_log
from oisvm_place.recordings.storage.recovered import RecoveredFile
from oisvm_place.recordings.storage.summary import Topic

_FORMATS: dict[str, Any] = {'.db3': sqlite_pages, '.mcap': mcap_records}
_ZSTD = b'\x28\xb5\x2f\xfd'  # No CDR message starts so.


class Part:
    """`report` gets a sentence about each damage, when it is found."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self.path, self._report = path, report
        self.cause = ''  # Why the file's own index is not used.
        self._kept: ExitStack | None = None
        self._kept_file: Path | None = None
        with self._unpacked() as file:
            self._source: Any = IndexedDatabase() if file.suffix == '.db3' else IndexedFile()
            try:
                self.summary = self._source.summary(file)
            except Exception as error:  # Each storage and each compression has its own errors.
                self._recover(file, error)
        if has_log(path) and not self.cause:
            report(f'{path.name} was not closed, so its last messages may be missing.')

    def messages(self, topics: Collection[Topic], start: int) -> Iterator[tuple[Topic, int, bytes]]:
        """Yield the topic, time and bytes of each message from `start` on, in time order."""
        given = {topic: array('q') for topic in topics if topic in self.summary.counts}
        if not given:
            return
        with self._unpacked() as file:
            try:
                for message in self._source.messages(file, topics, start):
                    given[message[0]].append(message[1])
                    yield message
            except Exception as error:
                self._recover(file, error)
                yield from _without(self._source.messages(file, topics, start), given)
                return
        lost = sum(self.summary.counts[topic] - len(times) for topic, times in given.items())
        if lost > 0 and start <= self.summary.start:
            self._report(f'{self.path.name} is damaged: {lost:,} of its messages are missing.')

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Keep what the next `messages` unpacks and opens, for those after it."""
        with ExitStack() as self._kept:
            if isinstance(self._source, IndexedFile):
                self._kept.enter_context(self._source.kept_open())
            try:
                yield
            finally:
                self._kept = self._kept_file = None

    def _recover(self, file: Path, error: Exception) -> None:
        self.cause = str(error).rstrip('.') or 'it is damaged'
        self._source = RecoveredFile(file, _FORMATS.get(file.suffix, ros1_records))
        self.summary = counts, start, end = self._source.summary(file)
        kept = (
            f'Its {sum(counts.values()):,} intact messages are read, over {(end - start) / 1e9:.1f}'
            f' s up to {end / 1e9:.3f} s. Any others are missing.'
        )
        self._report(
            f'{self.path.name} is cut short or damaged. {kept if counts else "Nothing is intact."}'
        )

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        if self._kept:
            self._kept_file = self._kept_file or self._kept.enter_context(self._unpacked_anew())
        with nullcontext(self._kept_file) if self._kept_file else self._unpacked_anew() as file:
            yield file

    @contextmanager
    def _unpacked_anew(self) -> Iterator[Path]:
        if self.path.suffix != '.zstd':
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, self.path.stem)
            with self.path.open('rb') as packed, file.open('wb') as unpacked:
                stream = zstandard.ZstdDecompressor().decompressobj()
                with suppress(zstandard.ZstdError):  # The file is then found to be cut short.
                    pieces = iter(partial(packed.read, 2**17), b'')
                    unpacked.writelines(map(stream.decompress, pieces))
            yield file


def unpacked_message(data: bytes) -> bytes:
    """Return a ROS 2 message's bytes, which a recorder may have compressed one by one."""
    if data[:4] == _ZSTD:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data


def _without(
    messages: Iterator[tuple[Topic, int, bytes]], given: dict[Topic, array]
) -> Iterator[tuple[Topic, int, bytes]]:
    left = Counter((topic, time) for topic, times in given.items() for time in times)
    for message in messages:
        if left[message[:2]]:
            left[message[:2]] -= 1
        else:
            yield message
