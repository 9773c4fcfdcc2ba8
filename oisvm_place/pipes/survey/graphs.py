"""The graphs of the measurements along the pipe.

They are written as SVG, which prints sharply. Matplotlib would take as long as 1,000 scans do.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.pipes.survey.means import runs
from oisvm_place.pipes.survey.quantities import Quantity, quantities
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.pipes.survey.wording import Span, ticks

_LEFT, _WIDTH, _HEIGHT, _ABOVE = 50, 830, 76, 26  # Of a panel, and the room for its title.
_LINE = 'fill="none" stroke="#1c2330" stroke-linejoin="round" stroke-linecap="round"'
_LIMIT = 'fill="none" stroke="#d55e00" stroke-dasharray="5 3"'
_PAST = 'fill="#d55e00" fill-opacity=".35"'
_GRID = 'fill="none" stroke="#d5dae2" stroke-width=".6"'
_UNSEEN, _LOST = 'fill="#c8c8c8"', 'fill="#f0c419" fill-opacity=".4"'
_PERFECT = {'Diameter': [], 'Capacity': [100]}  # Always on the axis; 0 for the others.


def graphs(survey: Survey) -> str:
    """Draw each quantity with its limits, above one distance axis."""
    panels, followed = _Panels(survey), quantities(survey)
    bottom = len(followed) * (_ABOVE + _HEIGHT)
    parts = [
        f'<svg viewBox="0 0 912 {bottom + 46}" font-size="13" fill="#1c2330" role="img" '
        'aria-label="Graphs of the measurements along the pipe">'
    ]
    for number, quantity in enumerate(followed):
        top = number * (_ABOVE + _HEIGHT) + _ABOVE
        parts += [f'<g transform="translate({_LEFT} {top})">', *panels.draw(quantity), '</g>']
    for at in panels.marks:
        parts.append(_text(_LEFT + panels.x(at), bottom + 16, f'{at:zg} {survey.unit}', 'middle'))
    keys = [('Limit', _LIMIT), ('Past the limit', _PAST)]
    keys += [('Not measured', _UNSEEN)] * bool(survey.gaps)
    keys += [('Odometry lost', _LOST)] * bool(survey.lost_odometry)
    for number, (name, style) in enumerate(keys):
        x, y = _LEFT + 150 * number, bottom + 40
        shape = f'M{x} {y - 4}h24' if style == _LIMIT else f'M{x} {y - 10}h24v12h-24z'
        parts += [_path(shape, style), _text(x + 30, y, name)]
    return '\n'.join([*parts, '</svg>'])


class _Panels:
    def __init__(self, survey: Survey) -> None:
        self._survey, profile = survey, survey.profile
        self._origin, self._length = profile.origin, profile.step * len(profile.rows)
        self.marks = ticks(self._origin, self._origin + self._length, 12)
        # Rows that share a pixel are drawn as their least and their most, so no peak is lost.
        self._firsts = np.arange(0, len(profile.rows), math.ceil(len(profile.rows) / _WIDTH))
        edges = np.append(self._firsts, len(profile.rows)) * _WIDTH / len(profile.rows)
        self._xs = (edges[:-1] + edges[1:]) / 2

    def x(self, distance: float) -> float:
        return min(max((distance - self._origin) / self._length, 0), 1) * _WIDTH

    def draw(self, quantity: Quantity) -> Iterator[str]:
        low, high = _range(quantity)
        scale = _HEIGHT / (high - low)

        def heights(values: Floats) -> Floats:
            extremes = [pick.reduceat(values, self._firsts) for pick in (np.fmin, np.fmax)]
            return (high - np.column_stack(extremes)) * scale

        known = np.isfinite(quantity.values).any()
        yield _text(
            0,
            -6,
            f'{quantity.name}, {quantity.unit}' if known else f'{quantity.name}: not measured',
        )
        yield self._bands(self._survey.gaps, _UNSEEN)
        yield self._bands(self._survey.lost_odometry, _LOST)
        yield _path(''.join(f'M{self.x(at):.1f} 0v{_HEIGHT}' for at in self.marks), _GRID)
        for value in ticks(low, high, 5):
            yield _path(f'M0 {(high - value) * scale:.1f}h{_WIDTH}', _GRID)
            yield _text(-6, (high - value) * scale + 4, f'{value:zg}', 'end')
        values = heights(quantity.values)
        for side, limit in enumerate(map(heights, (quantity.low, quantity.high))):
            edge = limit[:, side]
            past = (np.maximum, np.minimum)[side](values[:, side], edge)
            for first, after in runs(np.isfinite(past)):
                there_and_back = np.r_[first:after, np.arange(first, after)[::-1]]
                ys = np.r_[past[first:after], edge[first:after][::-1]]
                yield _path(_line(self._xs[there_and_back], ys), _PAST)
            yield _path(_line(self._xs, edge), _LIMIT)
        yield _path(_line(self._xs.repeat(2), values.ravel()), _LINE)
        yield _path(f'M0 0h{_WIDTH}v{_HEIGHT}H0z', 'fill="none" stroke="#98a0aa"')

    def _bands(self, stretches: Sequence[Span], style: str) -> str:
        ends = ((self.x(each.start), self.x(each.end)) for each in stretches)
        bands = (f'M{a:.1f} 0H{max(b, a + 2):.1f}v{_HEIGHT}H{a:.1f}z' for a, b in ends)
        return _path(''.join(bands), style)


def _range(quantity: Quantity) -> tuple[float, float]:
    shown = np.r_[quantity.values, quantity.low, quantity.high, _PERFECT.get(quantity.name, [0])]
    known = shown[np.isfinite(shown)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    margin = 0.1 * (high - low) or 1
    return low - margin, high + margin


def _line(xs: Floats, ys: Floats) -> str:
    """Return a path through the points, broken at each NaN. Level stretches keep their ends."""
    pieces = []
    for first, after in runs(np.isfinite(ys)):
        x, y = xs[first:after], ys[first:after].round(1)
        changes = np.diff(y, prepend=np.nan, append=np.nan) != 0
        kept = changes[:-1] | changes[1:]
        points = map('{:.1f} {:g}'.format, x[kept].tolist(), y[kept].tolist())
        pieces.append(f'M{" ".join(points)}')
    return ''.join(pieces)


def _path(steps: str, style: str) -> str:
    return f'<path d="{steps}" {style}/>'


def _text(x: float, y: float, text: str, anchor: str = 'start') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
