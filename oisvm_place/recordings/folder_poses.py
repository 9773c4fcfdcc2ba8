"""A folder's poses.csv: `file,x,y,yaw`, in the frame `map`."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.recordings.csv_text import read_named_rows
from oisvm_place.sensors.pose import Pose

Parts = tuple[str, ...]
_NUMBERS = ('x', 'y', 'yaw')


def read_poses(folder: Path, images: Sequence[Parts]) -> dict[Parts, Pose]:
    """Return the pose of each of `images` that has one. An image is its path below `folder`."""
    path = folder / 'poses.csv'
    if not path.exists():
        return {}
    by_ending = defaultdict(list)
    for image in images:
        for start in range(len(image)):
            by_ending[_key(image[start:])].append(image)
    poses: dict[Parts, Pose] = {}
    absent = []
    for row in read_named_rows(path, ('file', *_NUMBERS)):
        name = row.text('file')
        given = _key(name.replace('\\', '/').split('/'))
        # The longest ending that fits: the file may have moved to the folder of another label.
        found = next(filter(None, (by_ending.get(given[n:]) for n in range(len(given)))), [])
        exact = [image for image in found if _key(image) == given[-len(image) :]]
        if len(exact or found) > 1 and len(given) == 1:
            raise row.error(f'several images are called {name}. Write {"/".join(found[0])}.')
        if len(exact or found) != 1:
            absent.append(name)
        elif any(map(row.text, _NUMBERS)):
            x, y, yaw = (row.number(column, needed=True) for column in _NUMBERS)
            if poses.setdefault((exact or found)[0], pose := Pose(x, y, yaw)) != pose:
                raise row.error(f'{name} has another pose above. Delete one.')
    if absent and not poses:
        raise InputError(f'{path} names no image of its folder. Its first is {absent[0]!r}.')
    log = logging.getLogger(__name__)
    if absent:
        log.warning('Warning: %s names %d absent images, such as %s.', path, len(absent), absent[0])
    if any(abs(pose.yaw) > 2 * math.pi + 0.01 for pose in poses.values()):
        log.warning('Warning: %s has a yaw past 2π. It is read as radians, not degrees.', path)
    return poses


def _key(parts: Sequence[str]) -> Parts:
    return tuple(unicodedata.normalize('NFC', part).casefold() for part in parts)
