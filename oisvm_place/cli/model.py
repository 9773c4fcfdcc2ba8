"""`model …`: look into a model file of rooms or of pipes, and take lessons back."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli import model_cues, model_merge
from oisvm_place.cli.models import open_store, settings_of
from oisvm_place.cli.options import Commands, print_result
from oisvm_place.errors import InputError
from oisvm_place.teaching.wording import counted, described, forgot_self_taught, relabeled

if TYPE_CHECKING:
    from oisvm_place.kernels.base import Kernel

BACKUPS_KEEP_IT = 'Backups made earlier still hold it.'


def add_commands(commands: Commands) -> None:
    about = commands.add_parser('model', help='list, mend, erase, merge and back up lessons')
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
    relabel = action('relabel', _relabel, 'give a whole lesson another label')
    relabel.add_argument('lesson', type=int, help='its id')
    relabel.add_argument('label')
    rename = action('rename', _rename, 'rename a label, or merge it into another')
    rename.add_argument('old')
    rename.add_argument('new')
    action('forget', _forget, 'erase every lesson of a label').add_argument('label')
    action('forget-self-taught', _forget_self_taught, 'erase all that the robot taught itself')
    backup = action('backup', _backup, 'copy the model, also while a node uses it')
    backup.add_argument('copy', type=Path, nargs='?', help='default: a dated file beside it')
    labels = action('labels', _labels, 'write the lessons as labels for the recorded tour')
    labels.add_argument('output', type=Path, nargs='?', help='default: standard output')
    model_merge.add_command(actions)
    model_cues.add_command(actions)


def _show(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.scores import text_table
    from oisvm_place.teaching.disagreement import disagreement

    with open_store(args.model) as store, store.file.transaction():
        contents = store.contents
        settings = {**contents.signature, **contents.settings} if contents.members else {}
        shares = disagreement(store, _kernel(store.kind, settings))
    labels = contents.label_counts()
    lessons = [
        (
            lesson.label,
            lesson.id,
            lesson.samples,
            datetime.fromtimestamp(int(lesson.taught_at)),
            f'{shares[lesson.id]:.1%}',
            lesson.conflict or '-',
        )
        for lesson in contents.lessons.values()
        if not lesson.by_robot
    ]
    parts = [
        ' '.join(f'{name}:={value}' for name, value in settings.items() if value),
        text_table([('label', 'samples'), *labels.items()]),
        text_table(
            [('label', 'lesson', 'samples', 'taught', 'disagreement', 'conflict'), *lessons]
        ),
    ]
    if own := contents.by_robot:
        samples = counted(sum(lesson.samples for lesson in own), 'sample')
        parts.append(f'The robot taught itself {samples} in {_lessons(len(own))}.')
    listed = [asdict(x) | {'disagreement': shares[x.id]} for x in contents.lessons.values()]
    result = {'settings': settings, 'labels': labels, 'lessons': listed}
    print_result(args, result, '\n\n'.join(parts) if lessons else f'{args.model} has no lessons.')


def _kernel(kind: str, stored: dict[str, str]) -> 'Kernel':
    from oisvm_place.features.cues import cue_kernel
    from oisvm_place.pipes.learning import pipe_kernel

    settings = settings_of(kind, stored)
    return pipe_kernel(settings) if kind == 'pipes' else cue_kernel(settings)


def _undo(args: argparse.Namespace) -> None:
    with open_store(args.model, 'write') as store:
        lesson = store.undo(args.lesson)
    print(f'Undid {described(lesson)}. {BACKUPS_KEEP_IT}')


def _relabel(args: argparse.Namespace) -> None:
    with open_store(args.model, 'write') as store:
        lesson = store.relabel(args.lesson, args.label)
    print(relabeled(lesson))


def _rename(args: argparse.Namespace) -> None:
    with open_store(args.model, 'write') as store:
        count = store.rename(args.old, args.new)
    print(f'Renamed {args.old} to {args.new} in {_lessons(count)}.')


def _forget(args: argparse.Namespace) -> None:
    with open_store(args.model, 'write') as store:
        count = store.forget(args.label)
    print(f'Forgot {args.label} and its {_lessons(count)}. {BACKUPS_KEEP_IT}')


def _forget_self_taught(args: argparse.Namespace) -> None:
    with open_store(args.model, 'write') as store:
        count = store.forget_self_taught()
    print(forgot_self_taught(count))


def _backup(args: argparse.Namespace) -> None:
    from oisvm_place.store.backup import back_up

    with open_store(args.model) as store:
        print(back_up(store.file, args.copy))


def _labels(args: argparse.Namespace) -> None:
    from oisvm_place.recordings.csv_text import write_csv
    from oisvm_place.recordings.labels import Interval, without_overlaps, write_labels

    if args.output and args.output.exists():
        raise InputError(f'{args.output} exists already. Move it, or choose another name.')
    with open_store(args.model) as store:
        lessons = store.contents.by_people.lessons.values()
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
    return counted(count, 'lesson')
