"""One sensor's messages in a bag, each with its time and with the poses around it at hand."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import BagFile, Record, Topic
from oisvm_place.sensors.clock import STARTING_SECONDS, StreamClock, is_unset
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.one_sensor import OneSensor
from oisvm_place.sensors.robot_state import TF_STATIC, RobotState

READ_AHEAD_SECONDS = 0.25  # The pose after a stamp is recorded by then.
LONGEST_WAIT_SECONDS = 1.5  # Poses are kept little longer.
MOST_WAITING_BYTES = 64 << 20


class Timed(NamedTuple):
    message: Any
    frame: str
    stamp: float
    arrival: float


def timed_messages(
    bag: BagFile,
    sensor: Topic,
    sides: Mapping[Topic, str],
    state: RobotState,
    quiet: bool = False,
    start: float = 0,
) -> Iterator[Timed]:
    """Yield the sensor's messages, and feed `state` with the `sides`, each of the kind given.

    Without sides, it can begin at the recorder's time `start`.
    """
    clock, one_sensor = StreamClock(), OneSensor(sensor.name)
    said: set[str] = set()

    def warn(text: str) -> None:
        if not quiet and text not in said and len(said) < 3:
            said.add(text)
            logging.getLogger(__name__).warning('Warning: %s: %s', bag.path, text)

    records: Iterator[tuple[Any, Record | None]] = (
        _once_covered(bag, sensor, sides, state)
        if sides
        else pairwise(chain(bag.records([sensor], start), [None]))
    )
    for record, following in records:
        if not (message := _intact(bag, record)):
            continue
        frame, stamp = message.header.frame_id.strip('/'), stamp_of(message)
        if refusal := one_sensor.refusal(frame, record.time):
            warn(refusal)
            continue
        later = _intact(bag, following) if is_unset(stamp) and following else None
        stamp = clock.time_of(stamp, record.time, later and stamp_of(later))
        if clock.frozen:
            warn(f'The stamps on {sensor.name} stand still, so time goes by the recorder.')
        yield Timed(message, frame, stamp, record.time)


def _intact(bag: BagFile, record: Record) -> Any:
    try:
        return bag.message(record)
    except InputError:  # The bag reports it.
        return None


def _once_covered(
    bag: BagFile, sensor: Topic, sides: Mapping[Topic, str], state: RobotState
) -> Iterator[tuple[Record, Record | None]]:
    """Hold each sensor record back until what goes with it has passed. Yield the next one too."""
    waiting: deque[Record] = deque()
    # A recorder finds /tf_static some time after the sensor.
    statics = sum(bag.counts[topic] for topic, kind in sides.items() if kind == TF_STATIC)
    for record in bag.records([sensor, *sides]):
        if kind := sides.get(record.topic):
            state.add(kind, bag.serialized(record), record.time)
            statics -= kind == TF_STATIC
            if not waiting or record.time < waiting[0].time + LONGEST_WAIT_SECONDS:
                continue
            if len(waiting) == 1 and record.time > bag.start + STARTING_SECONDS:  # It has paused.
                yield waiting.pop(), None
        else:
            waiting.append(record)
        while len(waiting) > 1:
            first = waiting[0]
            starting = statics > 0 and record.time < bag.start + STARTING_SECONDS
            early = starting or record.time < first.time + READ_AHEAD_SECONDS
            if early and len(waiting) * len(first.data) < MOST_WAITING_BYTES:
                break
            yield waiting.popleft(), waiting[0]
    while waiting:
        yield waiting.popleft(), waiting[0] if waiting else None
