"""A code and a grade for each finding, from a table that users can edit."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oisvm_place.errors import InputError
from oisvm_place.labels import label_key
from oisvm_place.pipes.results import Finding
from oisvm_place.recordings.csv_text import NamedRow, read_named_rows

DEFAULT_CODES = Path(__file__).with_name('codes.csv')
_GRADES = ('grade_2', 'grade_3', 'grade_4', 'grade_5')


def _depth_mm(finding: Finding) -> float:
    """Where nothing came back, the wall is further away than any limit."""
    return math.inf if math.isnan(finding.depth) else round(1000 * abs(finding.depth))


def _height(finding: Finding) -> float:
    sound = finding.reference
    return float(np.nan_to_num(sound[0] + sound[len(sound) // 2], nan=finding.diameter))


# Rounded as the report shows them, so that a reader who looks them up gets the same grade.
_MEASURES: dict[str, Callable[[Finding], float]] = {
    'depth_mm': _depth_mm,
    'depth_percent': lambda finding: _depth_mm(finding) / (10 * _height(finding)),
    'section_lost_percent': lambda finding: round(finding.section_lost, 1),
    'ovality_percent': lambda finding: round(finding.ovality, 1),
    'length_m': lambda finding: round(finding.end - finding.start, 2),
}


class Coding(NamedTuple):
    code: str
    description: str
    grade: int | None  # From 1, the mildest, to 5.


class _Entry(NamedTuple):
    code: str
    description: str
    measure: str
    limits: list[float]  # From which each of `_GRADES` holds; NaN for never.


class CodeTable:
    def __init__(self, path: str | Path | None = None) -> None:
        self.own = bool(path)  # The user's, not the default.
        path = Path(path).expanduser() if path else DEFAULT_CODES
        if not path.is_file():
            raise InputError(f'There is no table of codes at {path}.')
        self._entries: dict[str, _Entry] = {}
        for row in read_named_rows(path, ('names', 'code', 'measure', *_GRADES)):
            entry = _entry(row)
            for name in _names(row):
                if self._entries.setdefault(name, entry) != entry:
                    raise row.error(f'{name} is in an earlier row too. Keep one of them.')
        if not self._entries:
            raise InputError(f'{path} has no codes. `oisvm-place pipes codes` prints the default.')

    def code(self, name: str) -> str:
        entry = self._entries.get(label_key(name))
        return entry.code if entry else ''

    def coding(self, finding: Finding) -> Coding:
        """Look a finding up by its taught name, or else by its shape."""
        entry = self._entries.get(label_key(finding.label)) or self._entries.get(finding.shape)
        if not entry:
            return Coding('', finding.shape.capitalize(), None)
        size = _MEASURES[entry.measure](finding)
        reached = [grade for grade, limit in enumerate(entry.limits, 2) if not size < limit]
        grades = [grade for grade in reached if not math.isnan(entry.limits[grade - 2])]
        grade = None if grades and math.isnan(size) else max(grades, default=1)
        return Coding(entry.code, entry.description or finding.shape.capitalize(), grade)


def _names(row: NamedRow) -> list[str]:
    if not row.text('names'):
        raise row.error('names is empty. Give a taught name or a shape, such as roots.')
    try:
        return [label_key(name) for name in row.text('names').strip('| ').split('|')]
    except InputError as error:
        raise row.error(str(error)) from None


def _entry(row: NamedRow) -> _Entry:
    measure = row.text('measure').casefold()
    if measure not in _MEASURES:
        raise row.error(f'measure must be one of {", ".join(_MEASURES)}, not {measure!r}.')
    limits = [row.number(grade) for grade in _GRADES]
    given = [limit for limit in limits if not math.isnan(limit)]
    if given != sorted(given):
        raise row.error('a higher grade starts at a smaller size. Put the limits in rising order.')
    return _Entry(row.text('code'), row.text('description'), measure, limits)
