"""Hands a node's frames or scans straight to it, and all else to rclpy's executor.

That executor gathers all of a node's entities twice for each message, which takes half a
millisecond: as long as a parked robot needs for the frame itself.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import Executor, TimeoutException
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription


class NeverCalled(ReentrantCallbackGroup):
    """The group of a subscription whose messages the executor leaves alone."""

    def can_execute(self, entity: object) -> bool:
        return False


class Dispatcher:
    """Waits as `rclpy.wait_for_message` does. Events of QoS wait for the next timer."""

    def __init__(self, node: Node, executor: Executor) -> None:
        self.direct: dict[Subscription, Callable[[], None]] = {}  # Each call takes a message.
        self._node, self._executor = node, executor
        self._waker = GuardCondition(None, None, node.context)

    def wake(self) -> None:
        """Let the executor go on with its tasks. Any thread may call this."""
        self._waker.trigger()

    def spin_once(self, stopped: Callable[[], bool]) -> None:
        """Serve the direct subscriptions until there is other work, and then do that."""
        self._serve_direct(stopped)
        with suppress(TimeoutException):
            while not stopped():
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # Raises what the callback raised.

    def _serve_direct(self, stopped: Callable[[], bool]) -> None:
        node, direct = self._node, {each.handle.pointer: take for each, take in self.direct.items()}
        guards = [*node.guards]
        kinds: list[list[Any]] = [
            [*filter(self._executor.can_execute, node.subscriptions), *self.direct],
            [*guards, self._waker],
            [*node.timers],
            [*node.clients],
            [*node.services],
        ]
        waiting = rclpy_implementation.WaitSet(*map(len, kinds), 0, node.context.handle)
        adders = (
            waiting.add_subscription,
            waiting.add_guard_condition,
            waiting.add_timer,
            waiting.add_client,
            waiting.add_service,
        )
        handles = [(add, each.handle) for add, kind in zip(adders, kinds) for each in kind]
        other_work = False
        while not (other_work or stopped()):
            waiting.clear_entities()
            for add, handle in handles:
                add(handle)
            waiting.wait(-1)
            ready = waiting.get_ready_entities
            for pointer in ready('subscription'):
                if pointer in direct:
                    direct[pointer]()
                else:
                    other_work = True
            triggered = ready('guard_condition')
            for guard in guards:
                if guard.handle.pointer in triggered:
                    guard.trigger()  # Waiting has reset it, and the executor must see it too.
            other_work |= bool(triggered or ready('timer') or ready('client') or ready('service'))
