"""A recording divided into stretches, and where a model calls them otherwise."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, pairwise

from oisvm_place.labels import label_key
from oisvm_place.recordings.labels import CLEARANCE_SECONDS, Interval, Span, label_at
from oisvm_place.web.desk.label_file import overlap

BRIEF_SECONDS = 1.0  # A model answers up to this late at a door.


def stretches(
    intervals: list[Interval], cuts: list[float], span: Span, period: float
) -> list[Interval]:
    """Return `intervals`, and the time between them as unnamed stretches that end at `cuts`."""

    def between(start: float, end: float) -> Iterator[Interval]:
        inside = [cut for cut in cuts if start + BRIEF_SECONDS < cut < end - BRIEF_SECONDS]
        for first, after in pairwise([start, *inside, end + CLEARANCE_SECONDS]):
            yield Interval(first, after - CLEARANCE_SECONDS, '')

    if not intervals:
        return list(between(*span))
    found = list(intervals)
    if intervals[0].start - span[0] > period / 2:
        found += between(span[0], intervals[0].start - CLEARANCE_SECONDS)
    for earlier, later in pairwise(intervals):
        if later.start - earlier.end > 1.5 * period:  # A shorter gap lies between two frames.
            found += between(earlier.end + CLEARANCE_SECONDS, later.start - CLEARANCE_SECONDS)
    if span[1] - intervals[-1].end > period / 2:
        found += between(intervals[-1].end + CLEARANCE_SECONDS, span[1])
    return sorted(found)


def with_answers(cuts: list[float], answers: list[Interval]) -> list[float]:
    """Where a model knows the rooms, its changes of answer take the place of `cuts`."""
    visits = [list(run) for _, run in groupby(answers, lambda answer: answer.label)]
    others = [cut for cut in cuts if not label_at(answers, cut)]
    return sorted(others + [run[0].start for run in visits[1:]])


def disagreements(named: list[Interval], answers: list[Interval]) -> Iterator[tuple[Interval, str]]:
    """Yield each of the model's answers that contradicts a name, cut to it, with that name."""
    for ours in named:
        first = bisect_left(answers, ours.start, key=lambda answer: answer.end)
        for answer in answers[first:]:
            if answer.start > ours.end:
                break
            lasting = overlap(ours, answer) >= min(BRIEF_SECONDS, (ours.end - ours.start) / 2)
            if lasting and label_key(answer.label) != label_key(ours.label):
                shared = max(ours.start, answer.start), min(ours.end, answer.end)
                yield Interval(*shared, answer.label), ours.label
