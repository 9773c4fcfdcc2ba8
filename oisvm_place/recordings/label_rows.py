"""The rows of a labels file, as they were typed."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.labels import Spellings
from oisvm_place.recordings.csv_text import (
    DELIMITERS,
    Numbers,
    find_header,
    number,
    read_rows,
    unguarded,
)

_COLUMNS = ('start', 'end', 'label')
_CLOCK = re.compile(r'(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)')


class LabelRow(NamedTuple):
    start: float
    end: float
    label: str
    line: int
    clocks: list[str]  # The times that were written as 1:05.


def read_label_rows(path: Path) -> list[LabelRow]:
    delimiter, header_line, columns = _layout(path)
    numbers, spellings = Numbers(delimiter), Spellings()
    rows = []
    for line, cells in read_rows(path, delimiter):
        if line > header_line:
            start, end, label = (cells[column] if column < len(cells) else '' for column in columns)
            try:
                first, last = _seconds('start', start, numbers), _seconds('end', end, numbers)
                if last < first:
                    raise InputError(f'the end, {end}, is before the start, {start}. Swap them.')
                clocks = [cell for cell in (start, end) if ':' in cell]
                rows.append(LabelRow(first, last, spellings.first(unguarded(label)), line, clocks))
            except InputError as error:
                raise InputError(f'{path}, line {line}: {error}') from None
    return rows


def why_no_labels_file(path: Path) -> str:
    """Return nothing for a file that is laid out as labels are, whatever its rows hold."""
    try:
        _layout(path)
    except InputError as error:
        return str(error)
    return ''


def _layout(path: Path) -> tuple[str, int, list[int]]:
    """Return the delimiter, the header's line, and the columns of start, end and label."""
    try:
        delimiter, line, header = find_header(path, _COLUMNS)
    except InputError:
        for delimiter in DELIMITERS:  # Three columns that start with two times need no header.
            _, cells = next(read_rows(path, delimiter), (0, []))
            times = [c for c in cells[:2] if _CLOCK.fullmatch(c) or math.isfinite(number(c))]
            if len(times) == 2 and len(list(filter(None, cells))) == len(_COLUMNS):
                return delimiter, 0, [0, 1, 2]
        raise
    return delimiter, line, [header.index(name) for name in _COLUMNS]


def _seconds(name: str, cell: str, numbers: Numbers) -> float:
    if clock := _CLOCK.fullmatch(cell):
        hours, minutes, seconds = (float(part.replace(',', '.')) for part in clock.groups('0'))
        return 3600 * hours + 60 * minutes + seconds
    [seconds] = numbers.read([cell])
    if not math.isfinite(seconds):
        raise InputError(f'{name} must be seconds, such as 12.5 or 1:05, not {cell!r}.')
    return seconds
