"""A CSV table of samples: columns of numbers, and a column of labels."""

import math
from array import array
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_TABLE_CELLS, check_limit
from oisvm_place.recordings.csv_text import DELIMITERS, number, read_rows, unguarded
from oisvm_place.recordings.labels import Spellings

_ROWS_TO_LOOK_AT = 20


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    features: list[int]
    label: int


def read_table(path: str | Path) -> tuple[Floats, Array]:
    """Return the samples and, as text, their labels: the column named label, or else the last."""
    path = Path(path)
    layout = _find_layout(path)
    values, labels, spellings = array('d'), [], Spellings()
    for line, cells in read_rows(path, layout.delimiter):
        if line >= layout.first_line:
            try:
                values.extend(_sample(cells, layout))
                labels.append(spellings.first(_label(cells[layout.label], layout.delimiter)))
                check_limit('cells in a table', len(values), MAX_TABLE_CELLS)
            except InputError as error:
                raise InputError(f'{path}, line {line}: {error}') from None
    if not labels:
        raise InputError(f'{path} has no rows below its header.')
    return np.frombuffer(values).reshape(len(labels), -1), np.array(labels)


def _find_layout(path: Path) -> _Layout:
    # Decimal commas can make a comma look like the delimiter, so it is tried last.
    for delimiter in reversed(DELIMITERS):
        top = list(islice(read_rows(path, delimiter), _ROWS_TO_LOOK_AT))
        widths = Counter(_width(cells) for _, cells in reversed(top))
        width = widths.most_common(1)[0][0] if top else 0
        if width > 1:
            # A title above the table is narrower than the table, and is not a number.
            line, cells = next(
                (line, cells)
                for line, cells in top
                if _width(cells) >= width or math.isfinite(number(cells[0], delimiter))
            )
            return _layout_from(delimiter, line, cells, width)
    raise InputError(f'{path} is not a table. It needs columns of numbers, and last the labels.')


def _layout_from(delimiter: str, line: int, first_row: list[str], width: int) -> _Layout:
    names = [cell.casefold() for cell in first_row[:width]]
    label = names.index('label') if 'label' in names else width - 1
    # A column without a name holds the row numbers that pandas and R write.
    features = [column for column, name in enumerate(names) if name and column != label]
    if 'label' in names or all(math.isnan(number(names[c], delimiter)) for c in features):
        return _Layout(delimiter, line + 1, features, label)
    return _Layout(delimiter, line, list(range(label)), label)


def _width(cells: list[str]) -> int:
    width = len(cells)
    while not cells[width - 1]:
        width -= 1
    return width


def _sample(cells: list[str], layout: _Layout) -> list[float]:
    width = max(layout.features[-1], layout.label) + 1
    if _width(cells) != width:
        raise InputError(f'the row has {_width(cells)} cells, but the table has {width} columns.')
    sample = [number(cells[column], layout.delimiter) for column in layout.features]
    for column, value in zip(layout.features, sample):
        if not math.isfinite(value):
            raise InputError(f'column {column + 1} must be a number, not {cells[column]!r}.')
    return sample


def _label(cell: str, delimiter: str) -> str:
    """Return a label's text. A spreadsheet saves the class 1.0 as 1, so both are '1'."""
    value = number(cell, delimiter)
    whole = value.is_integer() and not cell.isdigit()
    return f'{value:.0f}' if whole and set(cell) <= set('-+0123456789.,') else unguarded(cell)
