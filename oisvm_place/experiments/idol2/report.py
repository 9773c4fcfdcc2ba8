"""The IDOL2 experiment's means and deviations, as the paper's Figure 2, as tables and as a page."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest
from statistics import fmean, pstdev
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oisvm_place.experiments.idol2.protocol import BATCH, FIXED_PARTITION
from oisvm_place.experiments.scores import text_table
from oisvm_place.report import Page

Record: TypeAlias = dict[str, Any]

KERNELS = {'chi2': 'χ² kernel on CRFH', 'matching': 'Matching kernel on SIFT'}
# OISVM's final size as a share of the batch SVM's and of the fixed partition's.
PUBLISHED = [
    {'kernel': 'chi2', 'eta': 0.017, 'of_batch': 0.28, 'of_fixed_partition': 0.34},
    {'kernel': 'chi2', 'eta': 0.025, 'of_batch': 0.18, 'of_fixed_partition': 0.22},
]
PUBLISHED_TEXT = (
    'Orabona et al. report, on the real IDOL2, a comparable accuracy for all methods, and with the '
    'matching kernel a model 2.3 times smaller than the batch SVM and 2.1 times smaller than the '
    'fixed partition.'
)
DEPARTURES = [
    "The paper's text gives neither C, γ, ρ nor the number of interest points, so those are ours. "
    'The size at a given η depends strongly on γ and ρ, so sizes that agree with the paper prove '
    'nothing alone: look at the accuracy that a size keeps.',
    'The paper does not list its 36 orderings. Ours are each order of the first three sequences, '
    'tested on the fourth, for each robot and lighting.',
    'Every method learns each room against the rest, and a vector that serves several rooms '
    "counts once. LIBSVM's own scheme is one against one.",
    'OISVM minimizes the squared hinge loss, and both baselines the plain one.',
    "Points and descriptors are this package's Harris-Laplace and SIFT, with orientations and "
    'without square roots.',
    "The matching kernel is not positive definite, so OISVM raises its basis's diagonal by 20%. "
    'The baselines have no such guard, and lose accuracy at a high C.',
]
_ETA_COLORS = ('#0072b2', '#009e73', '#d55e00', '#cc79a7', '#e69f00', '#56b4e9')
_BASELINE_STYLES = {BATCH: ('#111111', '-'), FIXED_PARTITION: ('#808080', '--')}


def summarize(runs: Iterable[Record]) -> list[Record]:
    """Return a curve for each kernel and method: in the taught lighting, and across lighting."""
    gathered = defaultdict(list)
    for run in runs:
        for test in run['tests']:
            across = test['lighting'] != run['lighting']
            gathered[across, run['kernel'], run['method'], run['eta']].append((run, test))
    return [
        {
            'across_lighting': across,
            'kernel': kernel,
            'method': method,
            'eta': eta,
            'orderings': len({tuple(run['taught']) for run, _ in trials}),
            'accuracy': _spread([test['accuracy'] for _, test in trials]),
            'size': _spread([run['size'] for run, _ in trials]),
        }
        for (across, kernel, method, eta), trials in gathered.items()
    ]


def _spread(curves: list[list[float]]) -> dict[str, Any]:
    """A step's figures come from the curves that reach it; the final ones from every curve."""
    steps = [[value for value in step if value is not None] for step in zip_longest(*curves)]
    last = [curve[-1] for curve in curves]
    return {
        'mean': [fmean(step) for step in steps],
        'deviation': [pstdev(step) for step in steps],
        'final_mean': fmean(last),
        'final_deviation': pstdev(last),
    }


def figure_2(curves: list[Record], note: str = '') -> Figure:
    """Draw accuracy and size at each step, in a row for each kernel and kind of test."""
    panels = _panels(curves)
    figure = Figure(figsize=(10, 0.3 + 3.1 * len(panels)), dpi=90, layout='constrained')
    if note:
        figure.suptitle(note, fontweight='bold', parse_math=False)
    rows = figure.subplots(len(panels), 2, squeeze=False)
    for (accuracy, size), (title, methods) in zip(rows, panels.items()):
        _draw(accuracy, methods, 'accuracy')
        _draw(size, methods, 'size')
        accuracy.set_title(title, loc='left', fontsize=10)
        accuracy.set_ylabel('Frames right')
        accuracy.set_ylim(top=min(1.002, accuracy.get_ylim()[1]))
        accuracy.yaxis.set_major_formatter(lambda share, _: f'{100 * share:g}%')
        size.set_ylabel('Support or basis vectors')
        size.set_ylim(bottom=0)
        size.legend(fontsize=8, loc='upper left', frameon=False)
    return figure


