"""The labels of a bag or a video: `start,end,label`, in header time or from the start."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_folder import whole_bag
from oisvm_place.recordings.csv_text import save_csv
from oisvm_place.recordings.label_rows import LabelRow, read_label_rows

Span = tuple[float, float]

# A spreadsheet keeps 15 digits, which rounds a Unix time by up to 5 µs.
SLACK_SECONDS = 1e-5
CLEARANCE_SECONDS = 1e-4  # Less than the time between two frames, and more than that rounding.
_LONGEST_SECONDS = 1e7  # A later time is a date, and not a time from the start.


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
    index = bisect_right(intervals, stamp + SLACK_SECONDS, key=lambda interval: interval.start)
    if index and stamp <= intervals[index - 1].end + SLACK_SECONDS:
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
        before, after = new.start - CLEARANCE_SECONDS, new.end + CLEARANCE_SECONDS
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


def read_labels(
    path: str | Path, span: Span | None = None, exact_span: Callable[[], Span] | None = None
) -> list[Interval]:
    """Return a labels file's intervals in time order and header time, of those within `span`.

    `span` is the recording's. If it is only an estimate, `exact_span` is asked in case of doubt.
    """
    rows = sorted(read_label_rows(Path(path)))
    if span and exact_span and not _all_meet(rows, span):
        span = exact_span()
    hint = ''
    if span:
        hint = f' The recording runs from {span[0]:.3f} to {span[1]:.3f} s of header time.'
    for earlier, later in pairwise(rows):
        if later.start < earlier.end - SLACK_SECONDS:
            raise InputError(
                f'{path}, line {later.line}: {later.label} starts at {later.start}, before '
                f'{earlier.label} on line {earlier.line} ends at {earlier.end}. '
                f'Labels must not overlap.{hint}'
            )
    origin = 0.0
    if span and rows:
        origin = span[0] if _count_from_start(path, rows, span, hint) else 0.0
        rows = _within(path, rows, (span[0] - origin, span[1] - origin), hint)
    return [Interval(origin + row.start, origin + row.end, row.label) for row in rows]


def _count_from_start(path: str | Path, rows: list[LabelRow], span: Span, hint: str) -> bool:
    """Tell whether the times count from the recording's start, and not in header time."""
    elapsed = 0.0, span[1] - span[0]
    if clocks := [clock for row in rows for clock in row.clocks]:
        whole_minutes = all(clock.count(':') == 2 and clock.endswith(':00') for clock in clocks)
        if whole_minutes and rows[-1].end > 2 * elapsed[1] + 60:
            raise InputError(
                f'{path}, line {rows[-1].line}: {clocks[-1]} is far past the end. A spreadsheet '
                f'turns 1:05 into 01:05:00, so write 0:01:05 or 65 there.{hint}'
            )
        return True
    if _all_meet(rows, span) or rows[-1].end > _LONGEST_SECONDS:
        return False
    met = any(_meets(row, span) for row in rows)
    # No header has the stamp zero.
    if met and rows[0].start != 0 and _all_meet(rows, elapsed):
        raise InputError(
            f'{path} may be in header time, or in seconds from the start. Write the latter as '
            f'0:10, or delete the rows that miss the recording.{hint}'
        )
    return not met or _all_meet(rows, elapsed)


def _within(path: str | Path, rows: list[LabelRow], span: Span, hint: str) -> list[LabelRow]:
    """A model's labels may also be of other days, and a cut bag ends before its labels do."""
    if outside := [row for row in rows if not _meets(row, span)]:
        start, end, label, line, _ = outside[0]
        first = f'{path}, line {line}: {label} from {start} to {end} misses the recording'
        if len(outside) == len(rows):
            raise InputError(f'{first}, and no row meets it.{hint} Correct the times.')
        logging.getLogger(__name__).warning(
            'Warning: %s. %d of the %d rows are left out.%s', first, len(outside), len(rows), hint
        )
    return [row for row in rows if _meets(row, span)]


def _meets(row: LabelRow, span: Span) -> bool:
    return row.end >= span[0] - SLACK_SECONDS and row.start <= span[1] + SLACK_SECONDS


def _all_meet(rows: list[LabelRow], span: Span) -> bool:
    return all(_meets(row, span) for row in rows)
