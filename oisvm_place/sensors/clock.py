"""What the stamps of a stream mean."""

from collections.abc import Callable

REORDERING_SECONDS = 0.25  # Stamps may step back this far without counting as a jump.
UNSTAMPED_SECONDS = 0.2  # Messages with no clock at all count as 5 Hz.


def jumped_back(step: float) -> bool:
    """Say whether a step between two stamps begins another stream, as when a bag loops."""
    return step < -REORDERING_SECONDS


def is_unset(stamp: float) -> bool:
    """Say whether a stamp is what a driver leaves in a header that it does not fill."""
    return stamp == 0


def recorded_stamp(stamp: float, recorded_at: float) -> float:
    """Return the time of a recorded message, wherever in the recording reading began."""
    return recorded_at if is_unset(stamp) else stamp


class StreamClock:
    """The time of each message of one live stream, in seconds.

    One stamp of zero is the start of a clock. More of them are a driver that sets none, and get
    the time from `now`, or else from counting them.
    """

    def __init__(self, now: Callable[[], float] | None = None) -> None:
        self._now = now
        self._unset_in_a_row = 0

    def time_of(self, stamp: float) -> float:
        """Take the next message's stamp."""
        self._unset_in_a_row = self._unset_in_a_row + 1 if is_unset(stamp) else 0
        if self._unset_in_a_row < 2:
            return stamp
        return self._now() if self._now else (self._unset_in_a_row - 1) * UNSTAMPED_SECONDS
