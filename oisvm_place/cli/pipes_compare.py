"""`pipes compare`: the second paper's experiment."""

import argparse
from pathlib import Path

from oisvm_place.cli.experiment import add_experiment_options, add_split_option, jobs_of, publish
from oisvm_place.cli.options import Commands, add_settings, given_settings
from oisvm_place.experiments.comparison.settings import CompareSettings


def add_commands(commands: Commands) -> None:
    about = "repeat the pipe paper's comparison of a batch SVM, ISVM and LASVM"
    parser = commands.add_parser('compare', help=about, description=about)
    parser.add_argument(
        'sources', nargs='+', type=Path, metavar='SOURCE', help='a labeled bag, or a CSV table'
    )
    parser.add_argument('--topic', help='the scans to read, if a bag has several')
    parser.add_argument(
        '--note', default='', metavar='TEXT', help='heads the report, as in "Simulated data"'
    )
    add_split_option(parser)
    add_experiment_options(parser, 'compare.html')
    add_settings(parser, CompareSettings)
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> None:
    from oisvm_place.experiments.comparison import report
    from oisvm_place.experiments.comparison.protocol import compare
    from oisvm_place.experiments.pipe_samples import read_samples
    from oisvm_place.pipes.settings import PipeSettings

    settings = CompareSettings(**given_settings(args, CompareSettings))
    with jobs_of(args) as jobs:
        gauging = PipeSettings(features=settings.features)
        samples, labels = read_samples(args.sources, gauging, jobs, args.topic)
        found = compare(samples, labels, settings, args.random_split, jobs)
    result = {'note': args.note, 'sources': [source.name for source in args.sources], **found}
    publish(args, result, report.page(result), report.summary(result))
