"""What a topic said at the stamp of a frame or a scan."""

import copy
import math
from bisect import bisect_right
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any, Generic, TypeVar

from oisvm_place.sensors.clock import BREAK_STEPS, REORDERING_SECONDS

T = TypeVar('T')

KEPT = 2000  # Messages: two seconds of the fastest IMUs.
SHORTEST_LIFE = 0.3  # Seconds that a message stands for, however fast its topic is.
LONGEST_LIFE = 2.5
BRIDGED_SECONDS = 1.0  # A gap this long between two messages is still interpolated.
ROUNDING_SECONDS = 1e-6  # A float holds a Unix time to about this.


class Timeline(Generic[T]):
    """The recent messages of one topic. Only those that are asked for are decoded.

    `decode` gives None for a message that says its sensor is lost. `blend(a, b, share, seconds)`
    gives the value `share` of the way from one to another that is `seconds` later. A message is
    stale once a few more should have come, or else after `lifetime`. Where the stamps are unset,
    frozen or of another clock than the asker's, the times of arrival take their place.
    """

    def __init__(
        self,
        decode: Callable[[Any], T | None],
        blend: Callable[[T, T, float, float], T],
        lifetime: float = SHORTEST_LIFE,
    ) -> None:
        self.age = 0.0  # Of the message behind the last answer; 0 if a later one confirmed it.
        self.by_arrival = False
        self.stamps: list[float] = []
        self._arrivals: list[float] = []
        self._messages: list[Any] = []
        self._decode, self._blend, self._lifetime = decode, blend, lifetime
        self._fresh = False
        self._late: tuple[float, float, Any] | None = None
        self._before_jump: Timeline[T] | None = None
        self._jumped_at = -math.inf

    def add(self, stamp: float, arrival: float, message: Any) -> None:
        stamps, self._fresh = self.stamps, True
        if len(stamps) > KEPT * 1.25:
            del stamps[:-KEPT], self._arrivals[:-KEPT], self._messages[:-KEPT]
        if stamps and stamp < stamps[-1]:
            self._add_late(stamp, arrival, message)
            return
        self._late = None
        stamps.append(stamp)
        self._arrivals.append(arrival)
        self._messages.append(message)

    def _add_late(self, stamp: float, arrival: float, message: Any) -> None:
        """One message from long ago was delayed. Two in a row are a clock that jumped back."""
        if stamp < self.stamps[-1] - REORDERING_SECONDS:
            if first := self._late:
                self._before_jump = self._late = None
                self._before_jump, self._jumped_at = copy.copy(self), first[1]
                self.stamps, self._arrivals, self._messages = [first[0]], [first[1]], [first[2]]
                self.add(stamp, arrival, message)
                return
            self._late = stamp, arrival, message
        place = bisect_right(self.stamps, stamp)
        self.stamps.insert(place, stamp)
        self._arrivals.insert(place, arrival)
        self._messages.insert(place, message)

    def at(self, stamp: float, arrival: float) -> T | None:
        """Return the value for a frame or scan, or None if it is lost or stale."""
        if arrival < self._jumped_at and self._before_jump:
            value = self._before_jump.at(stamp, arrival)
            self.age = self._before_jump.age
            return value
        if not self.stamps:
            return None
        times, time = self.stamps, stamp
        after = bisect_right(times, time + ROUNDING_SECONDS)
        if self._fresh:
            self._fresh = False
            nearest = min(abs(times[after - 1] - time), abs(times[after % len(times)] - time))
            self.by_arrival = nearest > BRIDGED_SECONDS and self._on_another_clock(stamp, arrival)
        if self.by_arrival:
            times, time = self._arrivals, arrival
            after = bisect_right(times, time + ROUNDING_SECONDS)
        if after == 0:
            came_first = self._arrivals[0] <= arrival and times[0] - time <= SHORTEST_LIFE
            self.age = 0.0
            return self._decode(self._messages[0]) if came_first else None
        return self._value(times, after - 1, time)

    def _on_another_clock(self, stamp: float, arrival: float) -> bool:
        """No stamp is near. Say whether that is for the clocks, and not for a gap."""
        if self.stamps[0] < stamp < self.stamps[-1]:
            return False
        waited = self._arrivals[-1] - arrival
        return abs(self.stamps[-1] - stamp - waited) > BRIDGED_SECONDS

    def _value(self, times: list[float], last: int, time: float) -> T | None:
        value, age = self._decode(self._messages[last]), time - times[last]
        self.age = 0.0
        if value is None or age <= ROUNDING_SECONDS:
            return value
        if last + 1 < len(times):
            gap = times[last + 1] - times[last]
            near = gap <= BRIDGED_SECONDS or gap <= min(self._life(times, last), LONGEST_LIFE)
            if near and (following := self._decode(self._messages[last + 1])) is not None:
                return self._blend(value, following, age / gap, gap)
        self.age = age
        if age > self._lifetime and age > self._life(times, last):
            return None
        if self._lifetime > SHORTEST_LIFE or not last:
            return value
        # Going on from a stretch as long as the way ahead does not magnify the noise.
        first = max(bisect_right(times, times[last] - age, 0, last) - 1, 0)
        span = times[last] - times[first]
        if not age / BREAK_STEPS <= span <= LONGEST_LIFE:
            return value
        earlier = self._decode(self._messages[first])
        return value if earlier is None else self._blend(earlier, value, 1 + age / span, span)

    def _life(self, times: list[float], last: int) -> float:
        steps = [b - a for a, b in pairwise(times[max(last - 5, 0) : last + 1])]
        return min(BREAK_STEPS * median(steps), LONGEST_LIFE) if steps else BRIDGED_SECONDS
