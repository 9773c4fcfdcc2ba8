"""`rooms evaluate`, `rooms teach` and `rooms run`."""

import argparse
import sys
from collections.abc import Iterable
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
from oisvm_place.rooms.settings import RoomSettings

if TYPE_CHECKING:
    from oisvm_place.recordings.items import Frame
    from oisvm_place.recordings.recording import Recording
    from oisvm_place.rooms.recognizer import RoomRecognizer
    from oisvm_place.store.lesson import Lesson

RECORDINGS = several_paths('RECORDING')
MEANINGS = {
    'accuracy': 'frames right, each on its own',
    'balanced_accuracy': 'the same, with rooms weighted equally',
    'published_accuracy': 'right as the node would publish them',
    'published_wrong': 'published with a wrong room',
    'unseen_rejected': 'unseen frames published as unknown',
    'by_pose': 'answers that rest on the pose',
    'lost': 'frames with the warning that the robot may be lost',
    'calibration_error': 'mean gap between confidence and accuracy',
}


def add_commands(commands: Commands) -> None:
    evaluate = commands.add_parser('evaluate', help='teach on some recordings, score on others')
    evaluate.add_argument('--teach', **RECORDINGS, help='labeled recordings to learn from')
    evaluate.add_argument('--test', **RECORDINGS, required=True, help='labeled recordings to score')
    evaluate.add_argument('--unseen', **RECORDINGS, help='recordings of places never taught')
    evaluate.add_argument('--model', **FILE, help='a model file to start from; it is not changed')
    evaluate.set_defaults(run=_evaluate)

    teach = commands.add_parser('teach', help='write or extend a model file that the node loads')
    teach.add_argument('recordings', **RECORDINGS, help='labeled recordings to learn from')
    teach.add_argument('--model', **FILE, required=True, help='the model file to write or extend')
    teach.set_defaults(run=_teach)

    run = commands.add_parser('run', help='label a recording, as CSV and as a timeline picture')
    run.add_argument('recording', type=Path, metavar='RECORDING')
    run.add_argument(
        '--model', **FILE, required=True, help='the model file to use; it is not changed'
    )
    run.add_argument('--csv', **FILE, help='default: standard output')
    run.add_argument('--timeline', **FILE, help='a .png, .svg or .pdf to draw')
    run.set_defaults(run=_run)

    for parser in (evaluate, teach):
        parser.add_argument('--json', action='store_true', help='print the result as JSON')
    for parser in (evaluate, teach, run):
        parser.add_argument('--topic', help='the image topic, if a bag has several')
        parser.add_argument('--map', **FILE, help="Nav2's map.yaml, in which the poses lie")
        add_settings(parser, RoomSettings)


def _evaluate(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.rooms import Evaluation
    from oisvm_place.experiments.scores import percent_table

    if not args.teach and not args.model:
        raise InputError('There is nothing to evaluate. Give --teach, --model or both.')
    lessons, tests = _open(args, args.teach), _open(args, args.test)
    unseen = _open(args, args.unseen, labeled=False)
    with _recognizer(args, copy=True) as rooms:
        _teach_all(rooms, lessons)
        _check_taught(rooms, args.model)
        evaluation = Evaluation(rooms)
        for recording in tests:
            evaluation.test(_frames(recording, 'Testing on'))
        for recording in unseen:
            evaluation.test_unseen(_frames(recording, 'Testing on'))
        if not evaluation.single.samples:
            raise InputError('No frame of the test recordings has a label to score against.')
        result = evaluation.result()
    shown = dict(result)
    if 'camera' in shown:  # A frame on its own has no pose.
        single = {key: shown.pop(key) for key in ('accuracy', 'balanced_accuracy')}
        shown['camera'] = shown['camera'] | single
    figures = percent_table(shown, MEANINGS, digits=1)
    size = f'{result["samples"]} frames tested; the model has {result["model_size"]} basis vectors.'
    print_result(args, result, f'{evaluation.single.table()}\n\n{size}\n{figures}')


def _teach(args: argparse.Namespace) -> None:
    recordings = _open(args, args.recordings)
    rooms = partial(_recognizer, args, copy=False)
    teach_and_report(
        args, rooms, partial(_teach_all, recordings=recordings), 'frames', 'basis vectors'
    )


def _run(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.rooms import run
    from oisvm_place.experiments.timeline import Timeline
    from oisvm_place.recordings.csv_text import save_csv, write_csv

    if args.csv and args.csv.exists() and args.model.exists() and args.csv.samefile(args.model):
        raise InputError(f'--csv would overwrite the model {args.model}. Give another file.')
    [recording] = _open(args, [args.recording], labeled=False)
    timeline = Timeline(args.timeline, recording.name) if args.timeline else None
    with _recognizer(args, copy=True) as rooms:
        _check_taught(rooms, args.model)

        def rows() -> Iterable[list[object]]:
            for frame, room in run(rooms, _frames(recording, 'Labeling')):
                if timeline:
                    timeline.add(frame.stamp, room, frame.label)
                figures = round(room.confidence, 4), round(room.novelty, 4)
                yield [frame.stamp, room.label, *figures, room.top_label, frame.label or '']

        header = ['stamp', 'label', 'confidence', 'novelty', 'top_label', 'recorded_label']
        if args.csv:
            save_csv(args.csv, header, rows())
        else:
            write_csv(sys.stdout, header, rows())
    if timeline:
        timeline.save()


def _recognizer(args: argparse.Namespace, copy: bool) -> 'RoomRecognizer':
    from oisvm_place.rooms.occupancy import read_map
    from oisvm_place.rooms.recognizer import RoomRecognizer

    grid = read_map(args.map) if args.map else None
    rooms = RoomRecognizer(model_file=args.model, copy=copy, **given_settings(args, RoomSettings))
    rooms.use_map(grid)
    return rooms


def _check_taught(rooms: 'RoomRecognizer', model: Path) -> None:
    if not rooms.lessons():
        raise InputError(f'{model} has no lessons. Give it some with rooms teach.')


def _open(args: argparse.Namespace, paths: list[Path], labeled: bool = True) -> 'list[Recording]':
    """Open every recording before any work, so that a mistake in the last one costs nothing."""
    from oisvm_place.experiments.rooms import open_tour

    return [open_tour(path, args.topic, labeled) for path in paths]


def _teach_all(rooms: 'RoomRecognizer', recordings: 'list[Recording]') -> 'list[Lesson]':
    from oisvm_place.experiments.rooms import teach

    taught = (teach(rooms, _frames(recording, 'Teaching')) for recording in recordings)
    return teach_all(rooms, taught, 'no labeled frame shows anything to learn from')


def _frames(recording: 'Recording', doing: str) -> 'Iterable[Frame]':
    return progress(recording.frames(), f'{doing} {recording.name}', recording.frame_count())
