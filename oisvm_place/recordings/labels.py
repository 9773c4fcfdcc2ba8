"""The file that gives labels to a bag: `start,end,label` in seconds of header time."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.labels import Spellings
from oisvm_place.recordings.bag_folder import whole_bag
from oisvm_place.recordings.csv_text import Numbers, find_header, read_rows, save_csv, unguarded

# A spreadsheet keeps 15 digits, which rounds a Unix time by up to 5 µs.
_SLACK_SECONDS = 1e-5
_CLEARANCE_SECONDS = 1e-4  # Less than the time between two frames, and more than that rounding.


class Interval(NamedTuple):
    """Everything from `start` to `end`, both included, has `label`."""

    start: float
    end: float
    label: str


def labels_path(bag: str | Path) -> Path:
    """Return where the labels of a bag are, or would be."""
    bag = Path(bag)
    if bag.is_dir():
        return bag / 'labels.csv'
    beside = [bag.with_suffix('.labels.csv'), bag.with_name(f'{bag.name}.labels.csv')]
    usual = beside[0] if whole_bag(bag) == bag else bag.with_name('labels.csv')
    return next((path for path in beside if path.exists()), usual)


def label_at(intervals: Sequence[Interval], stamp: float) -> str | None:
    """Return the label at `stamp`, given sorted intervals. Where two touch, the later one wins."""
    index = bisect_right(intervals, stamp + _SLACK_SECONDS, key=lambda interval: interval.start)
    if index and stamp <= intervals[index - 1].end + _SLACK_SECONDS:
        return intervals[index - 1].label
    return None


def intervals_of(labeled: Iterable[tuple[float, str | None]]) -> list[Interval]:
    """Return an interval for each run of one label, given stamps and labels in time order."""
    intervals = []
    for label, run in groupby(labeled, key=lambda pair: pair[1]):
        stamps = [stamp for stamp, _ in run]
        if label is not None:
            intervals.append(Interval(stamps[0], stamps[-1], label))
    return intervals


def without_overlaps(given: Iterable[Interval]) -> list[Interval]:
    """Return intervals that do not overlap: where the `given` do, the later one wins."""
    intervals: list[Interval] = []
    for new in given:
        before, after = new.start - _CLEARANCE_SECONDS, new.end + _CLEARANCE_SECONDS
        intervals = [
            Interval(start, end, old.label)
            for old in intervals
            for start, end in ((old.start, min(old.end, before)), (max(old.start, after), old.end))
            if start <= end
        ]
        intervals.append(new)
    return sorted(intervals, key=lambda interval: interval.start)


def write_labels(path: str | Path, intervals: Iterable[Interval]) -> None:
    rows = ((float(start), float(end), label) for start, end, label in intervals)
    save_csv(path, Interval._fields, rows, 'utf-8')


def read_labels(path: str | Path, span: tuple[float, float] | None = None) -> list[Interval]:
    """Return a labels file's intervals in time order. Each must meet the bag's `span`, if given."""
    numbered = sorted(_numbered_intervals(Path(path)))
    hint = f' The bag runs from {span[0]:.3f} to {span[1]:.3f} s of header time.' if span else ''
    for (earlier, earlier_line), (later, line) in pairwise(numbered):
        if later.start < earlier.end - _SLACK_SECONDS:
            raise InputError(
                f'{path}, line {line}: {later.label} starts at {later.start}, before '
                f'{earlier.label} on line {earlier_line} ends at {earlier.end}. '
                f'Labels must not overlap.{hint}'
            )
    for (start, end, label), line in numbered:
        if span and (end < span[0] - _SLACK_SECONDS or start > span[1] + _SLACK_SECONDS):
            raise InputError(
                f'{path}, line {line}: {label} from {start} to {end} misses the bag.{hint} '
                'Correct the times, or delete the line.'
            )
    return [interval for interval, _ in numbered]


def _numbered_intervals(path: Path) -> list[tuple[Interval, int]]:
    delimiter, header_line, header = find_header(path, Interval._fields)
    columns = [header.index(name) for name in Interval._fields]
    numbers, spellings = Numbers(delimiter), Spellings()
    numbered = []
    for line, cells in read_rows(path, delimiter):
        if line > header_line:
            start, end, label = (cells[column] if column < len(cells) else '' for column in columns)
            try:
                times = _times(start, end, numbers)
                numbered.append((Interval(*times, spellings.first(unguarded(label))), line))
            except InputError as error:
                raise InputError(f'{path}, line {line}: {error}') from None
    return numbered


def _times(start: str, end: str, numbers: Numbers) -> tuple[float, float]:
    first, last = numbers.read([start, end])
    for name, cell, seconds in (('start', start, first), ('end', end, last)):
        if not math.isfinite(seconds):
            raise InputError(f'{name} must be seconds, such as 1700000012.5, not {cell!r}.')
    if last < first:
        raise InputError(f'the end, {end}, is before the start, {start}. Swap them.')
    return first, last
