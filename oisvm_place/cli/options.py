"""What the commands share: options made from settings, progress bars and results."""

import argparse
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from oisvm_place.settings import Settings

T = TypeVar('T')
Commands: TypeAlias = 'argparse._SubParsersAction[argparse.ArgumentParser]'
FILE: dict[str, Any] = {'type': Path, 'metavar': 'FILE'}


def several_paths(metavar: str) -> dict[str, Any]:
    """Return the keywords of an argument that takes paths, and may be repeated."""
    return {'nargs': '+', 'type': Path, 'metavar': metavar, 'action': 'extend', 'default': []}


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    """Add an option for each setting of `kind`, and `--params` for a file of them."""
    group = parser.add_argument_group('settings')
    group.add_argument(
        '--params', type=Path, metavar='FILE', help='a ROS parameter file to take settings from'
    )
    defaults = kind().as_text(declared.name for declared in kind.declared())
    for declared in kind.declared():
        choices = f'{", ".join(declared.choices)}; ' if declared.choices else ''
        default = defaults[declared.name] or 'none'
        shape: dict[str, Any] = {'metavar': 'A,B' if declared.many else 'X'}
        if declared.kind is bool:
            shape = {'action': argparse.BooleanOptionalAction}
        group.add_argument(
            f'--{declared.name.replace("_", "-")}',
            dest=declared.name,
            help=f'{declared.help} ({choices}default: {default})'.replace('%', '%%'),
            **shape,
        )


def given_settings(args: argparse.Namespace, kind: type[Settings]) -> dict[str, Any]:
    """Return the settings that the user gave. An option wins over the parameter file."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    if args.params:
        from oisvm_place.cli.parameter_file import read_parameters

        given = read_parameters(args.params, [d.name for d in kind.declared()]) | given
    return {d.name: d.clean(given[d.name]) for d in kind.declared() if d.name in given}


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Return `items`, with a progress bar if someone is watching."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, description, total, leave=False)


def print_result(args: argparse.Namespace, result: Mapping[str, Any], text: str) -> None:
    print(json.dumps(result, indent=2, ensure_ascii=False) if args.json else text)
