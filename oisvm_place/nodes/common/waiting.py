"""How long a message has waited for its node, under any middleware."""

import math
from collections.abc import Mapping
from typing import Any

DRIFT = 1e-3  # Seconds a second by which two computers' clocks may part.


def arrival_of(info: Mapping[str, Any], now: float) -> float:
    """Return the latest time at which a message can have arrived.

    Fast DDS tells the time. Cyclone DDS tells when the message was taken, and some releases of
    Zenoh a number in another format, which lies far ahead.
    """
    return min(info['received_timestamp'] / 1e9 or now, now)


class WaitingTime:
    """Every middleware tells when a message was sent, though by the sender's clock.

    The quickest message so far shows how far that clock is off, and a slower one has waited.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Call this when even the newest message seems late, as after a clock was set."""
        self._quickest, self._measured_at = math.inf, 0.0

    def of(self, info: Mapping[str, Any], now: float) -> float:
        waited = now - arrival_of(info, now)
        if not info['source_timestamp']:
            return waited
        transit = now - info['source_timestamp'] / 1e9
        drifted = self._quickest + DRIFT * abs(now - self._measured_at)
        self._quickest, self._measured_at = min(drifted, transit - waited), now
        return transit - self._quickest
