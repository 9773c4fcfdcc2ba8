"""What the stamps of a stream mean."""

import math
from collections.abc import Iterable
from itertools import pairwise
from statistics import median

REORDERING_SECONDS = 0.25  # Stamps may step back this far without counting as a jump.
UNSTAMPED_SECONDS = 0.2  # Messages with no clock at all count as 5 Hz.
STARTING_SECONDS = 5.0  # A clock that starts at zero has its next stamp by then.
UNIX_TIMES = 1e8  # A clock past this tells the date, and does not start again at zero.
BREAK_STEPS = 2.5  # A step between stamps of this many usual ones has skipped something.

Spans = tuple[tuple[float, float], ...]


def jumped_back(step: float) -> bool:
    """Say whether a step between two stamps begins another stream, as when a bag loops."""
    return step < -REORDERING_SECONDS


def is_unset(stamp: float) -> bool:
    """Say whether a stamp is what a driver leaves in a header that it does not fill."""
    return stamp == 0


class StreamClock:
    """The time of each message of one sensor, live or recorded, in seconds.

    A zero is the start of a clock, or else a stamp that was not set and gets the time of arrival.
    A stamp may come twice. After that it is frozen, and time goes on by the arrivals.
    """

    def __init__(self) -> None:
        self.frozen = False
        self._stamp = self._time = self._arrival = self._frozen_time = math.nan
        self._repeats = 0
        self._was_stamped = False  # Before the present run of zeros.

    def time_of(
        self, stamp: float, arrival: float | None = None, following: float | None = None
    ) -> float:
        """Take the next message's stamp. A recording also knows the stamp `following` it."""
        if stamp and stamp != self._stamp:
            self.frozen, self._repeats = False, 0
            self._stamp = self._time = self._frozen_time = stamp
            self._arrival = math.nan if arrival is None else arrival
            return stamp
        repeats = self._repeats = self._repeats + 1 if stamp == self._stamp else 0
        self.frozen = repeats > 1 and not is_unset(stamp)
        passed = 0.0 if arrival is None else arrival - self._arrival
        time = self._repaired(stamp, passed if passed > 0 else UNSTAMPED_SECONDS, following)
        if math.isnan(time):
            time = repeats * UNSTAMPED_SECONDS if arrival is None else arrival
        if not repeats:
            self._frozen_time = time
        self._stamp, self._time = stamp, time
        self._arrival = math.nan if arrival is None else arrival
        return time

    def _repaired(self, stamp: float, passed: float, following: float | None) -> float:
        """Return NaN for a stream that has no clock of its own."""
        if self._repeats:
            self._frozen_time += passed
            if not is_unset(stamp):
                return self._frozen_time if self.frozen else stamp
            return self._frozen_time if self._was_stamped else math.nan
        self._was_stamped = not math.isnan(self._time)
        if following is None:
            starts = not self._time > UNIX_TIMES
        else:
            starts = 0 < following <= STARTING_SECONDS and not self._time < following
        if starts:
            self._was_stamped = False
            return stamp
        return self._time + passed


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
