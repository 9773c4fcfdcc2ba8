"""A folder of `<label>/<image>`. Images that lie directly inside have no label.

A labels file in the folder takes the place of the folders' names.
"""

import logging
import math
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.labels import Spellings
from oisvm_place.recordings.base import Recording, Seeker
from oisvm_place.recordings.folder_poses import read_poses
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.label_rows import why_no_labels_file
from oisvm_place.recordings.labels import (
    SLACK_SECONDS,
    Interval,
    intervals_of,
    label_at,
    read_labels,
)
from oisvm_place.sensors.compressed import read_image

RATE = 5.0
_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.pgm', '.ppm', '.tif', '.tiff', '.webp')
_LITTER = ('.', '__MACOSX', '@eaDir')


class FolderRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        files = _in_time_order(list(_images_under(path)))
        if not any(len(parts) <= 2 for parts in files):
            advice = 'Give a folder of <label>/<image>, a bag or an IDOL2 sequence.'
            if files:
                advice = f'Did you mean {path.joinpath(*files[0][:-2])}?'
            raise InputError(f'{path} has no images, directly or in folders of labels. {advice}')
        folders = dict.fromkeys(parts[0] for parts in files if len(parts) > 1)
        spellings = Spellings()
        self._labels = {folder: spellings.first(folder) for folder in folders}
        self._files = files
        self._span = 1 / RATE, len(files) / RATE
        self._poses = read_poses(path, files)

    def frames(self) -> Iterator[Frame]:
        # Time starts one period in, since a stamp of zero means that there is none.
        for count, parts in enumerate(self._files, start=1):
            load = partial(read_image, self.path.joinpath(*parts))
            stamp, listed = count / RATE, self._listed
            label = self._labels.get(parts[0]) if listed is None else label_at(listed, stamp)
            yield Frame(stamp, label, self._poses.get(parts), load)

    @contextmanager
    def seeking(self) -> Iterator[Seeker]:
        def image_at(stamp: float) -> Image:
            count = min(max(math.ceil((stamp - SLACK_SECONDS) * RATE), 1), len(self._files))
            return read_image(self.path.joinpath(*self._files[count - 1]))

        yield Seeker(self._span, image_at)

    @cached_property
    def labels_file(self) -> Path:
        """A data set may have a labels.csv of its own kind, which is left alone."""
        usual = super().labels_file
        if usual.exists() and (why := why_no_labels_file(usual)):
            logging.getLogger(__name__).warning('Warning: %s Until then, it is not used.', why)
            return usual.with_name('stretches.csv')
        return usual

    @cached_property
    def _listed(self) -> list[Interval] | None:
        return read_labels(self.labels_file, self._span) if self.labels_file.exists() else None

    def frame_count(self) -> int:
        return len(self._files)

    def intervals(self) -> list[Interval]:
        if self._listed is not None:
            return list(self._listed)
        return intervals_of((frame.stamp, frame.label) for frame in self.frames())


def _images_under(folder: str | Path) -> Iterator[tuple[str, ...]]:
    """Yield the parts of each image's path below `folder`."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(_LITTER):
                continue
            if entry.is_dir():
                yield from ((entry.name, *parts) for parts in _images_under(entry.path))
            elif entry.name.lower().endswith(_SUFFIXES):
                yield (entry.name,)


def _in_time_order(files: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Sort by name across folders, or folder by folder if the names restart in each."""
    names = {parts: _natural(parts[-1].rpartition('.')[0]) for parts in files}
    restarts = len({(parts[:-1], name) for parts, name in names.items()}) > len(set(names.values()))
    if restarts:
        return sorted(files, key=lambda p: ([(_natural(f), f) for f in p[:-1]], names[p], p))
    return sorted(files, key=lambda parts: (names[parts], parts))


def _natural(name: str) -> tuple[str | Decimal, ...]:
    """Return a key by which frame2 comes before frame10, and a Unix time .25 before .3."""
    pieces = re.split(r'(\d{9,}\.\d+|\d+)', unicodedata.normalize('NFC', name).casefold())
    return tuple(Decimal(piece) if index % 2 else piece for index, piece in enumerate(pieces))
