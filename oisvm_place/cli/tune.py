"""`rooms tune` and `pipes tune`: a grid search that writes a ROS parameter file."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from oisvm_place.cli.experiment import (
    add_experiment_options,
    add_split_option,
    check_output,
    jobs_of,
    publish,
)
from oisvm_place.cli.options import Commands, add_settings, given_settings
from oisvm_place.errors import InputError
from oisvm_place.experiments.tuning.grid import PIPE_GRID, ROOM_GRID, grid_of
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.settings import Settings


def add_rooms_command(commands: Commands) -> None:
    _add(commands, 'rooms', 'image', RoomSettings, ROOM_GRID).set_defaults(run=_tune_rooms)


def add_pipes_command(commands: Commands) -> None:
    _add(commands, 'pipes', 'scan', PipeSettings, PIPE_GRID).set_defaults(run=_tune_pipes)


def _add(
    commands: Commands, name: str, sensor: str, kind: type[Settings], grid: Mapping[str, Any]
) -> argparse.ArgumentParser:
    about = 'find the best settings by five-fold grid search, and write a ROS parameter file'
    parser = commands.add_parser(
        'tune', help=about, description=f'{about}. A setting given as an option stays fixed.'
    )
    parser.add_argument(
        'recordings', nargs='+', type=Path, metavar='RECORDING', help='labeled recordings'
    )
    parser.add_argument(
        '--output',
        type=Path,
        default=f'{name}-tuned.yaml',
        metavar='FILE',
        help='the parameter file to write (default: %(default)s)',
    )
    parser.add_argument(
        '--grid',
        action='append',
        default=[],
        metavar='NAME=A,B',
        help=f'try these values for one of {", ".join(grid)}; may be repeated',
    )
    parser.add_argument('--topic', help=f'the {sensor} topic, if a bag has several')
    add_split_option(parser)
    add_experiment_options(parser, f'{name}-tuned.html')
    add_settings(parser, kind)
    return parser


def _tune_rooms(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.rooms import open_tour
    from oisvm_place.experiments.tuning.rooms import tune_rooms

    tours = [open_tour(path, args.topic) for path in args.recordings]
    _tune(args, 'Tuning for rooms', RoomSettings, partial(tune_rooms, tours))


def _tune_pipes(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.pipes import open_drive
    from oisvm_place.experiments.tuning.pipes import tune_pipes

    bags = [open_drive(path, args.topic).path for path in args.recordings]
    _tune(args, 'Tuning for pipes', PipeSettings, partial(tune_pipes, bags, args.topic))


def _tune(
    args: argparse.Namespace, title: str, kind: type[Settings], tune: Callable[..., dict[str, Any]]
) -> None:
    from oisvm_place.experiments.tuning import report
    from oisvm_place.features.cues import with_best_cues

    given = given_settings(args, kind)
    fixed = [name for name in given if getattr(args, name) is not None]
    start = with_best_cues(given) if kind is RoomSettings else given
    grid = grid_of(kind(**start), args.grid, fixed)
    check_output(args.output, '--output', ('.yaml', '.yml'))
    if args.params and args.output.exists() and args.output.samefile(args.params):
        raise InputError(f'{args.params} would lose its other parameters. Give another --output.')
    with jobs_of(args) as jobs:
        found = tune(grid, args.random_split, jobs)
    result = {'parameters': given | found['best']['settings'], **found}
    report.write_parameters(args.output, result['parameters'])
    text = f'{report.summary(result)}\n\nThe parameters are in {args.output}.'
    publish(args, result, report.page(title, result), text)
