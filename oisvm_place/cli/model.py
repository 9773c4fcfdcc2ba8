"""`model …`: look into a model file of rooms or of pipes, and take lessons back."""

import argparse
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli.options import Commands, print_result
from oisvm_place.errors import InputError

if TYPE_CHECKING:
    from oisvm_place.store.lesson_store import LessonStore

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

    with _store(args.model) as store:
        contents = store.contents
    settings = {**contents.signature, **contents.settings} if contents.members else {}
    labels = contents.label_counts()
    lessons = [
        (lesson.label, lesson.id, lesson.samples, datetime.fromtimestamp(int(lesson.taught_at)))
        for lesson in contents.lessons.values()
    ]
    parts = [
        ' '.join(f'{name}:={value}' for name, value in settings.items() if value),
        text_table([('label', 'samples'), *labels.items()]),
        text_table([('label', 'lesson', 'samples', 'taught'), *lessons]),
    ]
    listed = [*map(asdict, contents.lessons.values())]
    result = {'settings': settings, 'labels': labels, 'lessons': listed}
    print_result(args, result, '\n\n'.join(parts) if lessons else f'{args.model} has no lessons.')


def _undo(args: argparse.Namespace) -> None:
    with _store(args.model, 'write') as store:
        lesson = store.undo(args.lesson)
    print(f'Undid lesson {lesson.id}: {lesson.label}, {lesson.samples} samples. {BACKUPS_KEEP_IT}')


def _rename(args: argparse.Namespace) -> None:
    with _store(args.model, 'write') as store:
        count = store.rename(args.old, args.new)
    print(f'Renamed {args.old} to {args.new} in {_lessons(count)}.')


def _forget(args: argparse.Namespace) -> None:
    with _store(args.model, 'write') as store:
        count = store.forget(args.label)
    print(f'Forgot {args.label} and its {_lessons(count)}. {BACKUPS_KEEP_IT}')


def _backup(args: argparse.Namespace) -> None:
    from oisvm_place.store.backup import back_up

    with _store(args.model) as store:
        print(back_up(store.file, args.copy))


def _labels(args: argparse.Namespace) -> None:
    from oisvm_place.recordings.csv_text import write_csv
    from oisvm_place.recordings.labels import Interval, without_overlaps, write_labels

    if args.output and args.output.exists():
        raise InputError(f'{args.output} exists already. Move it, or choose another name.')
    with _store(args.model) as store:
        lessons = store.contents.lessons.values()
    if untimed := sum(lesson.start is None for lesson in lessons):
        print(f'Left out {_lessons(untimed)} whose images had no stamps.', file=sys.stderr)
    intervals = without_overlaps(
        Interval(*span, each.label) for each in lessons for span in each.spans
    )
    if args.output:
        write_labels(args.output, intervals)
    else:
        write_csv(sys.stdout, Interval._fields, intervals)


def _lessons(count: int) -> str:
    return f'{count} lesson{"" if count == 1 else "s"}'


def _store(path: Path, access: str = 'read') -> 'closing[LessonStore]':
    """Nothing is trained, so any sound file opens. The next start learns what has changed."""
    from oisvm_place.store.lesson_store import LessonStore

    if not path.expanduser().exists():
        raise InputError(f'There is no model file at {path}.')
    return closing(LessonStore(path, access))
