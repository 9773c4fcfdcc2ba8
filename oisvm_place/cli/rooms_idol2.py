"""`rooms idol2`: the first paper's experiment."""

import argparse
from pathlib import Path

from oisvm_place.cli.experiment import add_experiment_options, check_output, jobs_of, publish
from oisvm_place.cli.options import Commands, add_settings, given_settings
from oisvm_place.experiments.idol2.settings import Idol2Settings
from oisvm_place.files import written_whole


def add_commands(commands: Commands) -> None:
    about = "repeat the OISVM paper's experiment on the IDOL2 data set"
    parser = commands.add_parser('idol2', help=about, description=about)
    parser.add_argument(
        'folder', type=Path, metavar='DIR', help='holds folders or tar files such as dum_cloudy1'
    )
    parser.add_argument(
        '--figure', type=Path, metavar='FILE', help='also draw a .png, .svg or .pdf'
    )
    parser.add_argument(
        '--note', default='', metavar='TEXT', help='heads the figure, as in "Simulated data"'
    )
    add_experiment_options(parser, 'idol2.html')
    add_settings(parser, Idol2Settings)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.idol2 import report
    from oisvm_place.experiments.idol2.protocol import run_idol2

    settings = Idol2Settings(**given_settings(args, Idol2Settings))
    if args.figure:
        check_output(args.figure, '--figure', ('.png', '.svg', '.pdf'))
    with jobs_of(args) as jobs:
        found = run_idol2(args.folder, settings, jobs)
    curves = report.summarize(found['runs'])
    result = {'note': args.note, 'curves': curves, 'published': report.PUBLISHED, **found}
    figure = report.figure_2(curves, args.note)
    if args.figure:
        with written_whole(args.figure) as partial:
            figure.savefig(partial)
    publish(args, result, report.page(result, figure), report.summary(result))
