"""`pipes inspect`, `pipes codes`, `pipes teach` and `pipes evaluate`."""

import argparse
import shlex
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from oisvm_place.cli.lessons import teach_all, teach_and_report
from oisvm_place.cli.options import (
    FILE,
    Commands,
    add_settings,
    given_settings,
    print_result,
    progress,
    several_paths,
)
from oisvm_place.errors import InputError
from oisvm_place.pipes.settings import PipeSettings

if TYPE_CHECKING:
    from oisvm_place.pipes.inspector import PipeInspector
    from oisvm_place.recordings.items import Sweep
    from oisvm_place.recordings.recording import Recording
    from oisvm_place.store.lesson import Lesson

BAGS = several_paths('BAG')
MEANINGS = {
    'defect_accuracy': 'scans told rightly as healthy or not',
    'defect_f1': 'F1 of the same',
    'accuracy': 'scans with the right label',
    'balanced_accuracy': 'the same, with labels weighted equally',
    'learner_defect_accuracy': 'healthy or not, by the SVM alone',
}


def add_commands(commands: Commands) -> None:
    inspect = commands.add_parser('inspect', help='write a report, findings and draft labels')
    inspect.add_argument('bags', **BAGS, help='drives to inspect; they need no labels')
    inspect.add_argument(
        '--output',
        type=Path,
        default=Path('inspection'),
        metavar='DIR',
        help='the folder to write into (default: inspection)',
    )
    about = inspect.add_argument_group('for the report')
    about.add_argument('--asset', default='', metavar='NAME', help="the pipe's name or number")
    about.add_argument('--start-manhole', default='', metavar='NAME', help='where the drive began')
    about.add_argument('--end-manhole', default='', metavar='NAME', help='where it led')
    about.add_argument('--material', default='', metavar='TEXT', help='what the pipe is made of')
    about.add_argument('--date', default='', metavar='TEXT', help="by default, the first scan's")
    about.add_argument(
        '--length', type=float, metavar='METERS', help='the true length, to fit the odometry to'
    )
    about.add_argument('--codes', **FILE, help='codes and grades, as `pipes codes` prints them')
    about.add_argument('--camera-topic', metavar='TOPIC', help='if a bag has several cameras')
    inspect.set_defaults(run=_inspect)

    codes = commands.add_parser('codes', help='print the default codes and grades, to edit')
    codes.set_defaults(run=_print_codes)

    teach = commands.add_parser('teach', help='write or extend a model file that the node loads')
    teach.add_argument('bags', **BAGS, help='labeled drives to learn from')
    teach.add_argument('--model', **FILE, required=True, help='the model file to write or extend')
    teach.add_argument('--labels', **FILE, help="labels to use instead of the one bag's own")
    teach.set_defaults(run=_teach)

    evaluate = commands.add_parser('evaluate', help='teach on some drives, score on others')
    evaluate.add_argument('--test', **BAGS, required=True, help='labeled drives to score')
    evaluate.set_defaults(run=_evaluate)

    for parser in (inspect, evaluate):
        parser.add_argument('--teach', **BAGS, help='labeled drives to learn from first')
        parser.add_argument('--model', **FILE, help='a model file to start from; it is not changed')
    for parser in (inspect, teach, evaluate):
        parser.add_argument('--json', action='store_true', help='print the result as JSON')
        parser.add_argument('--topic', help='the scan topic, if a bag has several')
        add_settings(parser, PipeSettings)


