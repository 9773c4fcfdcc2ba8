"""What the stamps of a stream mean."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from statistics import median

REORDERING_SECONDS = 0.25  # Stamps may step back this far without counting as a jump.
UNSTAMPED_SECONDS = 0.2  # Messages with no clock at all count as 5 Hz.
BREAK_STEPS = 2.5  # A step between stamps of this many usual ones has skipped something.

Spans = tuple[tuple[float, float], ...]


def jumped_back(step: float) -> bool:
    """Say whether a step between two stamps begins another stream, as when a bag loops."""
    return step < -REORDERING_SECONDS


def is_unset(stamp: float) -> bool:
    """Say whether a stamp is what a driver leaves in a header that it does not fill."""
    return stamp == 0


def recorded_stamp(stamp: float, recorded_at: float) -> float:
    """Return the time of a recorded message, wherever in the recording reading began."""
    return recorded_at if is_unset(stamp) else stamp


class StreamClock:
    """The time of each message of one live stream, in seconds.

    One stamp of zero is the start of a clock. More of them are a driver that sets none, and get
    the time from `now`, or else from counting them.
    """

    def __init__(self, now: Callable[[], float] | None = None) -> None:
        self._now = now
        self._unset_in_a_row = 0

    def time_of(self, stamp: float) -> float:
        """Take the next message's stamp."""
        self._unset_in_a_row = self._unset_in_a_row + 1 if is_unset(stamp) else 0
        if self._unset_in_a_row < 2:
            return stamp
        return self._now() if self._now else (self._unset_in_a_row - 1) * UNSTAMPED_SECONDS


def extended_spans(spans: Spans, stamps: Iterable[float], longest_step: float) -> Spans:
    """Return the unbroken stretches of time, once `stamps` have joined `spans`."""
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
