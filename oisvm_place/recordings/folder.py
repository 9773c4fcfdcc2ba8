"""A folder of `<label>/<image>`. Images that lie directly inside have no label."""

import os
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.labels import Spellings
from oisvm_place.recordings.base import Recording
from oisvm_place.recordings.folder_poses import read_poses
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.labels import Interval, intervals_of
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
        self._poses = read_poses(path, files)

    def frames(self) -> Iterator[Frame]:
        # Time starts one period in, since a stamp of zero means that there is none.
        for count, parts in enumerate(self._files, start=1):
            load = partial(read_image, self.path.joinpath(*parts))
            yield Frame(count / RATE, self._labels.get(parts[0]), self._poses.get(parts), load)

    def frame_count(self) -> int:
        return len(self._files)

    def intervals(self) -> list[Interval]:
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
