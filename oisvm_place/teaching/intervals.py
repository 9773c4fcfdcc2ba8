"""Lessons as labels for the recording that they were taught on."""

from collections.abc import Iterable

from oisvm_place.recordings.labels import Interval
from oisvm_place.teaching.lesson import Lesson

CLEARANCE_SECONDS = 1e-4  # Less than the time between two frames, and more than a stamp's rounding.


def labeled_intervals(lessons: Iterable[Lesson]) -> list[Interval]:
    """Return intervals that do not overlap: where lessons do, the later one wins."""
    intervals: list[Interval] = []
    for lesson in lessons:
        if lesson.start is None or lesson.end is None:
            continue
        before, after = lesson.start - CLEARANCE_SECONDS, lesson.end + CLEARANCE_SECONDS
        intervals = [
            Interval(start, end, old.label)
            for old in intervals
            for start, end in ((old.start, min(old.end, before)), (max(old.start, after), old.end))
            if start <= end
        ]
        intervals.append(Interval(lesson.start, lesson.end, lesson.label))
    return sorted(intervals, key=lambda interval: interval.start)
