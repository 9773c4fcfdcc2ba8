"""`pipes diff`."""

import argparse
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli.options import (
    FILE,
    Commands,
    add_settings,
    given_settings,
    print_result,
    progress,
)
from oisvm_place.errors import InputError
from oisvm_place.pipes.settings import PipeSettings

if TYPE_CHECKING:
    from oisvm_place.pipes.survey.diff.saved import SavedSurvey


def add_commands(commands: Commands) -> None:
    diff = commands.add_parser('diff', help='list what is new, grown and gone since a survey')
    either = 'a folder that `pipes inspect` wrote, its findings.csv, or a bag'
    diff.add_argument('old', type=Path, metavar='OLD', help=either)
    diff.add_argument('new', type=Path, metavar='NEW', help='the same for the later survey')
    diff.add_argument(
        '--direction',
        choices=('same', 'opposite'),
        help='the way that NEW was driven (default: whichever fits)',
    )
    diff.add_argument(
        '--output', type=Path, metavar='DIR', help='a folder for changes.html and changes.csv'
    )
    diff.add_argument('--json', action='store_true', help='print the result as JSON')
    diff.add_argument('--model', **FILE, help="a model file that names a bag's findings")
    diff.add_argument('--topic', help='the scan topic, if a bag has several')
    add_settings(diff, PipeSettings)
    diff.set_defaults(run=_diff)


def _diff(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.scores import text_table
    from oisvm_place.files import written_whole
    from oisvm_place.pipes.survey.diff import report
    from oisvm_place.pipes.survey.diff.alignment import align
    from oisvm_place.pipes.survey.diff.changes import CHANGES, changes
    from oisvm_place.recordings.csv_text import save_csv

    for path in (args.old, args.new):
        if not path.exists():
            raise InputError(f'There is no survey or bag at {path}.')
    old, new = _survey(args, args.old), _survey(args, args.new)
    alignment = align(old, new, args.direction and args.direction == 'opposite')
    found = changes(old, new, alignment)
    records, warnings = list(map(report.record, found)), report.warnings(found, alignment)
    lines = [*report.summary(found, alignment), *warnings]
    if found:
        lines[:0] = [text_table([report.HEADER, *report.rows(found)]), '']
    if args.output:
        args.output.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(args.output) as folder:
            folder.mkdir()
            names = [path.resolve().name for path in (args.old, args.new)]
            report.page(names, found, alignment).save(folder / 'changes.html')
            save_csv(folder / 'changes.csv', report.COLUMNS, ([*row.values()] for row in records))
        lines.append(f'Report: {args.output / "changes.html"}')
    result = {
        'direction': 'opposite' if alignment.reverse else 'same',
        'scale': round(alignment.scale, 4),
        'counts': {name: sum(each.change == name for each in found) for name in CHANGES},
        'warnings': warnings,
        'changes': records,
    }
    print_result(args, result, '\n'.join(lines))


def _survey(args: argparse.Namespace, path: Path) -> 'SavedSurvey':
    from oisvm_place.pipes.survey.diff.saved import findings_table, read_survey

    if table := findings_table(path):
        return read_survey(table)
    from oisvm_place.experiments.pipes import open_drive
    from oisvm_place.pipes.inspector import PipeInspector
    from oisvm_place.pipes.survey.codes import CodeTable
    from oisvm_place.pipes.survey.drive import survey_drive
    from oisvm_place.pipes.survey.tables import write_tables

    try:
        drive = open_drive(path, args.topic, labeled=False)
    except InputError as error:
        raise InputError(f'{path} has no findings.csv, and cannot be inspected. {error}') from None
    with PipeInspector(args.model, copy=True, **given_settings(args, PipeSettings)) as inspector:
        sweeps = progress(drive.sweeps(), f'Inspecting {drive.name}', drive.sweep_count())
        survey, _ = survey_drive(drive.name, inspector, sweeps)
    if survey.unit != 'm':
        raise InputError(f'{path} has no odometry, so its places cannot be compared.')
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder), [survey], CodeTable())
        return read_survey(Path(folder, 'findings.csv'))
