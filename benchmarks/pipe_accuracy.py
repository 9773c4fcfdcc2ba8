"""Prints, as Markdown, how well pipes are inspected on 11,785 simulated scans split 3:7 by drive.

Usage: pipe_accuracy.py [SEED...]

Each seed teaches a new model, and the figures are over all seeds. Seeds below 100 were used to
design the profile.
"""

import sys

from oisvm_place import PipeInspector
from oisvm_place.experiments.pipes_trial import Trial, papers_split

PIPES = {
    'Taught': {},
    '900 mm, 719 beams': {'diameter': 0.9, 'beams': 719},
    '16 mm of noise': {'noise': 0.016},
}
FIGURES = {
    'Scans right, healthy or not': lambda trial: f'{trial.defect_accuracy():.2%}',
    'The same, counting every faint scan': lambda trial: f'{trial.defect_accuracy(0):.1%}',
    'Defects': lambda trial: len(trial.counted()),
    'Exactly one finding': lambda trial: f'{trial.found_once():.1%}',
    'Named rightly': lambda trial: f'{trial.named_rightly():.1%}',
    'Found, from five times the noise': lambda trial: f'{trial.found(5):.1%}',
    'False findings': lambda trial: f'{trial.false_findings} in {trial.meters:.0f} m',
    'Worst diameter of a healthy scan': lambda trial: f'{max(trial.diameter_errors):.2%} off',
}


def main(seeds):
    trials = {name: Trial() for name in ['Untaught', *PIPES]}
    for seed in seeds:
        lessons, tests = papers_split(seed)
        with PipeInspector() as inspector:
            trials['Untaught'].run(inspector, tests)
            for drive in lessons:
                inspector.teach(drive.sweeps())
            for name, pipe in PIPES.items():
                trials[name].run(inspector, papers_split(seed, **pipe)[1])
    figures = [[name, *map(figure, trials.values())] for name, figure in FIGURES.items()]
    print_table(['Simulated', *trials], figures)
    sizes = [
        [f'{low:g} to {high:g}', f'{scans:.0%}', f'{defects:.0%}' if low else '']
        for (low, high), (scans, defects) in trials['Taught'].by_size().items()
    ]
    print_table(['Times the noise', 'Scans flagged', 'Defects found'], sizes)


def print_table(header, rows):
    for row in [header, ['---'] * len(header), *rows]:
        print(f'| {" | ".join(map(str, row))} |')
    print()


if __name__ == '__main__':
    main(list(map(int, sys.argv[1:])) or [100, 101, 102])
