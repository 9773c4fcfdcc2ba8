"""The graphs of the measurements along the pipe."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from oisvm_place.pipes.survey.quantities import quantities
from oisvm_place.pipes.survey.survey import Survey

_LIMIT = '#d55e00'
_UNSEEN: dict[str, Any] = {'facecolor': '#d0d0d0', 'linewidth': 0}
_LOST: dict[str, Any] = {
    'facecolor': 'none',
    'edgecolor': '#b08a00',
    'hatch': '////',
    'linewidth': 0,
}


def graphs(survey: Survey) -> Figure:
    """Draw each quantity with its limits, above one distance axis."""
    figure = Figure(figsize=(9, 5.8), dpi=150)
    margins = {'left': 0.085, 'right': 0.98, 'top': 0.94, 'bottom': 0.08, 'hspace': 0.14}
    panels = figure.subplots(4, sharex=True, gridspec_kw=margins)
    profile = survey.continuous
    middles = profile.distances + profile.step / 2
    thinnest = max(survey.length, profile.step) / 200
    shaded: dict[str, Any] = {
        'Not measured': (survey.gaps, _UNSEEN),
        'Odometry lost': (survey.lost_odometry, _LOST),
    }
    for axes, quantity in zip(panels, quantities(survey)):
        values = quantity.values
        axes.plot(middles, values, color='#1c2330', linewidth=0.8, label='Measured')
        for limit, label in ((quantity.low, 'Limit'), (quantity.high, None)):
            axes.plot(middles, limit, '--', color=_LIMIT, linewidth=0.9, label=label)
        allowed = np.fmin(np.fmax(values, quantity.low), quantity.high)
        axes.fill_between(middles, values, allowed, color=_LIMIT, alpha=0.35, linewidth=0)
        for stretches, style in shaded.values():
            bars = [(each.start, max(each.end - each.start, thinnest)) for each in stretches]
            axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), **style)
        if np.isnan(values).all():
            axes.text(0.5, 0.5, 'Not measured', transform=axes.transAxes, ha='center')
        low, high = _range(np.r_[values, quantity.low, quantity.high], quantity.name)
        axes.set(ylabel=f'{quantity.name}, {quantity.unit}', ylim=(low, high))
        axes.yaxis.set_label_coords(-0.06, 0.5)
        axes.grid(alpha=0.25)
    axes.set_xlim(profile.origin, middles[-1] + profile.step / 2)
    axes.set_xlabel('Distance, m' if survey.unit == 'm' else 'Time, s')
    marks = [Patch(label=name, **style) for name, (found, style) in shaded.items() if found]
    handles = axes.get_legend_handles_labels()[0] + marks
    figure.legend(handles=handles, loc='upper right', ncols=4, frameon=False)
    return figure


def _range(values: np.ndarray, name: str) -> tuple[float, float]:
    """Return the ends of an axis that shows all values, and those of a perfect pipe."""
    perfect = {'Diameter': [], 'Capacity': [100]}.get(name, [0])
    known = np.r_[values[np.isfinite(values)], perfect]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    margin = 0.1 * (high - low) or 1
    return low - margin, high + margin
