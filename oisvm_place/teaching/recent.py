"""The last minute of samples, from which corrections take theirs."""

import math
import time
from collections import deque

from oisvm_place.errors import InputError
from oisvm_place.teaching.lesson import Observation
from oisvm_place.teaching.settings import TeachingSettings

REORDERING_SECONDS = 0.25  # Stamps may step back this far without counting as a jump.
MOST_SIGHTINGS = 20_000  # Bounds the memory when stamps stand still.
ROUNDING_SECONDS = 1e-6  # A float holds a Unix time to about this.


class Recent:
    """Observations since the stamps last jumped back, up to `buffer_seconds` of them."""

    def __init__(self, settings: TeachingSettings) -> None:
        self.settings = settings
        self._observations: deque[tuple[float, Observation]] = deque()
        self._expired_until = self._unbroken_since = -math.inf
        self._arrival = -math.inf

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._arrival > self.settings.silence_seconds

    def add(self, stamp: float, observation: Observation) -> bool:
        """Buffer `observation`, and say whether its stamp breaks with the one before."""
        step = stamp - self._observations[-1][0] if self._observations else 0.0
        if step < -REORDERING_SECONDS:
            self._observations.clear()
            self._expired_until = -math.inf
        jumped = not -REORDERING_SECONDS <= step <= self.settings.silence_seconds
        if jumped:
            self._unbroken_since = stamp
        self._observations.append((stamp, observation))
        self._arrival = time.monotonic()
        oldest = stamp - self.settings.buffer_seconds
        while self._observations[0][0] < oldest or len(self._observations) > MOST_SIGHTINGS:
            self._expired_until = self._observations.popleft()[0]
        return jumped

    def between(self, start: float | None, end: float | None) -> list[Observation]:
        """Return what can be learned from an interval; by default, from the last moments."""
        if not self._observations:
            raise InputError('Nothing has been seen yet, so there is nothing to label.')
        first, last = self._observations[0][0], self._observations[-1][0]
        if start is None and end is None and self.silent:
            raise InputError(
                f'Nothing has arrived for {time.monotonic() - self._arrival:.0f} s, so there is no '
                f'present to label. Give an interval within {first:.3f} to {last:.3f}.'
            )
        end = last if end is None else end
        if start is None:
            start = end - self.settings.correction_seconds + 2 * ROUNDING_SECONDS
            if end >= self._unbroken_since:
                start = max(start, self._unbroken_since)
        if not start <= end:
            raise InputError(f'The interval ends at {end:.3f}, before it starts at {start:.3f}.')
        low, high = start - ROUNDING_SECONDS, end + ROUNDING_SECONDS
        inside = [observation for stamp, observation in self._observations if low <= stamp <= high]
        if not inside or low <= self._expired_until:
            raise InputError(
                f'{start:.3f} to {end:.3f} is not buffered: the buffer holds {first:.3f} to '
                f'{last:.3f}, and at most buffer_seconds ({self.settings.buffer_seconds:g}).'
            )
        return inside
