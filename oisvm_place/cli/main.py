"""The entry point. Commands import their libraries when they run, so that help comes at once."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from oisvm_place.cli import (
    convert,
    embedding,
    label,
    model,
    pipes,
    pipes_compare,
    pipes_diff,
    rooms,
    rooms_idol2,
    rooms_map,
    simulate,
    tune,
)
from oisvm_place.errors import InputError


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog='oisvm-place',
        description='Teach, run and evaluate room recognition and pipe inspection on recordings.',
    )
    commands = root.add_subparsers(required=True, metavar='COMMAND')

    about_rooms = commands.add_parser('rooms', help='recognize rooms in camera recordings')
    room_commands = about_rooms.add_subparsers(required=True, metavar='COMMAND')
    rooms.add_commands(room_commands)
    rooms_map.add_commands(room_commands)
    tune.add_rooms_command(room_commands)
    rooms_idol2.add_commands(room_commands)

    about_pipes = commands.add_parser('pipes', help='find defects in LiDAR recordings of pipes')
    pipe_commands = about_pipes.add_subparsers(required=True, metavar='COMMAND')
    pipes.add_commands(pipe_commands)
    pipes_diff.add_commands(pipe_commands)
    tune.add_pipes_command(pipe_commands)
    pipes_compare.add_commands(pipe_commands)

    for module in (label, model, convert, simulate, embedding):
        module.add_commands(commands)
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    # The matrices are small, so BLAS threads cost more than they gain.
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
    logging.basicConfig(format='%(message)s')
    logging.getLogger('oisvm_place').setLevel(logging.INFO)
    try:
        args.run(args)
        sys.stdout.flush()
    except (InputError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f'oisvm-place: {error}', file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and print the exception.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
