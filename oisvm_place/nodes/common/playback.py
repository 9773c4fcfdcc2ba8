"""What the player needs to know of a camera or a LiDAR, and of the nodes that answer it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from rclpy.publisher import Publisher

from oisvm_place.experiments.scores import Confusion
from oisvm_place.recordings.recording import Recording


class Playback(ABC):
    """Publishes a recording as a robot's drivers would."""

    answers: tuple[type, str]  # Their type and topic.
    inner_topics: tuple[str, ...] = ()  # Those between the sensor and the answers.
    noun: str
    rate_limited = False  # Whether the nodes obey `max_rate`.
    restart_service = ''  # To call between two recordings.
    sensor: Publisher

    @abstractmethod
    def items(self, recording: Recording) -> Iterator[Any]: ...

    @abstractmethod
    def publish(self, item: Any) -> None: ...

    @abstractmethod
    def scores(self, top: Confusion, published: Confusion) -> str:
        """Return the figures of the answers' `top_label` and `label`, in one line."""
