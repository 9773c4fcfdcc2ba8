"""Subscriptions that take their type and their QoS from whoever publishes."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.subscription import Subscription
from rclpy.time import Time
from rclpy.utilities import get_rmw_implementation_identifier

from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_CAMERAS
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.dispatcher import NeverCalled
from oisvm_place.nodes.common.parameters import overrides
from oisvm_place.nodes.common.waiting import WaitingTime
from oisvm_place.sensors.clock import StreamClock
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.one_sensor import OneSensor

QUIET_SECONDS = 3.0
FOLLOW_SECONDS = 0.9
LOSS_WINDOW = 20  # Messages. Losing a fifth of them earns a warning.


def type_name(kind: type) -> str:
    return f'{kind.__module__.split(".")[0]}/msg/{kind.__name__}'


def message_class(name: str) -> type:
    package, _, kind = name.rpartition('/')
    return getattr(import_module(package.replace('/', '.')), kind)


class Input:
    """Follows the publishers of a topic, which may start late, restart or change."""

    raw = False  # Whether messages are taken as bytes.

    def __init__(
        self, node: BaseNode, topics: Sequence[str], kinds: Sequence[str], depth: int
    ) -> None:
        """The first of `topics` that has a publisher of one of the types `kinds` is used."""
        self._topics = list(dict.fromkeys(map(node.resolve_topic_name, topics)))
        self.topic = self._topics[0]
        self._node = node
        self._kinds = kinds
        self._depth = depth
        self._publishers: list[Any] = []
        self._choice: tuple[Any, ...] = ()
        self._subscription: Subscription | None = None
        self._counts: list[int] = []
        self._follow_at = 0.0
        node.on_tick.append(self._follow_changes)
        self._follow_changes()

    def _follow_changes(self) -> None:
        """Counting is cheap, but misses a publisher that took another's place between ticks."""
        counts = [*map(self._node.count_publishers, self._topics)]
        if counts != self._counts or (any(counts) and time.monotonic() > self._follow_at):
            self._counts, self._follow_at = counts, time.monotonic() + FOLLOW_SECONDS
            self._follow()

    def _follow(self) -> None:
        for topic in self._topics:
            found = self._node.get_publishers_info_by_topic(topic)
            self._publishers = [each for each in found if each.topic_type in self._kinds]
            if self._publishers:
                choice = (topic, self._publishers[0].topic_type, self._qos())
                if choice != self._choice:
                    self._subscribe(*choice)
                return

    def _qos(self) -> QoSProfile:
        """Be reliable if every publisher is: only then are the lost parts of a frame sent again."""
        offers = {each.qos_profile.reliability for each in self._publishers}
        reliable = offers == {ReliabilityPolicy.RELIABLE}
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        return QoSProfile(depth=self._depth, reliability=reliability)

    def _subscribe(self, topic: str, kind: str, qos: QoSProfile) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._choice = (topic, kind, self._qos())
        prefix, given = f'qos_overrides.{topic}.subscription.', overrides(self._node)
        policies = [each for each in QoSPolicyKind if prefix + each.name.lower() in given]
        self._subscription = self._node.create_subscription(
            message_class(kind),
            topic,
            self._receive,  # type: ignore[arg-type]  # rclpy's types lack the form with info.
            qos,
            callback_group=self._callback_group(),
            qos_overriding_options=QoSOverridingOptions(policies),
        )

    def _callback_group(self) -> Any:
        return self._node.default_callback_group

    def _receive(self, message: Any, info: Mapping[str, Any]) -> None:
        """Deal with a message that the executor took."""

    def _take(self) -> tuple[Any, Mapping[str, Any]] | None:
        """Return the next message that waits, with its info, without going through the executor."""
        if not self._subscription:
            return None
        with self._subscription.handle:
            return self._subscription.handle.take_message(self._subscription.msg_type, self.raw)


class _Sender:
    """What a stream keeps of one camera, or of its only sender."""

    def __init__(self, topic: str) -> None:
        self.waiting_time = WaitingTime()
        self.one_sensor = OneSensor(topic)
        self.clock = StreamClock()
        self.number = 0


