"""Keeps two sensors that share a topic apart."""

import math

HANDOVER_SECONDS = 2.0


class OneSensor:
    """Follows the first frame id on a topic, and another only once that has gone silent."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._frame = ''
        self._heard_at = -math.inf

    def refusal(self, frame: str, arrival: float) -> str:
        """Return why a message is not to be used, or nothing."""
        another = frame and self._frame and frame != self._frame
        if another and arrival - self._heard_at <= HANDOVER_SECONDS:
            return (
                f'Two sensors share {self._topic}: {self._frame} is used, and {frame} is left out. '
                'Give each a topic of its own.'
            )
        self._frame, self._heard_at = frame or self._frame, arrival
        return ''
