"""What the experiments' commands share: where their work runs, and where their results go."""

import argparse
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oisvm_place.cli.options import print_result, progress
from oisvm_place.errors import InputError
from oisvm_place.files import write_whole

if TYPE_CHECKING:
    from oisvm_place.experiments.jobs import Jobs
    from oisvm_place.report import Page


def add_experiment_options(parser: argparse.ArgumentParser, report: str) -> None:
    """Add the options that `jobs_of` and `publish` read. `report` is the default file name."""
    group = parser.add_argument_group('work and results')
    group.add_argument(
        '--report',
        type=Path,
        default=report,
        metavar='FILE',
        help='the HTML report; its numbers go beside it as JSON (default: %(default)s)',
    )
    group.add_argument('--json', action='store_true', help='print the numbers as JSON')
    where = group.add_mutually_exclusive_group()
    where.add_argument(
        '--jobs', type=int, default=-1, metavar='N', help='processes (default: one for each core)'
    )
    where.add_argument('--scheduler', metavar='ADDRESS', help='run on this Dask cluster instead')
    kept = group.add_mutually_exclusive_group()
    kept.add_argument(
        '--cache',
        type=Path,
        metavar='DIR',
        help='where finished work is kept for reuse (default: ~/.cache/oisvm_place/experiments)',
    )
    kept.add_argument('--no-cache', action='store_true', help='neither keep nor reuse any work')


def add_split_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--random-split',
        action='store_true',
        help='split at random, as the paper does; near copies then land on both sides',
    )


def jobs_of(args: argparse.Namespace) -> 'Jobs':
    """Return the jobs that the options ask for, once it is clear that the report has a place."""
    from oisvm_place.experiments.jobs import Jobs

    check_output(args.report, '--report', ('.html', '.htm'))
    home = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache')
    cache = args.cache or home / 'oisvm_place' / 'experiments'
    return Jobs(args.jobs, args.scheduler, None if args.no_cache else cache, progress)


def check_output(path: Path, option: str, suffixes: tuple[str, ...]) -> None:
    """Refuse now a file that could not be written after the work."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(
            f'{option} must name a file that ends in {" or ".join(suffixes)}, not {path}.'
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f'{path} cannot be written. Give another with {option}.')


def publish(args: argparse.Namespace, result: Mapping[str, Any], page: 'Page', text: str) -> None:
    """Write the report and its numbers, and print the summary."""
    numbers = args.report.with_suffix('.json')
    write_whole(numbers, json.dumps(result, indent=2, ensure_ascii=False) + '\n')
    page.save(args.report)
    print_result(args, result, f'{text}\n\nWrote {args.report} and {numbers}.')
