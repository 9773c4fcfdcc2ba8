"""Thins a stream of frames to a highest rate."""

import math

from oisvm_place.sensors.clock import is_unset, jumped_back


class RateLimiter:
    """A leaky bucket that lets a frame come half a period early.

    So jitter does not thin a stream that is at the limit, and a stream that one limiter has
    thinned passes another whole.
    """

    def __init__(self, max_rate: float) -> None:
        self.max_rate = max_rate
        self._due = self._last = -math.inf

    def would_admit(self, stamp: float) -> bool:
        if not self.max_rate or is_unset(stamp) or jumped_back(stamp - self._last):
            return True
        return stamp >= self._next_due() - 0.5 / self.max_rate

    def admit(self, stamp: float) -> bool:
        """Say whether to use the frame at `stamp`, and count it if so."""
        if not self.would_admit(stamp):
            return False
        if self.max_rate:
            due = stamp if stamp <= self._last else max(self._next_due(), stamp)
            self._due = due + 1 / self.max_rate
        self._last = stamp
        return True

    def _next_due(self) -> float:
        return min(self._due, self._last + 1.5 / self.max_rate)  # The rate may have been raised.
