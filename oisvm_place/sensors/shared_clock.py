"""One time for several cameras, whose stamps may come from different clocks."""

from typing import NamedTuple

from oisvm_place.sensors.clock import jumped_back

SAME_CLOCK_SECONDS = 1.0  # Stamps this near the other cameras' are taken as they are.


class _Heard(NamedTuple):
    stamp: float
    offset: float

    @property
    def time(self) -> float:
        return self.stamp + self.offset


class SharedClock:
    """The time is that of the first camera, until it has been silent for `silence` seconds.

    Only that camera's stamps can make the time jump. Another's are shifted to follow it.
    """

    def __init__(self) -> None:
        self._heard: dict[str, _Heard] = {}  # The first one leads.

    def time_of(self, camera: str, stamp: float, silence: float) -> float:
        now = max((heard.time for heard in self._heard.values()), default=stamp)
        self._heard = {name: x for name, x in self._heard.items() if now - x.time <= silence}
        last = self._heard.get(camera)
        steady = last and not jumped_back(stamp - last.stamp) and stamp - last.stamp <= silence
        if last and steady:
            offset = last.offset
        elif camera == next(iter(self._heard), camera):
            self._heard, offset = {}, 0.0
        else:
            offset = 0.0 if abs(now - stamp) <= SAME_CLOCK_SECONDS else now - stamp
        self._heard[camera] = _Heard(stamp, offset)
        return stamp + offset