def _draw(axes: Axes, curves: list[Record], quantity: str) -> None:
    for index, curve in enumerate(curves):
        color = _ETA_COLORS[(index - len(_BASELINE_STYLES)) % len(_ETA_COLORS)]
        color, dashes = _BASELINE_STYLES.get(curve['method'], (color, '-'))
        mean, deviation = curve[quantity]['mean'], curve[quantity]['deviation']
        shift = 0.07 * (index - (len(curves) - 1) / 2)  # So that the bars do not hide each other.
        steps = [step + 1 + shift for step in range(len(mean))]
        style: Record = {'color': color, 'linestyle': dashes, 'linewidth': 1.4, 'elinewidth': 0.7}
        axes.errorbar(steps, mean, deviation, label=curve['method'], **style)
    axes.set_xlabel('Step')
    axes.xaxis.set_major_locator(MaxNLocator(15, integer=True))
    axes.grid(alpha=0.25)


def _panels(curves: list[Record]) -> dict[str, list[Record]]:
    panels = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: curve['across_lighting']):
        count = f'{curve["orderings"]} ordering{"s" * (curve["orderings"] > 1)}'
        where = ', other lighting' * curve['across_lighting']
        panels[f'{KERNELS[curve["kernel"]]}{where}: {count}'].append(curve)
    return panels


def _final_table(curves: list[Record]) -> list[list[str]]:
    sizes = {curve['method']: curve['size']['final_mean'] for curve in curves}
    rows = [['After the last step', 'accuracy', 'size', 'of batch', 'of fixed partition']]
    for curve in curves:
        accuracy, size = curve['accuracy'], curve['size']
        paper = [p for p in PUBLISHED if (p['kernel'], p['eta']) == (curve['kernel'], curve['eta'])]
        shares = [
            (f'{size["final_mean"] / sizes[baseline]:.0%}' if sizes[baseline] else '')
            + (f' (paper: {paper[0][key]:.0%})' if paper and not curve['across_lighting'] else '')
            for baseline, key in [(BATCH, 'of_batch'), (FIXED_PARTITION, 'of_fixed_partition')]
        ]
        rows.append(
            [
                curve['method'],
                f'{accuracy["final_mean"]:.1%} ± {100 * accuracy["final_deviation"]:.1f}',
                f'{size["final_mean"]:.0f} ± {size["final_deviation"]:.0f}',
                *shares,
            ]
        )
    return rows


def _lighting_table(runs: list[Record]) -> list[list[str]]:
    finals: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for test in run['tests']:
            pair = f'{run["lighting"]} → {test["lighting"]}'
            finals[pair][run['method']].append(test['accuracy'][-1])
    methods = list(dict.fromkeys(run['method'] for run in runs))
    rows = [[pair, *(f'{fmean(finals[pair][m]):.1%}' for m in methods)] for pair in sorted(finals)]
    return [['Taught → tested', *methods], *rows]


def summary(result: Record) -> str:
    tables = [
        f'{title}\n{text_table(_final_table(curves))}'
        for title, curves in _panels(result['curves']).items()
    ]
    departures = '\n'.join(['Departures from the paper:', *(f'- {text}' for text in DEPARTURES)])
    return '\n\n'.join(filter(None, [result['note'], *tables, PUBLISHED_TEXT, departures]))


def page(result: Record, figure: Figure) -> Page:
    report = Page(': '.join(filter(None, ['Learning rooms in steps on IDOL2', result['note']])))
    report.figure(figure, "As in the paper's Figure 2: means and deviations over the orderings.")
    for title, curves in _panels(result['curves']).items():
        report.heading(title)
        _add_table(report, _final_table(curves))
    report.text(PUBLISHED_TEXT)
    for kernel in dict.fromkeys(run['kernel'] for run in result['runs']):
        report.heading(f'{KERNELS[kernel]}: final accuracy by lighting')
        _add_table(report, _lighting_table([r for r in result['runs'] if r['kernel'] == kernel]))
    report.heading('Departures from the paper')
    for departure in DEPARTURES:
        report.text(departure)
    report.heading('Settings')
    report.table(['Setting', 'Value'], result['settings'].items())
    report.heading('Orderings')
    tests = {
        ', '.join(run['taught']): ', '.join(test['sequence'] for test in run['tests'])
        for run in result['runs']
    }
    report.table(['Taught, in this order', 'Tested'], tests.items())
    return report


def _add_table(report: Page, rows: list[list[str]]) -> None:
    report.table(rows[0], rows[1:])
