"""`rooms map`."""

import argparse
import json
import sys
from pathlib import Path

from oisvm_place.cli.models import open_store
from oisvm_place.cli.options import FILE, Commands
from oisvm_place.errors import InputError
from oisvm_place.files import write_whole


def add_commands(commands: Commands) -> None:
    about = "write the outlines of a model's rooms as GeoJSON"
    parser = commands.add_parser('map', help=about, description=about)
    parser.add_argument('model', type=Path, metavar='MODEL', help='it is not changed')
    parser.add_argument(
        '--map', **FILE, help="Nav2's map.yaml; without it, outlines lie around the taught poses"
    )
    parser.add_argument('--output', **FILE, help='default: standard output')
    parser.set_defaults(run=_map)


def _map(args: argparse.Namespace) -> None:
    from oisvm_place.rooms.mapper import MapMaker
    from oisvm_place.rooms.occupancy import read_map

    with open_store(args.model, 'read') as store:
        contents = store.contents
    if store.kind == 'pipes':
        raise InputError(f'{args.model} is a model of pipes, which has no rooms.')
    for kept in filter(None, [args.model, args.map]):
        if args.output and args.output.resolve() == kept.resolve():
            raise InputError(f'--output would overwrite {kept}. Give another file.')
    grid = read_map(args.map) if args.map else None
    rooms = MapMaker(grid).rooms(contents)
    if not rooms.outlines and (rooms.left_out or rooms.spots.labels):
        raise InputError(f'The rooms of {args.model} were not taught on the map {args.map}.')
    if not rooms.outlines:
        raise InputError(f'{args.model} has no lesson with poses in the frame {rooms.frame}.')
    text = json.dumps(rooms.geojson(), ensure_ascii=False) + '\n'
    if args.output:
        write_whole(args.output, text)
    else:
        sys.stdout.write(text)
    table = sys.stdout if args.output else sys.stderr
    for label in contents.label_counts():
        outline = rooms.outlines.get(label)
        size = f'{outline.area:7.1f} m²' if outline else 'not on map'
        print(f'{size}  {label}', file=table)
