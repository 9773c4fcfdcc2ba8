"""Opens any kind of recording."""

from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag import BagRecording
from oisvm_place.recordings.bag_folder import BAG_SUFFIXES, is_bag_folder
from oisvm_place.recordings.base import Recording
from oisvm_place.recordings.folder import FolderRecording
from oisvm_place.recordings.idol2 import (
    TAR_SUFFIXES,
    Idol2Folder,
    Idol2Tar,
    frame_folder,
    sequences_in,
)
from oisvm_place.recordings.video import VIDEO_SUFFIXES, VideoRecording

__all__ = ['Recording', 'open_recording']


def open_recording(path: str | Path, topic: str | None = None) -> Recording:
    """Open a folder of images, a video, an IDOL2 sequence or a bag, whose sensor `topic` picks."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f'There is no recording at {path}.')
    if path.is_dir():
        return _open_folder(path, topic)
    if path.name == 'metadata.yaml':
        return BagRecording(path.parent, topic)
    if path.name.endswith(BAG_SUFFIXES):
        return BagRecording(path, topic)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return VideoRecording(path)
    if path.name.lower().endswith(TAR_SUFFIXES):
        return Idol2Tar(path)
    raise InputError(
        f'{path} is not a recording. Give a folder of <label>/<image>, a video, an IDOL2 sequence, '
        'or a bag (its folder, or a .mcap, .db3 or .bag file).'
    )


def _open_folder(path: Path, topic: str | None) -> Recording:
    if is_bag_folder(path):
        return BagRecording(path, topic)
    if frames := frame_folder(path):
        return Idol2Folder(path, frames)
    if bags := sorted(file for file in path.iterdir() if file.name.endswith(BAG_SUFFIXES)):
        raise InputError(f'{path} is a folder of bags. Give one, such as {bags[0]}.')
    if sequences := sequences_in(path):
        raise InputError(f'{path} is a whole data set. Give one sequence: {sequences[0].path}.')
    return FolderRecording(path)
