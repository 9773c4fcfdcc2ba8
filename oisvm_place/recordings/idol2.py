"""The KTH-IDOL2 data set, whose file names hold each frame's time, room and pose."""

import re
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.recordings.base import Recording
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.labels import Interval, intervals_of
from oisvm_place.sensors.compressed import decode_image, read_image
from oisvm_place.sensors.pose import Pose

ROBOTS = ('dum', 'min')
LIGHTINGS = ('cloudy', 'night', 'sunny')
ROOMS = {
    'BO': 'one-person office',
    'CR': 'corridor',
    'EO': 'two-person office',
    'KT': 'kitchen',
    'PA': 'printer area',
}
TAR_SUFFIXES = ('.tar', '.tar.gz', '.tgz', '.tar.bz2', '.tar.xz')

_NUMBER = r'([-+]?\d+(?:\.\d*)?(?:e[-+]?\d+)?)'
_FRAME = re.compile(
    rf't{_NUMBER}_r([A-Z]+)_x{_NUMBER}_y{_NUMBER}_a{_NUMBER}\.(?:png|jpe?g)', re.IGNORECASE
)
_SEQUENCE = re.compile(rf'({"|".join(ROBOTS)})_({"|".join(LIGHTINGS)})([1-4])')


class FrameName(NamedTuple):
    stamp: float
    label: str
    pose: Pose


class Idol2Sequence(NamedTuple):
    """One drive, such as dum_cloudy1, in a folder or a tar file."""

    robot: str
    lighting: str
    number: int
    path: Path


def parse_name(name: str) -> FrameName | None:
    """Return what a frame's file name says, or None for any other file."""
    match = _FRAME.fullmatch(name)
    if match is None:
        return None
    stamp, room, x, y, yaw = match.groups()
    label = ROOMS.get(room.upper(), room)
    return FrameName(float(stamp), label, Pose(float(x), float(y), float(yaw)))


def file_name(stamp: float, room_code: str, pose: Pose) -> str:
    return f't{stamp:.6f}_r{room_code}_x{pose.x:g}_y{pose.y:g}_a{pose.yaw:g}.png'


def sequences_in(folder: Path) -> list[Idol2Sequence]:
    """Return the sequences in `folder`, sorted. An unpacked one is preferred to its tar file."""
    found = {}
    for path in sorted(folder.glob('*_*'), key=Path.is_dir):
        match = _SEQUENCE.match(path.name)
        if match and path.name[match.end() :] in (('',) if path.is_dir() else TAR_SUFFIXES):
            found[match[0]] = Idol2Sequence(match[1], match[2], int(match[3]), path)
    return sorted(found.values())


def find_sequences(folder: str | Path) -> list[Idol2Sequence]:
    """Return the sequences in `folder`, and refuse one that has none."""
    if sequences := sequences_in(Path(folder)):
        return sequences
    raise InputError(
        f'There is no IDOL2 sequence in {folder}. '
        'It should hold folders or tar files with names such as dum_cloudy1.'
    )


def frame_folder(path: Path) -> Path | None:
    """Return the folder that holds a sequence's frames, or None if `path` is no sequence."""
    for folder in (path, path / 'png'):
        if folder.is_dir() and any(parse_name(file.name) for file in folder.iterdir()):
            return folder
    return None


class _Idol2Recording(Recording):
    def __init__(self, path: Path, files: Iterable[str]) -> None:
        super().__init__(path)
        # Where a frame is there in two formats, PNG sorts last and stays.
        named = {parse_name(file.rpartition('/')[2]): file for file in sorted(files)}
        self._files = sorted((name, file) for name, file in named.items() if name)

    def frame_count(self) -> int:
        return len(self._files)

    def intervals(self) -> list[Interval]:
        return intervals_of((name.stamp, name.label) for name, _ in self._files)


class Idol2Folder(_Idol2Recording):
    def __init__(self, path: Path, frames: Path) -> None:
        super().__init__(path, (file.name for file in frames.iterdir()))
        self._folder = frames

    def frames(self) -> Iterator[Frame]:
        for name, file in self._files:
            yield Frame(*name, partial(read_image, self._folder / file))


class Idol2Tar(_Idol2Recording):
    """A sequence that is read from its archive, in which frames lie in any order."""

    def __init__(self, path: Path) -> None:
        with _archive(path) as tar:
            self._extents = {m.name: (m.offset_data, m.size) for m in tar if m.isfile()}
        super().__init__(path, self._extents)
        if not self._files:
            raise InputError(f'{path} has no IDOL2 frames. If it is another recording, unpack it.')
        folders = sorted({str(PurePosixPath(file).parent) for _, file in self._files})
        if len(folders) > 1:
            raise InputError(f'{path} has several sequences: {", ".join(folders)}. Unpack it.')

    def frames(self) -> Iterator[Frame]:
        with self._seekable() as archive:
            for name, file in self._files:
                offset, size = self._extents[file]
                archive.seek(offset)
                yield Frame(*name, partial(decode_image, archive.read(size), f'{self.path}/{file}'))

    @contextmanager
    def _seekable(self) -> Iterator[IO[bytes]]:
        if self.path.suffix.lower() == '.tar':
            with self.path.open('rb') as file:
                yield file
            return
        # Each step back in a compressed stream would decompress it again from its start.
        with tempfile.TemporaryFile() as unpacked:
            with _archive(self.path) as tar:
                tar.fileobj.seek(0)
                unpacked.writelines(iter(partial(tar.fileobj.read, 2**20), b''))
            yield unpacked


@contextmanager
def _archive(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(path, 'r:' if path.suffix.lower() == '.tar' else 'r:*') as tar:
            yield tar
    except (tarfile.TarError, EOFError, zlib.error):
        raise InputError(f'{path} is damaged or incomplete. Download it again.') from None
