"""`oisvm-place simulate`: recordings of a simulated building or pipe."""

import argparse
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from oisvm_place.cli.options import Commands, add_settings, given_settings, progress
from oisvm_place.errors import InputError
from oisvm_place.files import written_whole
from oisvm_place.limits import MAX_BEAMS, MAX_LABELS
from oisvm_place.settings import Settings, setting

_LIGHTINGS = ('cloudy', 'night', 'sunny')


@dataclass(frozen=True)
class _Tour(Settings):
    seed: int = setting(0, 'Varies the line driven, the sun and the noise', low=0)
    building: int = setting(0, "The building's own seed", low=0)
    rooms: int = setting(5, 'Rooms, the corridor included', low=2, high=MAX_LABELS)
    lighting: str = setting('cloudy', 'Weather and time of day', choices=_LIGHTINGS)
    furnishing: int = setting(0, 'Each number but 0 moves and replaces furniture', low=0)
    frames: int = setting(0, 'Frames in the round trip, at 5 Hz; 0 is 40 a room', low=0)
    width: int = setting(320, 'Of the 4:3 frames, in pixels', low=32, high=8000)
    quality: int = setting(80, 'JPEG quality', low=1, high=100)


@dataclass(frozen=True)
class _Drive(Settings):
    seed: int = setting(0, 'Varies the defects, the sway and the noise', low=0)
    scans: int = setting(1000, 'Scans in the drive', low=1)
    diameter: float = setting(0.6, 'Of the pipe, in meters', low=0.1)
    beams: int = setting(360, 'Beams in a scan', low=16, high=MAX_BEAMS)
    noise: float = setting(0.008, 'Standard deviation of a range, in meters', low=0)
    smallest: float = setting(
        0.0, 'Defect scans shallower than this many times the noise get no label', low=0
    )
    bias: float = setting(0.0, 'Added to every range, in meters', low=-0.05, high=0.05)
    shape: str = setting(
        'round', 'The diameter is its width', choices=('round', 'egg', 'box', 'horseshoe')
    )
    joints: float = setting(0.0, 'Meters between joints; 0 is none', low=0)
    ribs: float = setting(0.0, 'Meters between the ribs of a corrugated wall; 0 is none', low=0)
    ovality: float = setting(0.0, 'The most that sound pipe has, in percent', low=0, high=30)
    silt: float = setting(0.0, 'Its level in the middle third of the drive, in meters', low=0)
    water: float = setting(0.0, 'Its level all along, in meters', low=0)


@dataclass(frozen=True)
class _DataSet(Settings):
    building: int = setting(0, "The building's seed", low=0)
    frames: int = setting(950, 'Frames in each sequence', low=1)
    robots: tuple[str, ...] = setting(('dum', 'min'), 'Low and high camera', choices=('dum', 'min'))
    lightings: tuple[str, ...] = setting(_LIGHTINGS, 'Four sequences each', choices=_LIGHTINGS)


def add_commands(commands: Commands) -> None:
    about = commands.add_parser('simulate', help='record a simulated building or pipe')
    kinds = about.add_subparsers(required=True, metavar='COMMAND')
    _add(kinds, 'rooms', 'a labeled tour of a building, as a bag and a map', _Tour, _write_tour)
    _add(kinds, 'pipe', 'a labeled drive through a pipe, as a ROS 2 bag', _Drive, _write_drive)
    _add(kinds, 'idol2', "a data set with IDOL2's layout and size", _DataSet, _write_data_set)


def _add(
    commands: Commands,
    name: str,
    about: str,
    kind: type[Settings],
    write: Callable[[Path, Any], None],
) -> None:
    def run(args: argparse.Namespace) -> None:
        write(args.out, kind(**given_settings(args, kind)))
        print(f'Wrote {args.out}.')

    parser = commands.add_parser(name, help=about, description=about)
    parser.add_argument('out', type=Path, help='the folder to make')
    add_settings(parser, kind)
    parser.set_defaults(run=run)


def _write_tour(out: Path, tour: _Tour) -> None:
    from oisvm_place.recordings.labels import intervals_of
    from oisvm_place.recordings.writer import BagWriter
    from oisvm_place.rooms.occupancy import MAP_FILE, write_map
    from oisvm_place.simulation.building import FRAMES_PER_ROOM, Building

    count = tour.frames or FRAMES_PER_ROOM * tour.rooms
    building = Building(tour.rooms, tour.building)
    frames = building.tour(
        tour.seed,
        frames=count,
        lighting=tour.lighting,
        furnishing=tour.furnishing,
        size=(tour.width, tour.width * 3 // 4),
    )
    labeled = []
    with BagWriter(out, 'jpeg', tour.quality) as bag:
        for frame in progress(frames, 'Touring', count):
            bag.frame(frame)
            labeled.append((frame.stamp, frame.label))
        bag.labels(intervals_of(labeled))
    write_map(building.map(), out / MAP_FILE)


def _write_drive(out: Path, drive: _Drive) -> None:
    from oisvm_place.simulation.pipe import SCAN_RATE, SPEED, write_drive
    from oisvm_place.simulation.pipe_wall import Pipework, Stretch

    if max(drive.silt, drive.water) > drive.diameter / 3:
        raise InputError(
            f'Silt or water deeper than {drive.diameter / 3:.3g} m would cover the sensor.'
        )
    fields, length = asdict(drive), drive.scans * SPEED / SCAN_RATE
    stretches = (
        Stretch('silt', length / 3, 2 * length / 3, fields.pop('silt'), min(1, length / 9)),
        Stretch('water', -math.inf, math.inf, fields.pop('water')),
    )
    built = {name: fields.pop(name) for name in ('shape', 'joints', 'ribs', 'ovality')}
    pipework = Pipework(**built, stretches=tuple(each for each in stretches if each.size))
    write_drive(out, **fields, pipework=None if pipework == Pipework() else pipework)


def _write_data_set(out: Path, data_set: _DataSet) -> None:
    from oisvm_place.simulation.idol2 import SEQUENCES, write_sequences

    if out.exists() and any(out.iterdir()):
        raise InputError(f'{out} is not empty. Remove it, or choose another name.')
    sequences = [s for s in SEQUENCES if s[0] in data_set.robots and s[1] in data_set.lightings]
    out.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(out) as partial:
        files = write_sequences(partial, sequences, data_set.frames, data_set.building)
        for _ in progress(files, 'Touring', len(sequences) * data_set.frames):
            pass