def _inspect(args: argparse.Namespace) -> None:
    from oisvm_place.pipes.survey.codes import CodeTable
    from oisvm_place.pipes.survey.drive import survey_drive
    from oisvm_place.pipes.survey.folder import REPORT, write_folder
    from oisvm_place.pipes.survey.photos import Camera
    from oisvm_place.pipes.survey.summary import summary, warnings
    from oisvm_place.pipes.survey.survey import Details

    if args.length is not None and len(args.bags) > 1:
        raise InputError(f'--length is for one bag, not {len(args.bags)}. Inspect them one by one.')
    if args.length is not None and not args.length > 0:
        raise InputError(f'--length must be meters above 0, not {args.length:g}.')
    if args.output.is_file():
        raise InputError(f'{args.output} is a file. Give --output a folder.')
    codes = CodeTable(args.codes)
    lessons, drives = _open(args, args.teach), _open(args, args.bags, labeled=False)
    cameras = [Camera(drive.path, args.camera_topic) for drive in drives]
    surveys, labelings, photos, failures = [], [], {}, []
    with _inspector(args, copy=True) as inspector:
        _teach_all(inspector, [_sweeps(drive, 'Teaching') for drive in lessons])
        for name, drive, camera in zip(_names(drives), drives, cameras):
            try:
                survey, draft = survey_drive(name, inspector, _sweeps(drive, 'Inspecting'))
            except InputError as error:
                failures.append(str(error))
                continue
            survey = replace(survey, damage=tuple(drive.damage))
            surveys.append(survey.fitted(args.length) if args.length else survey)
            labelings.append(draft)
            photos[name] = camera.photos(survey.findings)
    if not surveys:
        raise InputError('\n'.join(failures))
    details = Details(*(getattr(args, name) for name in Details._fields))
    write_folder(args.output, surveys, codes, details, photos, failures)
    report, table = args.output / REPORT, args.output / 'findings.csv'
    drafts = [draft.write(args.output, survey) for draft, survey in zip(labelings, surveys)]
    if failures:
        raise InputError('\n'.join([*failures, f'The other drives are in {report}.']))

    model = args.model or 'pipes.oisvm'
    teach = ['oisvm-place', 'pipes', 'teach', args.bags[0], '--labels', drafts[0], '--model', model]
    teach += ['--topic', args.topic] if args.topic else []
    lines = [
        *(f'{s.name}: {line}' for s in surveys for line in (summary(s, codes), *warnings(s))),
        f'Report: {report}',
        f'Findings: {table}',
        f'Draft labels: {", ".join(map(str, drafts))}',
        f'To teach, put the right names in a draft and run: {shlex.join(map(str, teach))}',
    ]
    result = {
        'findings': sum(len(survey.findings) for survey in surveys),
        'scans': sum(survey.scans for survey in surveys),
        'skipped': sum(survey.skipped.total() for survey in surveys),
        'report': str(report),
        'table': str(table),
        'drafts': list(map(str, drafts)),
    }
    print_result(args, result, '\n'.join(lines))


def _print_codes(args: argparse.Namespace) -> None:
    from oisvm_place.pipes.survey.codes import DEFAULT_CODES

    print(DEFAULT_CODES.read_text(encoding='utf-8'), end='')


def _teach(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.pipes import relabeled

    if args.labels and len(args.bags) > 1:
        raise InputError(f'--labels is for one bag, not {len(args.bags)}. Teach them one by one.')
    drives = _open(args, args.bags, labeled=not args.labels)
    if args.labels:
        sweeps = [progress(relabeled(drives[0], args.labels), 'Teaching', drives[0].sweep_count())]
    else:
        sweeps = [_sweeps(drive, 'Teaching') for drive in drives]
    pipes = partial(_inspector, args, copy=False)
    teach_and_report(args, pipes, partial(_teach_all, drives=sweeps), 'scans', 'support vectors')


def _evaluate(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.pipes import Evaluation
    from oisvm_place.experiments.scores import percent_table

    lessons, tests = _open(args, args.teach), _open(args, args.test)
    with _inspector(args, copy=True) as inspector:
        _teach_all(inspector, [_sweeps(drive, 'Teaching') for drive in lessons])
        evaluation = Evaluation(inspector)
        for drive in tests:
            evaluation.test(_sweeps(drive, 'Testing on'))
        result = evaluation.result()
    figures = percent_table(result, MEANINGS, digits=2)
    sizes = '{samples} scans tested and {skipped} skipped, with {model_size} support vectors.'
    text = f'{evaluation.confusion.table()}\n\n{sizes.format(**result)}\n{figures}'
    print_result(args, result, text)


def _inspector(args: argparse.Namespace, copy: bool) -> 'PipeInspector':
    from oisvm_place.pipes.inspector import PipeInspector

    return PipeInspector(args.model, copy=copy, **given_settings(args, PipeSettings))


def _open(args: argparse.Namespace, paths: list[Path], labeled: bool = True) -> 'list[Recording]':
    from oisvm_place.experiments.pipes import open_drive

    return [open_drive(path, args.topic, labeled) for path in paths]


def _names(drives: 'list[Recording]') -> list[str]:
    """Return the drives' names, numbered if any two are the same."""
    names = [drive.name for drive in drives]
    unique = len(set(names)) == len(names)
    return names if unique else [f'{number}-{name}' for number, name in enumerate(names, 1)]


def _teach_all(inspector: 'PipeInspector', drives: 'list[Iterable[Sweep]]') -> 'list[Lesson]':
    why_none = 'no scan of a pipe has a label other than unclassified'
    return teach_all(inspector, map(inspector.teach, drives), why_none)


def _sweeps(drive: 'Recording', doing: str) -> 'Iterable[Sweep]':
    return progress(drive.sweeps(), f'{doing} {drive.name}', drive.sweep_count())
