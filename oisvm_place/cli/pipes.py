"""`pipes inspect`, `pipes teach` and `pipes evaluate`."""

import argparse
import shlex
from collections.abc import Iterable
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
    inspect.set_defaults(run=_inspect)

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
    from oisvm_place.pipes.survey.report import summary, write_report
    from oisvm_place.pipes.survey.survey import Survey
    from oisvm_place.pipes.survey.tables import write_draft, write_findings

    lessons, drives = _open(args, args.teach), _open(args, args.bags, labeled=False)
    with _inspector(args, copy=True) as inspector:
        args.output.mkdir(parents=True, exist_ok=True)
        _teach_all(inspector, [_sweeps(drive, 'Teaching') for drive in lessons])
        surveys = [
            Survey(name, inspector, _sweeps(drive, 'Inspecting'))
            for name, drive in zip(_names(drives), drives)
        ]
        labels = list(inspector.labels())
    report, table = args.output / 'report.html', args.output / 'findings.csv'
    write_report(report, surveys, labels)
    write_findings(table, surveys)
    drafts = [write_draft(args.output, survey) for survey in surveys]

    model = args.model or 'pipes.oisvm'
    teach = ['oisvm-place', 'pipes', 'teach', args.bags[0], '--labels', drafts[0], '--model', model]
    teach += ['--topic', args.topic] if args.topic else []
    lines = [
        *(f'{survey.name}: {summary(survey)}' for survey in surveys),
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


def _teach(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.pipes import relabeled

    if args.labels and len(args.bags) > 1:
        raise InputError(f'--labels is for one bag, not {len(args.bags)}. Teach them one by one.')
    drives = _open(args, args.bags, labeled=not args.labels)
    if args.labels:
        sweeps = [progress(relabeled(drives[0], args.labels), 'Teaching', drives[0].sweep_count())]
    else:
        sweeps = [_sweeps(drive, 'Teaching') for drive in drives]
    pipes = _inspector(args, copy=False)
    teach_and_report(args, pipes, lambda: _teach_all(pipes, sweeps), 'scans', 'support vectors')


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
