"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.recordings.items import Frame, Sweep
from oisvm_place.recordings.labels import Interval, Span, labels_path


class Seeker(NamedTuple):
    """A recording's pictures in any order, for one thread at a time."""

    span: Span  # The first and the last stamp.
    image_at: Callable[[float], Image]  # The first picture from a stamp on, or else the last.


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

    def seeking(self) -> AbstractContextManager[Seeker]:
        raise InputError(
            f'{self.path} has its labels in its file names. To change them, `convert` it to a bag.'
        )

    @cached_property
    def labels_file(self) -> Path:
        """Where its labels are, or would be."""
        return labels_path(self.path)

    @abstractmethod
    def intervals(self) -> list[Interval]:
        """Return the labeled stretches in time order: none, if the recording is unlabeled."""
