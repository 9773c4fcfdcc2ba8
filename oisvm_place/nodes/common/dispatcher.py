"""Hands a node's frames or scans and its ticks straight to it, and all else to rclpy's executor.

That executor gathers all of a node's entities twice for each callback, which takes half a
millisecond: as long as a parked robot needs for the frame itself.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import Executor, TimeoutException
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

EVENT_SECONDS = 2.0  # Events of QoS, which rclpy only logs, wait for up to so long.


class NeverCalled(ReentrantCallbackGroup):
    """The group of a subscription whose messages the executor leaves alone."""

    def can_execute(self, entity: object) -> bool:
        return False


class Dispatcher:
    def __init__(self, node: Node, executor: Executor) -> None:
        self.direct: dict[Subscription, Callable[[], None]] = {}  # Each call takes a message.
        self._node, self._executor = node, executor
        self._waker = GuardCondition(None, None, node.context)

    def wake(self) -> None:
        """Let the executor go on with its tasks. Any thread may call this."""
        self._waker.trigger()

    def run(self, tick: Callable[[], None], period: float, stopped: Callable[[], bool]) -> None:
        tick_at = events_at = time.monotonic() + period
        waiting = self._wait_set()
        while not stopped():
            other_work = waiting.serve(self.direct, tick_at - time.monotonic())
            if due := (now := time.monotonic()) >= tick_at:
                tick_at = now + period - (now - tick_at) % period
                tick()
            if other_work or now >= events_at:
                events_at = now + EVENT_SECONDS
                self._execute()
            if due or other_work:  # Either may have subscribed to something.
                waiting = self._wait_set(waiting)

    def _execute(self) -> None:
        """Run the tasks and callbacks that are ready now."""
        with suppress(TimeoutException):
            while True:
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # Raises what the callback raised.

    def _wait_set(self, last: '_WaitSet | None' = None) -> '_WaitSet':
        node = self._node
        entities: list[list[Any]] = [
            [*filter(self._executor.can_execute, node.subscriptions), *self.direct],
            [self._waker, *node.guards],
            [*node.timers],
            [*node.clients],
            [*node.services],
        ]
        return last if last and last.entities == entities else _WaitSet(node, entities)


class _WaitSet:
    """Waits as `rclpy.wait_for_message` does, for subscriptions, guards and the rest, in turn."""

    def __init__(self, node: Node, entities: list[list[Any]]) -> None:
        self.entities = entities
        self._set = made = rclpy_implementation.WaitSet(*map(len, entities), 0, node.context.handle)
        adders = (
            made.add_subscription,
            made.add_guard_condition,
            made.add_timer,
            made.add_client,
            made.add_service,
        )
        self._handles = [(add, each.handle) for add, kind in zip(adders, entities) for each in kind]

    def serve(self, direct: dict[Subscription, Callable[[], None]], seconds: float) -> bool:
        """Wait, serve the `direct` subscriptions, and say whether the executor has work."""
        self._set.clear_entities()
        for add, handle in self._handles:
            add(handle)
        self._set.wait(max(0, round(seconds * 1e9)))
        ready = self._set.get_ready_entities
        messages, triggered = set(ready('subscription')), ready('guard_condition')
        for subscription, take in direct.items():
            if (pointer := subscription.handle.pointer) in messages:
                messages.remove(pointer)
                take()
        for guard in self.entities[1][1:]:
            if guard.handle.pointer in triggered:
                guard.trigger()  # Waiting has reset it, and the executor must see it too.
        return bool(messages or triggered or ready('timer') or ready('client') or ready('service'))
