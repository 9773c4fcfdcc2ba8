"""Which pose, or which roll, goes with a frame or a scan."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar('T')


class SideInput(Generic[T]):
    """The latest message of a topic stands for `lifetime` seconds from its arrival.

    AMCL's must last, as it is silent while the robot stands. Only a message that is asked for
    goes through `convert`, so a fast topic costs little.
    """

    def __init__(self, convert: Callable[[Any], T], lifetime: float = math.inf) -> None:
        self._convert = convert
        self._lifetime = lifetime
        self._unread: Any = None
        self._value: T | None = None
        self._expiry = -math.inf

    def add(self, message: Any, arrival: float) -> None:
        self._unread, self._value, self._expiry = message, None, arrival + self._lifetime

    def at(self, arrival: float) -> T | None:
        """Return the value for a frame or scan that arrives now, by the clock of `add`.

        A message that `convert` refuses raises its error once, and leaves no value.
        """
        if arrival >= self._expiry:
            return None
        if self._unread is not None:
            message, self._unread = self._unread, None
            self._value = self._convert(message)
        return self._value
