"""Thins a stream of frames to a highest rate."""

import math


class RateLimiter:
    """A leaky bucket that lets a frame come half a period early.

    So jitter does not thin a stream that is at the limit, and a stream that one limiter has
    thinned passes another whole.
    """

    def __init__(self, max_rate: float) -> None:
        self.max_rate = max_rate
        self._due = self._last = -math.inf

    def would_admit(self, stamp: float) -> bool:
        if not self.max_rate or not stamp or stamp < self._last:
            return True  # No limit, no clock, or a clock that jumped back.
        return stamp >= self._due - 0.5 / self.max_rate

    def admit(self, stamp: float) -> bool:
        """Say whether to use the frame at `stamp`, and count it if so."""
        if not self.would_admit(stamp):
            return False
        due = stamp if stamp <= self._last else max(self._due, stamp)
        self._due = due + (1 / self.max_rate if self.max_rate else 0)
        self._last = stamp
        return True
