"""The pipe experiment's means beside the paper's, as tables, as its three figures and as a page."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from oisvm_place.experiments.comparison.paper import HELD_OUT
from oisvm_place.experiments.comparison.protocol import Record
from oisvm_place.experiments.scores import text_table
from oisvm_place.report import Page

_METRICS = {
    'accuracy': 'Accuracy',
    'hard_log_loss': 'Log-loss, hard',
    'hard_roc_auc': 'ROC-AUC, hard',
    'f1': 'F1',
    'log_loss': 'Log-loss',
    'roc_auc': 'ROC-AUC',
}
_CHANCE = 0.55  # A balanced accuracy below this has learned next to nothing.
_STYLES = {'batch': ('#111111', '-'), 'ISVM': ('#d55e00', '--'), 'LASVM': ('#0072b2', '-')}
_FIGURES = {
    'seconds': 'Processor seconds to learn',
    'validation_curve': 'Validation accuracy',
    'test_curve': 'Test accuracy',
}


def figure(result: Record) -> Figure:
    """Draw the paper's three figures side by side."""
    drawn = Figure(figsize=(11, 3.7), dpi=90, layout='constrained')
    if result['note']:
        drawn.suptitle(result['note'], fontweight='bold', parse_math=False)
    for axes, (curve, title) in zip(drawn.subplots(1, 3), _FIGURES.items()):
        for learner, summary in result['learners'].items():
            color, dashes = _STYLES[learner]
            mean, deviation = (np.array(summary[curve][key]) for key in ('mean', 'deviation'))
            axes.plot(summary['sizes'], mean, dashes, color=color, label=learner)
            low, high = mean - deviation, mean + deviation
            axes.fill_between(summary['sizes'], low, high, color=color, alpha=0.12, linewidth=0)
        axes.set(title=title, xlabel='Samples learned')
        axes.grid(alpha=0.25)
        if curve == 'seconds':
            axes.set_yscale('log')
        else:
            axes.set_ylim(top=min(1.002, axes.get_ylim()[1]))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc='lower right')
    return drawn


def _table(result: Record, part: str) -> list[list[str]]:
    rows = [[f'{part.capitalize()} set', *_METRICS.values()]]
    for learner, summary in result['learners'].items():
        ours, paper = summary[part], result['published'][learner][part]
        cells = [_number(metric, ours[metric]['mean']) for metric in _METRICS]
        cells[0] += f' ± {100 * ours["accuracy"]["deviation"]:.2f}'
        rows.append([learner, *cells])
        published = [_number(m, paper[m]) if m in paper else '' for m in _METRICS]
        rows.append([f'{learner} in the paper', *published])
    return rows


def _number(metric: str, value: float) -> str:
    return f'{value:.2%}' if metric == 'accuracy' else f'{value:.4f}'


def _about_the_data(result: Record) -> str:
    share, columns, healthy = (
        result['defect_share'],
        result['columns'],
        result['settings']['healthy'],
    )
    text = (
        f'{result["samples"]:,} samples of {columns} numbers. Defects, meaning every label but '
        f'{healthy!r}, are {share:.1%} of them, so one fixed answer would score '
        f'{max(share, 1 - share):.1%}.'
    )
    learners = result['learners']
    if lost := [n for n in learners if learners[n]['test']['hard_roc_auc']['mean'] < _CHANCE]:
        text += (
            f' Hardly better than that: {", ".join(lost)}. The settings may not suit these data; '
            '--gamma gives all learners another γ.'
        )
    return text


def summary(result: Record) -> str:
    tables = [text_table(_table(result, part)) for part in HELD_OUT]
    differences = '\n- '.join(['Departures from the paper:', *result['departures']])
    return '\n\n'.join(
        filter(None, [result['note'], _about_the_data(result), *tables, differences])
    )


def page(result: Record) -> Page:
    report = Page(': '.join(filter(None, ['Batch SVM, ISVM and LASVM', result['note']])))
    report.text(f'From {", ".join(result["sources"])}. {_about_the_data(result)}')
    for part in HELD_OUT:
        header, *rows = _table(result, part)
        report.table(header, rows)
    report.figure(
        figure(result),
        "The paper's Figures 1 to 3: means and standard deviations over the repeats. The batch "
        "SVM's time is of one training from scratch; the others' is the sum over all updates.",
    )
    report.heading('Models')
    report.table(
        ['Learner', 'γ', 'Support vectors'],
        [
            [
                name,
                f'{result["settings"]["gamma"][name]:.4g}',
                f'{s["support_vectors"]["mean"]:.0f}',
            ]
            for name, s in result['learners'].items()
        ],
    )
    report.heading('Departures from the paper')
    for departure in result['departures']:
        report.text(departure)
    report.heading('Settings')
    report.table(['Setting', 'Value'], [s for s in result['settings'].items() if s[0] != 'gamma'])
    return report
