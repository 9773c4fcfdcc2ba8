"""What every node has: parameters, diagnostics, a steady tick and an orderly end."""

import atexit
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Generic, Self

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from oisvm_place.nodes.common.dispatcher import Dispatcher
from oisvm_place.nodes.common.health import Health
from oisvm_place.nodes.common.parameters import Parameters, S, given_parameters
from oisvm_place.nodes.common.process import Stop, Stopped

TICKS_PER_SECOND = 4


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class BaseNode(Node, Generic[S]):
    def __init__(self, name: str, stop: Stop) -> None:
        super().__init__(name)
        self.cleanup = ExitStack()
        self.cleanup.callback(self.destroy_node)
        self.on_tick: list[Callable[[], Any]] = []
        self.health = Health(self)
        self.given = given_parameters(self)
        self._stop = stop
        self._ticks = 0
        self.spinner = SingleThreadedExecutor()
        # Left to the garbage collector, it may outlive its own guard, and print a traceback.
        atexit.register(self.spinner.shutdown, 0)
        self.spinner.add_node(self)
        self.dispatcher = Dispatcher(self, self.spinner)
        # Steady, because a paused simulation must not silence the warnings.
        clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(1 / TICKS_PER_SECOND, self._tick, clock=clock)

    @property
    def settings(self) -> S:
        return self._declared.settings

    def declare(self, settings: S) -> None:
        """Declare the node's parameters, with the values that it runs with."""
        self._declared = Parameters(self, settings, self.reconfigure)

    def reconfigure(self, settings: S) -> None:
        """Apply a change of live parameters, or refuse it with an `InputError`."""

    def diagnostics(self) -> dict[str, object]:
        """Return this node's own entries in /diagnostics."""
        return {}

    def run(self) -> None:
        self.destroy_timer(self._timer)  # The dispatcher ticks for less.
        self.dispatcher.run(self._tick, 1 / TICKS_PER_SECOND, lambda: self._stop.asked)
        raise Stopped

    def spin_until(self, done: Callable[[], object], seconds: float = math.inf) -> bool:
        """Serve all but a `Stream` until `done()` or for `seconds`, and say whether it was done."""
        deadline = time.monotonic() + seconds
        while not self._stop.asked:
            if done():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            # The tick ends each wait soon enough, and a timeout costs a timer for every spin.
            self.spinner.spin_once(None if left > 1 / TICKS_PER_SECOND else left)
        raise Stopped

    def _tick(self) -> None:
        for work in self.on_tick:
            work()
        self._ticks += 1
        if self._ticks % TICKS_PER_SECOND == 0:
            self.health.report(self.diagnostics())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup.close()
