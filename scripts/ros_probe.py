"""Talks to running nodes from a script, for the tests and the benchmarks."""

import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

T = TypeVar('T')
TIMEOUT = 60.0  # Seconds. Only a failure waits this long, so it can suit a loaded machine.


def wait_for(condition: Callable[[], T | None], seconds: float = TIMEOUT) -> T:
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f'The condition did not come true within {seconds:g} s.')
        time.sleep(0.002)
    return value


class Probe:
    """A node that spins on a thread of its own, so that its user may block."""

    def __init__(self, namespace: str = '') -> None:
        self._context = rclpy.Context()
        self._context.init(args=[], initialize_logging=False)
        self.node = rclpy.create_node(
            'probe', namespace=namespace, context=self._context, enable_rosout=False
        )
        self._prefix = f'{namespace}/' if namespace else ''
        self._clients: dict[str, Any] = {}
        self._statuses: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, '/diagnostics', self._on_diagnostics, 20)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closed = False
        self._waker = self.node.create_guard_condition(lambda: None)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def listen(self, kind: type, topic: str, qos: QoSProfile | int = 1000) -> list[Any]:
        """Return a list that grows with each message, once the topic has a publisher."""
        heard: list[Any] = []
        subscription = self.node.create_subscription(kind, topic, lambda m: heard.append(m), qos)
        wait_for(subscription.get_publisher_count)
        return heard

    def publisher(self, kind: type, topic: str, qos: QoSProfile | int = 10) -> Any:
        """Return a publisher, once it has a subscriber."""
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_for(publisher.get_subscription_count)
        return publisher

    def remove(self, publisher: Any) -> None:
        """Destroy `publisher` between spins: the executor does not survive losing it during one."""
        wait_for(self._executor.create_task(self.node.destroy_publisher, publisher).done)

    def call(self, kind: Any, service: str, **fields: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        wait_for(self._clients[service].service_is_ready)
        reply = self._clients[service].call_async(kind.Request(**fields))
        wait_for(reply.done)
        return reply.result()

    def diagnostics(self, node: str) -> dict[str, str]:
        """Return the next diagnostics of `node`, with their summary under 'message'."""
        self._statuses.pop(self._prefix + node, None)
        status = wait_for(lambda: self._statuses.get(self._prefix + node))
        return {'message': status.message} | {each.key: each.value for each in status.values}

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._statuses.update({status.name: status for status in message.status})

    def _spin(self) -> None:
        while not self._closed:
            self._executor.spin_once()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._waker.trigger()
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()
