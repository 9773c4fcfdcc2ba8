"""`model …`: look into a model file of rooms or of pipes, and take lessons back."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oisvm_place.cli.options import Commands, print_result
from oisvm_place.errors import InputError

if TYPE_CHECKING:
    from oisvm_place.teaching.ledger import Ledger
    from oisvm_place.teaching.teachable import Teachable

BACKUPS_KEEP_IT = 'Backups made earlier still hold it.'


def add_commands(commands: Commands) -> None:
    about = commands.add_parser('model', help='list, undo, rename, forget and back up lessons')
    actions = about.add_subparsers(required=True, metavar='COMMAND')

    def action(name: str, run: Callable[..., None], help: str) -> argparse.ArgumentParser:
        parser = actions.add_parser(name, help=help, description=help)
        parser.add_argument('model', type=Path, metavar='MODEL', help='a model file')
        parser.set_defaults(run=run)
        return parser

    show = action('show', _show, 'list the settings, labels and lessons')
    show.add_argument('--json', action='store_true', help='print the result as JSON')
    undo = action('undo', _undo, 'erase a lesson')
    undo.add_argument('lesson', type=int, nargs='?', help='its id (default: the latest)')
    rename = action('rename', _rename, 'rename a label, or merge it into another')
    rename.add_argument('old')
    rename.add_argument('new')
    action('forget', _forget, 'erase every lesson of a label').add_argument('label')
    backup = action('backup', _backup, 'copy the model, also while a node uses it')
    backup.add_argument('copy', type=Path, nargs='?', help='default: a dated file beside it')
    labels = action('labels', _labels, 'write the lessons as labels for the recorded tour')
    labels.add_argument('output', type=Path, nargs='?', help='default: standard output')


def _show(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.scores import text_table

    with _ledger(args.model) as ledger:
        syllabus = ledger.syllabus()
        settings = ledger.file.settings(binding=True) | ledger.file.settings(binding=False)
    labels = syllabus.label_counts()
    lessons = [
        (lesson.label, lesson.id, lesson.samples, datetime.fromtimestamp(int(lesson.taught_at)))
        for lesson in syllabus.lessons
    ]
    parts = [
        ' '.join(f'{name}:={value}' for name, value in settings.items() if value),
        text_table([('label', 'samples'), *labels.items()]),
        text_table([('label', 'lesson', 'samples', 'taught'), *lessons]),
    ]
    result = {'settings': settings, 'labels': labels, 'lessons': [*map(asdict, syllabus.lessons)]}
    print_result(args, result, '\n\n'.join(parts) if lessons else f'{args.model} has no lessons.')


def _undo(args: argparse.Namespace) -> None:
    with _owner(args.model) as owner:
        lesson = owner.undo(args.lesson)
    print(f'Undid lesson {lesson.id}: {lesson.label}, {lesson.samples} samples. {BACKUPS_KEEP_IT}')


def _rename(args: argparse.Namespace) -> None:
    with _owner(args.model) as owner:
        count = owner.rename(args.old, args.new)
    print(f'Renamed {args.old} to {args.new} in {_lessons(count)}.')


def _forget(args: argparse.Namespace) -> None:
    with _owner(args.model) as owner:
        count = owner.forget(args.label)
    print(f'Forgot {args.label} and its {_lessons(count)}. {BACKUPS_KEEP_IT}')


def _backup(args: argparse.Namespace) -> None:
    from oisvm_place.teaching.backup import back_up

    with _ledger(args.model) as ledger:
        print(back_up(ledger.file, args.copy))


def _labels(args: argparse.Namespace) -> None:
    from oisvm_place.recordings.csv_text import write_csv
    from oisvm_place.recordings.labels import Interval, write_labels
    from oisvm_place.teaching.intervals import labeled_intervals

    if args.output and args.output.exists():
        raise InputError(f'{args.output} exists already. Move it, or choose another name.')
    with _ledger(args.model) as ledger:
        lessons = ledger.lessons()
    if untimed := sum(lesson.start is None for lesson in lessons):
        print(f'Left out {_lessons(untimed)} whose images had no stamps.', file=sys.stderr)
    intervals = labeled_intervals(lessons)
    if args.output:
        write_labels(args.output, intervals)
    else:
        write_csv(sys.stdout, Interval._fields, intervals)


def _lessons(count: int) -> str:
    return f'{count} lesson{"" if count == 1 else "s"}'


@contextmanager
def _ledger(path: Path) -> 'Iterator[Ledger]':
    from oisvm_place.teaching.ledger import Ledger
    from oisvm_place.teaching.model_file import ModelFile

    with closing(ModelFile(path, access='read')) as file:
        yield Ledger(file)


def _owner(path: Path) -> 'Teachable[Any]':
    """Open the model as what it is, so that it is trained again before a node needs it."""
    import oisvm_place

    with _ledger(path) as ledger:
        signature = ledger.file.settings(binding=True)
    if not signature:
        raise InputError(f'{path} has no lessons.')
    kind = oisvm_place.RoomRecognizer if 'cues' in signature else oisvm_place.PipeInspector
    return kind(model_file=path)
