"""Finds a message by its header's stamp, in a bag that is indexed by the recorder's time."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import BagFile, Topic
from oisvm_place.recordings.bag_stream import Timed, timed_messages
from oisvm_place.recordings.labels import SLACK_SECONDS
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.robot_state import RobotState

_NEAR_SECONDS = 0.5  # From this close, reading on costs less than seeking again.
_MOST_STEPS = 40


class BagSearch:
    """The two clocks may run at different rates, as in a simulator, and either may pause."""

    def __init__(self, bag: BagFile, sensor: Topic) -> None:
        self._bag, self._sensor, self._frozen = bag, sensor, False
        if not (first := next(self._from(0), None)):
            raise InputError(f'{bag.path} has no intact message on {sensor.name}.')
        self._first = first
        last = self._last_message()
        self._frozen = stamp_of(last.message) == stamp_of(first.message)
        self._last = self._as_in_the_whole_stream(last)
        if self._last.stamp < first.stamp:
            raise InputError(
                f'The stamps on {sensor.name} in {bag.path} jump back, so a time does not name '
                'one picture. Split the bag there.'
            )
        self.span = first.stamp, self._last.stamp

    def message_at(self, stamp: float) -> Any:
        """Return the first message from `stamp` on, or else the last."""
        nearby = self._from(self._shortly_before(stamp))
        later = (timed for timed in nearby if timed.stamp >= stamp - SLACK_SECONDS)
        return next(later, self._last).message

    def _shortly_before(self, stamp: float) -> float:
        """Interpolate, and halve in between, which bounds the steps where a clock pauses."""
        low, high = self._first, self._last
        stamp = min(stamp, high.stamp)
        for step in range(_MOST_STEPS):
            if min(stamp - low.stamp, high.arrival - low.arrival) <= _NEAR_SECONDS:
                break
            aim = (stamp - _NEAR_SECONDS / 2 - low.stamp) / (high.stamp - low.stamp)
            arrival = low.arrival + (0.5 if step % 2 else aim) * (high.arrival - low.arrival)
            found = next(self._from(arrival), high)
            if found.stamp < stamp:
                low = found
            else:
                high = found._replace(arrival=arrival)
        return low.arrival

    def _last_message(self) -> Timed:
        back = _NEAR_SECONDS
        while not (last := deque(self._from(max(0, self._bag.end - back)), 1)):
            back *= 2
        return last[0]

    def _from(self, arrival: float) -> Iterator[Timed]:
        start = max(0, arrival - SLACK_SECONDS)
        messages = timed_messages(self._bag, self._sensor, {}, RobotState(), True, start)
        return map(self._as_in_the_whole_stream, messages)

    def _as_in_the_whole_stream(self, timed: Timed) -> Timed:
        """Where the stamps stand still, time goes by the recorder from the first message on."""
        if not self._frozen:
            return timed
        return timed._replace(stamp=self._first.stamp + timed.arrival - self._first.arrival)
