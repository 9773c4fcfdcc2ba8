"""Which files make up a bag, also when its metadata.yaml is missing or damaged."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from oisvm_place.errors import InputError

BAG_SUFFIXES = ('.bag', '.bag.active', '.db3', '.mcap', '.zstd')
_METADATA = 'metadata.yaml'
_PART = re.compile(r'(?P<bag>[^.].*?)(_(?P<number>\d+))?\.(db3|mcap)(\.zstd)?')
_LOADER = getattr(yaml, 'CSafeLoader', yaml.SafeLoader)


class Listing(NamedTuple):
    """A bag's files in order, how many messages it says they hold, and what is wrong with it."""

    files: list[Path]
    stated_count: int = 0
    damage: str = ''


def is_bag_folder(folder: Path) -> bool:
    return (folder / _METADATA).exists() or bool(_parts_in(folder))


def whole_bag(path: Path) -> Path:
    """Return the folder of the ROS 2 bag that a file is part of, or else `path` itself."""
    if not (path.is_file() and _PART.fullmatch(path.name)):
        return path
    folder = path.parent
    if listed := _listed(folder):
        return folder if path in listed.files else path
    parts = _parts_in(folder)
    if len(_bags_of(parts)) != 1:
        return path
    # Files such as run_1.mcap and run_2.mcap may as well be separate bags.
    named = folder.resolve().name in (*_bags_of(parts), path.stem) and (
        len(parts) == 1 or _number(parts[0]) == 0
    )
    labeled = len(parts) == 1 and (folder / 'labels.csv').exists()
    return folder if named or labeled or (folder / _METADATA).exists() else path


def list_files(bag: Path) -> Listing:
    if bag.is_file():
        return Listing([bag])
    if listed := _listed(bag):
        files = [file for file in listed.files if file.is_file()]
        absent = [file.name for file in listed.files if file not in files]
        if files:
            damage = f'It lacks {", ".join(absent)}.' if absent else ''
            return Listing(files, listed.stated_count, damage)
    parts = _parts_in(bag)
    if not parts:
        raise InputError(f'{bag} cannot be read as a bag: it has no .mcap or .db3 file.')
    if len(_bags_of(parts)) > 1:
        raise InputError(f'{bag} has the files of several bags. Give one, such as {parts[0]}.')
    state = 'damaged' if (bag / _METADATA).exists() else 'missing'
    damage = f'Its {_METADATA} is {state}, so the end of the recording may be missing too.'
    numbers = [_number(part) for part in parts]
    if gaps := [number + 1 for number in numbers[:-1] if number + 1 not in numbers]:
        damage += f' It has no file number {gaps[0]}.'
    return Listing(parts, 0, damage)


def _listed(folder: Path) -> Listing | None:
    try:
        about = yaml.load((folder / _METADATA).read_bytes(), _LOADER)['rosbag2_bagfile_information']
        files = [folder / Path(name).name for name in about['relative_file_paths']]
        count = int(about['message_count'])
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return None
    # A list that is cut short reads as a sound one, but for the files that it leaves out.
    ours = [part for part in _parts_in(folder) if _bags_of([part]) <= _bags_of(files)]
    whole = {_unpacked(part) for part in ours} <= {_unpacked(file) for file in files}
    return Listing(files, count) if files and whole and all(map(_is_part, files)) else None


def _parts_in(folder: Path) -> list[Path]:
    files = set(filter(_is_part, folder.iterdir()))
    # A recorder deletes a file only once it has compressed all of it.
    parts = [file for file in files if file.suffix != '.zstd' or _unpacked(file) not in files]
    return sorted(parts, key=lambda part: (_number(part), part))


def _is_part(file: Path) -> bool:
    return bool(_PART.fullmatch(file.name))


def _bags_of(files: list[Path]) -> set[str]:
    return {match['bag'] for file in files if (match := _PART.fullmatch(file.name))}


def _number(part: Path) -> int:
    match = _PART.fullmatch(part.name)
    return int(match['number'] or 0) if match else 0


def _unpacked(file: Path) -> Path:
    return file.with_name(file.name.removesuffix('.zstd'))
