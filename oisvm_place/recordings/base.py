"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.labels import Interval


class Recording(ABC):
    """Frames and sweeps in recorded order. Each pass streams them from the disk anew.

    A recording without images has no frames, and one without scans has no sweeps.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.resolve().name
        self.damage: list[str] = []  # What has been found missing so far, in sentences.

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    @abstractmethod
    def frame_count(self) -> int: ...

    def sweeps(self) -> Iterator[Sweep]:
        return iter(())

    def sweep_count(self) -> int:
        return 0

    @abstractmethod
    def intervals(self) -> list[Interval]:
        """Return the labeled stretches in time order: none, if the recording is unlabeled."""