class Stream(Input):
    """A node's main input. It survives bad messages, never lags, and explains silence.

    Messages are handled in order, until one has waited for `max_delay` seconds. Then all but the
    newest are dropped: the newest of each `camera`, if messages have that field.
    The handler gets each with a usable stamp, and may ask when it arrived.
    """

    def __init__(
        self,
        node: BaseNode,
        topic: str,
        kinds: Sequence[type],
        handle: Callable[[Any], object],
        depth: int = 8,
        max_delay: float = 0.25,
        fallback: str = '',
    ) -> None:
        topics = [topic, node.resolve_topic_name(topic) + fallback]
        super().__init__(node, topics, [*map(type_name, kinds)], depth)
        self.arrival = self.waited = 0.0  # Of the message in hand; the first by `time.time`.
        self._handle = handle
        self._max_delay = max_delay
        self._heard_at = time.monotonic()
        self._senders = lru_cache(MAX_CAMERAS)(lambda camera: _Sender(self.topic))
        self._number: int | None = None
        self._expected = self._lost = 0
        node.health.unable(self.topic, f'Waiting for the first message on {self.topic}.')
        node.on_tick.append(self._explain_silence)

    def _subscribe(self, topic: str, kind: str, qos: QoSProfile) -> None:
        direct = self._node.dispatcher.direct
        if self._subscription:
            del direct[self._subscription]
        super()._subscribe(topic, kind, qos)
        assert self._subscription
        direct[self._subscription] = self._take_and_receive

    def _callback_group(self) -> Any:
        return NeverCalled()

    def _take_and_receive(self) -> None:
        if taken := self._take():
            self._receive(*taken)

    def _receive(self, message: Any, info: Mapping[str, Any]) -> None:
        self.waited = self._sender(message).waiting_time.of(info, time.time())
        late = self.waited > self._max_delay
        self._count_missing(message, info, late)
        if not late:
            self._use(message, info)
            return
        for newest, its_info in self._newest(message, info):
            waiting_time = self._sender(newest).waiting_time
            self.waited = waiting_time.of(its_info, time.time())
            if self.waited > self._max_delay:
                waiting_time.restart()
            self._use(newest, its_info)

    def _sender(self, message: Any) -> _Sender:
        return self._senders(getattr(message, 'camera', ''))

    def _use(self, message: Any, info: Mapping[str, Any]) -> None:
        health, sender = self._node.health, self._sender(message)
        self.arrival = time.time() - self.waited
        try:
            if refusal := sender.one_sensor.refusal(message.header.frame_id, self.arrival):
                raise InputError(refusal)
            self._mend_stamp(message, sender.clock)
            self._handle(message)
        except Exception as error:  # One bad message never stops a node.
            health.skip(error)
        else:
            health.count(time.time() - info['source_timestamp'] / 1e9)
        health.able(self.topic)
        self._heard_at = time.monotonic()

    def _newest(self, message: Any, info: Mapping[str, Any]) -> list[tuple[Any, Mapping[str, Any]]]:
        behind, queued = self.waited, [(message, info)]
        while len(queued) <= self._depth and (newer := self._take()):
            queued.append(newer)
            self._count_missing(*newer, late=True)
        newest = {self._sender(each[0]): each for each in queued}
        if dropped := len(queued) - len(newest):
            self._node.health.dropped += dropped
            text = f'The node fell {behind:.1f} s behind on {self.topic}, and took the newest.'
            self._node.health.warn('behind', text)
        return [*newest.values()]

    def _mend_stamp(self, message: Any, clock: StreamClock) -> None:
        stamp = stamp_of(message)
        now = self._node.get_clock().now().nanoseconds / 1e9  # Zero until a simulator sends /clock.
        seconds = clock.time_of(stamp, now - self.waited if now else self.arrival)
        if seconds != stamp:
            message.header.stamp = Time(nanoseconds=round(seconds * 1e9)).to_msg()
        if clock.frozen:
            text = f'The stamps on {self.topic} stand still, so time goes by arrival.'
            self._node.health.warn('frozen', text)

    def _count_missing(self, message: Any, info: Mapping[str, Any], late: bool) -> None:
        last, self._number = self._number, info.get('publication_sequence_number')
        sender = self._sender(message)
        its_last, sender.number = sender.number, self._number or 0
        if not last or not self._number:
            return
        if len(self._publishers) > 1 and self._number <= its_last:
            names = ' and '.join(each.node_name for each in self._publishers)
            self._node.health.warn('shared', f'{self.topic} has several publishers: {names}.')
        if self._number <= last or len(self._publishers) != 1:
            return
        missing = self._number - last - 1
        self._node.health.dropped += missing
        if late:  # Our own queue overflowed, which no profile cures.
            return
        self._expected += missing + 1
        self._lost += missing
        if self._expected >= LOSS_WINDOW:
            if self._lost * 5 >= self._expected and self._best_effort():
                lost = f'{self._lost} of {self._expected} messages on {self.topic} were lost.'
                self._node.health.warn('loss', f'{lost} {large_frames_advice()}')
            self._expected = self._lost = 0

    def _best_effort(self) -> bool:
        return self._qos().reliability == ReliabilityPolicy.BEST_EFFORT

    def _explain_silence(self) -> None:
        if time.monotonic() - self._heard_at > QUIET_SECONDS:
            self._heard_at = time.monotonic() - 1  # Looks again before the warning lapses.
            text = f'Nothing arrives on {self.topic}. {self._why_silent()} {self._candidates()}'
            self._node.health.able(self.topic)
            self._node.health.warn('silent', text, text)  # Topics found late are logged at once.

    def _why_silent(self) -> str:
        if not self._publishers or not self._subscription:
            others = self._node.get_publishers_info_by_topic(self.topic)
            return f'Its type is {others[0].topic_type}.' if others else 'Nobody publishes it.'
        if not self._best_effort():
            return 'Its publisher is silent.'
        if self._subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE:
            return 'Its publisher is best-effort, which is incompatible with the QoS override.'
        return f'Its publisher is silent, or every message is lost. {large_frames_advice()}'

    def _candidates(self) -> str:
        names = ' or '.join(kind.rpartition('/')[2] for kind in self._kinds)
        topics = [
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if {*self._kinds} & {*kinds}
            and any(
                each.node_name != self._node.get_name()
                for each in self._node.get_publishers_info_by_topic(topic)
            )
        ]
        return f'Topics of type {names}: {", ".join(topics) or "none"}.'


def large_frames_advice() -> str:
    advice = 'A best-effort driver loses large messages with default settings: make it reliable'
    if 'fastrtps' not in get_rmw_implementation_identifier():
        return f'{advice}.'
    name = 'FASTRTPS' if os.environ.get('ROS_DISTRO', 'jazzy') == 'jazzy' else 'FASTDDS'
    profile = Path(get_package_share_directory('oisvm_place'), 'config/fastdds-large-frames.xml')
    return f'{advice}, or start it with {name}_DEFAULT_PROFILES_FILE={profile}.'
