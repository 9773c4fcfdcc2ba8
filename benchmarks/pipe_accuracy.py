"""Prints, as Markdown, what is found untaught in simulated pipes, and what teaching adds.

Usage: pipe_accuracy.py [SEED...]

Each seed has 11,785 scans in ten drives: three teach a new model, and seven test it. The figures
are over all seeds. Seeds below 100 were used to design the profile.
"""

import sys

import numpy as np

from oisvm_place import PipeInspector
from oisvm_place.experiments.pipes_trial import Trial, papers_split
from oisvm_place.labels import UNCLASSIFIED
from oisvm_place.simulation.pipe_wall import Pipework, Stretch

JOINTED = Pipework(joints=2.5, ovality=1.5)
SILTED = Pipework(joints=2.5, ovality=1.5, stretches=(Stretch('silt', 0.5, 99, 0.03, 1),))
PIPES = {  # The first is the one that is taught.
    '600 mm': {'pipework': JOINTED},
    '30 mm of silt': {'pipework': SILTED},
    '900 mm, 3 mm of noise': {'pipework': JOINTED, 'diameter': 0.9, 'noise': 0.003},
}
KIND_OF_SHAPE = {
    'lining': 'deposit',
    'cavity': 'hole',
    'opening': 'hole',
    'step': 'displaced joint',
}


def kind(finding):
    """As the report gives it: the taught name, or else what the shape suggests."""
    taught = finding.label != UNCLASSIFIED
    return finding.label if taught else KIND_OF_SHAPE.get(finding.shape, finding.shape)


def kinds_right(trial):
    """Of the defects that were found, by the finding that has most of their scans."""
    pairs = [(defect, found) for defect, found in trial.counted() if found]
    return np.mean([kind(max(found, key=lambda f: f.scans)) == d.label for d, found in pairs])


def found(trial, least):
    sizes = [bool(findings) for size, _, findings in trial.defects if size >= least]
    return f'{sum(sizes)} of {len(sizes)}'


def figures(untaught, taught):
    return {
        'Found untaught, from 5 times the noise': found(untaught, 5),
        'Found untaught, from 3 times the noise': found(untaught, 3),
        'False findings, untaught': f'{untaught.false_findings} in {untaught.meters:.0f} m',
        'Found after teaching, from 3 times the noise': found(taught, 3),
        'False findings after teaching': taught.false_findings,
        'Kind right, untaught (by shape)': f'{kinds_right(untaught):.0%}',
        'Kind right, taught': f'{kinds_right(taught):.0%}',
        'Scans right as healthy or not, untaught': f'{untaught.defect_accuracy():.1%}',
        'Scans right as healthy or not, taught': f'{taught.defect_accuracy():.1%}',
    }


def main(seeds):
    trials = {name: (Trial(), Trial()) for name in PIPES}
    for seed in seeds:
        with PipeInspector() as untaught, PipeInspector() as taught:
            for drive in papers_split(seed, pipework=JOINTED)[0]:
                taught.teach(drive.sweeps())
            for name, pipe in PIPES.items():
                for trial, inspector in zip(trials[name], (untaught, taught)):
                    trial.run(inspector, papers_split(seed, **pipe)[1])
    columns = [figures(*pair) for pair in trials.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table(['Simulated', *trials], rows)
    sizes = [
        [f'{low:g} to {high:g}', f'{scans:.0%}', f'{defects:.0%}' if low else '']
        for (low, high), (scans, defects) in trials['600 mm'][0].by_size().items()
    ]
    print_table(['Times the noise', 'Scans flagged', 'Defects found'], sizes)


def print_table(header, rows):
    for row in [header, ['---'] * len(header), *rows]:
        print(f'| {" | ".join(map(str, row))} |')
    print()


if __name__ == '__main__':
    main(list(map(int, sys.argv[1:])) or [100, 101, 102])
