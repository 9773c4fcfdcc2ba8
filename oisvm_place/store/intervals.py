"""Lessons as labels for the recording that they were taught on."""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median

from oisvm_place.recordings.labels import Interval
from oisvm_place.store.lesson import Lesson, Spans

CLEARANCE_SECONDS = 1e-4  # Less than the time between two frames, and more than a stamp's rounding.
BREAK_STEPS = 2.5  # A step between stamps of this many usual ones has skipped something.


def extended(spans: Spans, stamps: Iterable[float], longest_step: float) -> Spans:
    """Return a lesson's unbroken stretches, once `stamps` have joined it."""
    times = sorted({*stamps, *(end for _, end in spans[-1:])})
    usual = median([b - a for a, b in pairwise(times)] or [0])
    reach = min(BREAK_STEPS * usual, longest_step)
    steps = [(a, b if b - a <= reach else a) for a, b in pairwise(times + times[-1:])]
    joined: list[tuple[float, float]] = []
    for start, end in sorted([*spans, *steps]):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return tuple(joined)


def labeled_intervals(lessons: Iterable[Lesson]) -> list[Interval]:
    """Return intervals that do not overlap: where lessons do, the later one wins."""
    intervals: list[Interval] = []
    for new in (Interval(*span, lesson.label) for lesson in lessons for span in lesson.spans):
        before, after = new.start - CLEARANCE_SECONDS, new.end + CLEARANCE_SECONDS
        intervals = [
            Interval(start, end, old.label)
            for old in intervals
            for start, end in ((old.start, min(old.end, before)), (max(old.start, after), old.end))
            if start <= end
        ]
        intervals.append(new)
    return sorted(intervals, key=lambda interval: interval.start)
