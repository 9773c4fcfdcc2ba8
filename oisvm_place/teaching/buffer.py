"""The last minute of samples, from which corrections take theirs."""

import math
import time
from collections import deque
from contextlib import suppress

from oisvm_place.errors import InputError
from oisvm_place.sensors.clock import jumped_back
from oisvm_place.sensors.observation import Observation
from oisvm_place.teaching.settings import TeachingSettings

MOST_OBSERVATIONS = 20_000  # Bounds the memory when stamps stand still.
ROUNDING_SECONDS = 1e-6  # A float holds a Unix time to about this.


class Buffer:
    """Observations since the stamps last jumped back, up to `buffer_seconds` of them."""

    def __init__(self) -> None:
        self._observations: deque[tuple[float, Observation]] = deque()
        self._expired_until = self._unbroken_since = -math.inf
        self._arrival = -math.inf

    @property
    def last(self) -> float:
        return self._observations[-1][0] if self._observations else -math.inf

    def silent(self, settings: TeachingSettings) -> bool:
        return time.monotonic() - self._arrival > settings.silence_seconds

    def add(self, stamp: float, observation: Observation, settings: TeachingSettings) -> bool:
        """Buffer `observation`, and say whether its stamp breaks with the one before."""
        step = stamp - self._observations[-1][0] if self._observations else 0.0
        if jumped_back(step):
            self._observations.clear()
            self._expired_until = -math.inf
        jumped = jumped_back(step) or step > settings.silence_seconds
        if jumped:
            self._unbroken_since = stamp
        self._observations.append((stamp, observation))
        self._arrival = time.monotonic()
        oldest = stamp - settings.buffer_seconds
        while self._observations[0][0] < oldest or len(self._observations) > MOST_OBSERVATIONS:
            self._expired_until = self._observations.popleft()[0]
        return jumped

    def between(
        self, start: float | None, end: float | None, settings: TeachingSettings
    ) -> list[Observation]:
        """Return what can be learned from an interval; by default, from the last moments."""
        if not self._observations:
            raise InputError('Nothing has been seen yet, so there is nothing to label.')
        first, last = self._observations[0][0], self._observations[-1][0]
        if start is None and end is None and self.silent(settings):
            raise InputError(
                f'Nothing has arrived for {time.monotonic() - self._arrival:.0f} s, so there is no '
                f'present to label. Give an interval within {first:.3f} to {last:.3f}.'
            )
        end = last if end is None else end
        if start is None:
            start = end - settings.correction_seconds + 2 * ROUNDING_SECONDS
            if end >= self._unbroken_since:
                start = max(start, self._unbroken_since)
        if not start <= end:
            raise InputError(f'The interval ends at {end:.3f}, before it starts at {start:.3f}.')
        low, high = start - ROUNDING_SECONDS, end + ROUNDING_SECONDS
        inside = [observation for stamp, observation in self._observations if low <= stamp <= high]
        if not inside or low <= self._expired_until:
            raise InputError(
                f'{start:.3f} to {end:.3f} is not buffered: the buffer holds {first:.3f} to '
                f'{last:.3f}, and at most buffer_seconds ({settings.buffer_seconds:g}).'
            )
        return inside


class Buffers:
    """A buffer for each sensor. Their stamps are of one clock, but need not come in its order."""

    def __init__(self) -> None:
        self._buffers: dict[str, Buffer] = {}

    def silent(self, settings: TeachingSettings) -> bool:
        return all(buffer.silent(settings) for buffer in self._buffers.values())

    def add(self, stamp: float, observation: Observation, settings: TeachingSettings) -> bool:
        """Buffer `observation`, and say whether its stamp breaks with those of every sensor."""
        own = self._buffers.pop(observation.sensor, None)
        steps = {name: stamp - other.last for name, other in self._buffers.items()}
        self._buffers = {
            name: other
            for name, other in self._buffers.items()
            if -settings.silence_seconds <= steps[name] <= settings.buffer_seconds
        }
        buffer = self._buffers[observation.sensor] = own or Buffer()
        jumped = buffer.add(stamp, observation, settings) or bool(steps and not own)
        return jumped and all(abs(step) > settings.silence_seconds for step in steps.values())

    def between(
        self, start: float | None, end: float | None, settings: TeachingSettings
    ) -> list[Observation]:
        """Return what each sensor saw then, one after the other. One that saw it is enough."""
        buffers = [buffer for _, buffer in sorted(self._buffers.items())] or [Buffer()]
        newest = max(buffers, key=lambda buffer: buffer.last)
        seen: list[Observation] = []
        for buffer in buffers:
            if end is not None or newest.last - buffer.last <= settings.silence_seconds:
                with suppress(InputError):
                    seen += buffer.between(start, end, settings)
        return seen or newest.between(start, end, settings)
