"""The measurements along a pipe."""

import math
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.results import PipeState

MEASURES = (
    'diameter',
    'ovality',
    'section_lost',
    'level',
    'seen',
    'lining',
    'wall_loss',
    'width',
    'height',
    'noise',
)
SHAPES = ('round', 'egg', 'box', 'measured')
_NEW_SIZE = 0.04  # The change of the reference's width that is another pipe.
_measures = attrgetter(*MEASURES)


class Section(NamedTuple):
    """A stretch of one reference shape and size."""

    start: float
    end: float
    shape: str
    width: float
    height: float


def profile_row(state: PipeState) -> Floats:
    shape = SHAPES.index(state.shape) if state.shape else math.nan
    return np.array([*_measures(state), shape])


@dataclass(frozen=True)
class Profile:
    """A row of `profile_row` for each `step` from `origin`; NaN where nothing was measured."""

    rows: Floats
    origin: float
    step: float

    def __getitem__(self, measure: str) -> Floats:
        """Return one of `MEASURES`, in the unit that `PipeState` gives it."""
        return self.rows[:, MEASURES.index(measure)]

    @property
    def distances(self) -> Floats:
        """Where each row starts."""
        return self.origin + self.step * np.arange(len(self.rows))

    @property
    def measured(self) -> Array:
        return np.isfinite(self['seen'])

    def between(self, start: float, end: float) -> slice:
        """Return the rows that a stretch touches."""
        first, last = (math.floor((at - self.origin) / self.step) for at in (start, end))
        return slice(max(first, 0), max(last + 1, 0))

    def stretched(self, factor: float) -> 'Profile':
        """Return the profile with every distance multiplied, in rows of the same length."""
        first = round(factor * self.origin / self.step)
        count = max(round(factor * len(self.rows)), 1)
        middles = (first + 0.5 + np.arange(count)) * self.step
        source = ((middles / factor - self.origin) / self.step).astype(int)
        rows = self.rows[np.clip(source, 0, len(self.rows) - 1)]
        return replace(self, rows=rows, origin=first * self.step)

    def sections(self) -> list[Section]:
        """Return the pipes that the drive went through. One under a fiftieth of it is left out."""
        known = np.flatnonzero(np.isfinite(self['width'] + self.rows[:, -1]))
        shapes, widths = np.rint(self.rows[known, -1]), self['width'][known]
        changes = (np.diff(shapes) != 0) | (np.abs(np.diff(widths)) > _NEW_SIZE * widths[1:])
        sections: list[Section] = []
        for rows in np.split(known, np.flatnonzero(changes) + 1):
            if len(rows) <= min(len(known) / 50, 1 / self.step):
                continue
            start, end = self.origin + self.step * np.array([rows[0], rows[-1] + 1])
            width, height = (float(np.median(self[name][rows])) for name in ('width', 'height'))
            section = Section(start, end, SHAPES[round(self.rows[rows[0], -1])], width, height)
            last = sections[-1] if sections else None
            if last and last.shape == section.shape and abs(last.width / width - 1) < _NEW_SIZE:
                sections[-1] = last._replace(end=end)
            else:
                sections.append(section)
        return sections
