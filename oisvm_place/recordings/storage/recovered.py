"""An index of the intact messages in a damaged file, which is neither changed nor copied."""

import mmap
import zlib
from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from oisvm_place.recordings.storage.summary import Summary, Topic

_BYTES_COMPARED = 4096


class Format(Protocol):
    """A module that finds the blocks of a kind of file, and reads each without the others."""

    def blocks(self, file: Any) -> Iterator[int]:
        """Yield the offset of each chunk, record or page."""

    def messages(
        self, file: Any, offset: int, known: dict[Any, Any]
    ) -> Iterator[tuple[int, int, bytes]]:
        """Yield a block's channels, times and data. Note in `known` the topic of each channel."""


class RecoveredFile:
    def __init__(self, path: Path, format: Format) -> None:
        self._read = format.messages
        rows, known = array('q'), dict[Any, Any]()
        with _mapped(path) as file:
            for offset in format.blocks(file):
                for place, (channel, time, data) in enumerate(self._block(file, known, offset)):
                    if 0 <= time < 2**63:
                        rows.extend((time, channel, zlib.crc32(data[:_BYTES_COMPARED])))
                        rows.extend((offset, place))
        self._topics = {key: topic for key, topic in known.items() if isinstance(topic, Topic)}
        table: Any = np.array(rows, np.int64).reshape(-1, 5)
        # A database's free pages can hold old copies of its rows.
        table = table[np.sort(np.unique(table[:, :3], axis=0, return_index=True)[1])]
        table = table[np.isin(table[:, 1], list(self._topics))]
        self._index = table[np.argsort(table[:, 0], kind='stable')][:, [0, 1, 3, 4]]

    def summary(self, path: Path) -> Summary:
        counts = Counter(map(self._topics.__getitem__, self._index[:, 1].tolist()))
        start, end = self._index[[0, -1], 0].tolist() if counts else (0, 0)
        return Summary(counts, start, end)

    def messages(
        self, path: Path, topics: Collection[Topic], start: int
    ) -> Iterator[tuple[Topic, int, bytes]]:
        wanted = [channel for channel, topic in self._topics.items() if topic in topics]
        rows = self._index[np.isin(self._index[:, 1], wanted) & (self._index[:, 0] >= start)]
        with _mapped(path) as file:
            block = lru_cache(8)(partial(self._block, file, {}))
            for time, channel, offset, place in map(np.ndarray.tolist, rows):
                yield self._topics[channel], time, block(offset)[place][2]

    def _block(self, file: Any, known: dict[Any, Any], offset: int) -> list[tuple[int, int, bytes]]:
        messages: list[tuple[int, int, bytes]] = []
        with suppress(Exception):  # Damaged bytes fail in many ways. What came before is kept.
            messages.extend(self._read(file, offset, known))
        return messages


@contextmanager
def _mapped(path: Path) -> Iterator[Any]:
    if not path.stat().st_size:
        yield b''
        return
    with path.open('rb') as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        yield mapped
