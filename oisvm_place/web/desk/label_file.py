"""The labels being edited, and their file. What the file held before is never lost."""

from collections import deque
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.files import write_whole
from oisvm_place.recordings.labels import Interval, without_overlaps, write_labels

UNDO_STEPS = 200


class LabelFile:
    """`intervals` are in time order. One with an empty label is a stretch that awaits its name."""

    def __init__(self, path: Path, intervals: list[Interval]) -> None:
        self.path, self.intervals = path, intervals
        self._saved = intervals
        self._written = b''
        self._earlier: deque[list[Interval]] = deque(maxlen=UNDO_STEPS)

    @property
    def named(self) -> list[Interval]:
        return [interval for interval in self.intervals if interval.label]

    @property
    def names(self) -> list[str]:
        return sorted({interval.label for interval in self.named}, key=str.casefold)

    @property
    def unsaved(self) -> bool:
        return self.named != self._saved

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def put(self, intervals: Iterable[Interval]) -> None:
        """Lay `intervals` over those that are there, as one step to undo."""
        self._earlier.append(self.intervals)
        for new in intervals:
            met = [old for old in self.intervals if overlap(old, new) >= 0]
            others = [old for old in self.intervals if overlap(old, new) < 0]
            self.intervals = sorted(others + without_overlaps([*met, new]))

    def undo(self) -> None:
        if not self._earlier:
            raise InputError('There is nothing to undo.')
        self.intervals = self._earlier.pop()

    def save(self) -> str:
        """Write the file, after a copy of whatever somebody else has written there."""
        kept = ''
        if self.path.exists() and (earlier := self.path.read_bytes()) != self._written:
            write_whole(copy := _unused(self.path.with_suffix(''), 'before'), earlier)
            kept = f' What it held before is in {copy.name}.'
        write_labels(self.path, self.named)
        self._saved, self._written = self.named, self.path.read_bytes()
        return f'Saved {self.path}.{kept}'

    def save_aside(self, stem: Path) -> Path:
        write_labels(path := _unused(stem, 'unsaved'), self.named)
        return path


def overlap(one: Interval, other: Interval) -> float:
    """Return the seconds that two intervals share, which are negative if they lie apart."""
    return min(one.end, other.end) - max(one.start, other.start)


def _unused(stem: Path, word: str) -> Path:
    paths = (Path(f'{stem}.{word}-{number}.csv') for number in count(1))
    return next(path for path in paths if not path.exists())
