"""What tuning found: as a ROS parameter file, as text and as a page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from oisvm_place.experiments.scores import text_table
from oisvm_place.files import write_whole
from oisvm_place.report import Page

_SHOWN = 10


def write_parameters(path: Path, values: Mapping[str, Any]) -> None:
    """Write a file for every node. An empty list has no ROS type, so it becomes empty text."""
    plain = {name: (list(v) or '') if isinstance(v, tuple) else v for name, v in values.items()}
    text = yaml.safe_dump({'/**': {'ros__parameters': plain}}, allow_unicode=True, sort_keys=False)
    write_whole(path, text)


def summary(result: Mapping[str, Any]) -> str:
    return '\n\n'.join(
        [text_table(_table(result['candidates'], _SHOWN)), '\n'.join(_notes(result))]
    )


def page(title: str, result: Mapping[str, Any]) -> Page:
    report = Page(title)
    for note in _notes(result):
        report.text(note)
    report.heading('Parameters')
    report.table(['Parameter', 'Value'], [(n, _text(v)) for n, v in result['parameters'].items()])
    report.heading('What matters')
    report.figure(
        _figure(result['candidates']),
        'Each dot is a candidate, and orange marks the best one. '
        'The line joins the best that each value reaches.',
    )
    report.heading('Samples')
    report.table(['Label', 'Samples'], result['samples'].items())
    report.heading('All candidates')
    header, *rows = _table(result['candidates'])
    report.table(header, rows)
    return report


def _notes(result: Mapping[str, Any]) -> list[str]:
    best, start, refused = result['best'], result['start'], result['refused']
    how = 'drawn at random' if result['random_split'] else 'that keep neighbors in time together'
    chosen = ' '.join(f'{name}:={_text(value)}' for name, value in best['settings'].items())
    notes = [
        f'Tried {len(result["candidates"])} candidates on {sum(result["samples"].values())} '
        f'samples, in {result["folds"]} folds {how}.',
        f'The best has a balanced accuracy of {best["balanced_accuracy"]:.1%}: {chosen}',
    ]
    if start is best:
        notes.append('No candidate beats the starting values.')
    elif start:
        notes.append(f'The starting values have {start["balanced_accuracy"]:.1%}.')
    notes.append('The best of many scores is optimistic: evaluate it on another drive.')
    if refused:
        notes.append(f'{len(refused)} more could not be trained. {refused[0]["reason"]}')
    return notes


def _names(candidates: list[dict[str, Any]]) -> list[str]:
    """Return the settings that matter to any candidate, starting with the fullest's."""
    fullest_first = sorted((each['settings'] for each in candidates), key=len, reverse=True)
    return list(dict.fromkeys(name for settings in fullest_first for name in settings))


def _table(candidates: list[dict[str, Any]], most: int | None = None) -> list[list[str]]:
    names = _names(candidates)
    rows = [
        [
            *(_text(candidate['settings'].get(name, '')) for name in names),
            f'{candidate["balanced_accuracy"]:.1%} ± {100 * candidate["deviation"]:4.1f}',
            f'{candidate["accuracy"]:.1%}',
            f'{candidate["size"]:.0f}',
        ]
        for candidate in candidates[:most]
    ]
    return [[*names, 'balanced accuracy', 'accuracy', 'size'], *rows]


def _figure(candidates: list[dict[str, Any]]) -> Figure:
    """Draw the scores against each setting, and against the model's size."""
    names = _names(candidates)
    figure = Figure(figsize=(2.6 + 1.9 * len(names), 3.4), dpi=90, layout='constrained')
    *panels, by_size = figure.subplots(1, len(names) + 1, sharey=True, squeeze=False)[0]
    dots: dict[str, Any] = {'color': '#0072b2', 'alpha': 0.35, 'markersize': 4}
    best: dict[str, Any] = {'color': '#d55e00', 'markersize': 7}
    for axes, name in zip(panels, names):
        having = [candidate for candidate in candidates if name in candidate['settings']]
        values = sorted({candidate['settings'][name] for candidate in having})
        places = [values.index(candidate['settings'][name]) for candidate in having]
        scores = [candidate['balanced_accuracy'] for candidate in having]
        axes.plot(places, scores, 'o', **dots)
        axes.plot([scores[places.index(place)] for place in range(len(values))], color='#111111')
        if having[0] is candidates[0]:
            axes.plot(places[0], scores[0], 'o', **best)
        axes.set_xticks(range(len(values)), map(_text, values), rotation=45, ha='right')
        axes.set_xlabel(name)
        axes.margins(x=0.15)
    sizes, scores = [c['size'] for c in candidates], [c['balanced_accuracy'] for c in candidates]
    by_size.plot(sizes, scores, 'o', **dots)
    by_size.plot(sizes[0], scores[0], 'o', **best)
    by_size.set_xlabel('Vectors in the model')
    figure.axes[0].set_ylabel('Balanced accuracy')
    by_size.yaxis.set_major_formatter(PercentFormatter(1))
    figure.align_xlabels()
    return figure


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return ','.join(map(_text, value))
    return f'{value:g}' if isinstance(value, float) else str(value)
