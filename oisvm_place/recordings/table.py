"""A CSV table of samples: columns of numbers, and a column of labels."""

import math
import re
from array import array
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.errors import InputError
from oisvm_place.labels import Spellings
from oisvm_place.limits import MAX_TABLE_CELLS, check_limit
from oisvm_place.recordings._table import IGNORED, LABEL, PlainRows
from oisvm_place.recordings.csv_text import DELIMITERS, Numbers, number, read_rows, unguarded

_ROWS_TO_LOOK_AT = 20
_CHUNK = 2**18  # Bytes.


class _Layout(NamedTuple):
    delimiter: str
    first_line: int
    width: int
    features: list[int]
    label: int


def read_table(path: str | Path) -> tuple[Floats, Array]:
    """Return the samples and, as text, their labels: the column named label, or else the last."""
    path = Path(path)
    layout = _find_layout(path)
    delimiters = _delimiters_in(path, layout.delimiter)
    check_limit(f'numbers in {path}', delimiters, MAX_TABLE_CELLS)
    return _read_plain(path, layout, delimiters) or _read_any(path, layout)


def _read_plain(path: Path, layout: _Layout, delimiters: int) -> tuple[Floats, Array] | None:
    """Read the usual table quickly. Any other, and any with a fault, is left to `_read_any`."""
    roles = np.full(layout.width, IGNORED, np.intc)
    roles[layout.features], roles[layout.label] = range(len(layout.features)), LABEL
    samples = np.empty((delimiters // (layout.width - 1), len(layout.features)))
    reader, cells = PlainRows(ord(layout.delimiter), roles), list[bytes]()
    for text in _whole_lines(path, layout.first_line):
        more = reader.read(text, samples[len(cells) :])
        if more is None:
            return None
        cells += more
    places, spellings = (
        {cell: place for place, cell in enumerate(dict.fromkeys(cells))},
        Spellings(),
    )
    try:
        labels = [spellings.first(_label(cell.decode().strip())) for cell in places]
    except (InputError, UnicodeDecodeError):
        return None
    if not (labels and all(labels)):
        return None
    return samples[: len(cells)], np.array(labels)[[places[cell] for cell in cells]]


def _whole_lines(path: Path, first_line: int) -> Iterator[bytes]:
    """Yield the file from `first_line` on, many lines at a time."""
    with path.open(encoding='latin-1', newline='') as file:  # Any bytes, and any line ends.
        above = ''.join(islice(file, first_line - 1))
    with path.open('rb') as file:
        file.seek(len(above) or len(BOM_UTF8) * (file.read(len(BOM_UTF8)) == BOM_UTF8))
        while text := file.read(_CHUNK) + file.readline():
            yield text


def _read_any(path: Path, layout: _Layout) -> tuple[Floats, Array]:
    values, labels, numbers, spellings = array('d'), [], Numbers(layout.delimiter), Spellings()
    label_of = cache(lambda cell: spellings.first(_label(cell)))
    for line, cells in read_rows(path, layout.delimiter):
        if line >= layout.first_line:
            try:
                values.fromlist(_sample(cells, layout, numbers))
                labels.append(label_of(cells[layout.label]))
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
        usual = widths.most_common(1)[0][0] if top else 0
        for line, cells in top if usual > 1 else ():
            # A title above the table is narrower than the table, and is not a number.
            if _width(cells) >= usual or math.isfinite(number(cells[0])):
                return _layout_from(delimiter, line, cells, max(usual, _width(cells)))
    raise InputError(f'{path} is not a table. It needs columns of numbers, and last the labels.')


def _delimiters_in(path: Path, delimiter: str) -> int:
    """Count without parsing, so that a table past the limit is refused at the disk's speed."""
    with path.open('rb') as file:
        chunks = (np.frombuffer(chunk, np.uint8) for chunk in iter(partial(file.read, _CHUNK), b''))
        return sum(np.count_nonzero(chunk == ord(delimiter)) for chunk in chunks)


def _layout_from(delimiter: str, line: int, first_row: list[str], width: int) -> _Layout:
    names = [cell.casefold() for cell in first_row[:width]]
    label = names.index('label') if 'label' in names else width - 1
    # A column without a name holds the row numbers that pandas and R write.
    features = [column for column, name in enumerate(names) if name and column != label]
    if features and ('label' in names or all(math.isnan(number(names[c])) for c in features)):
        return _Layout(delimiter, line + 1, width, features, label)
    return _Layout(delimiter, line, width, list(range(width - 1)), width - 1)


def _width(cells: list[str]) -> int:
    width = len(cells)
    while not cells[width - 1]:
        width -= 1
    return width


def _sample(cells: list[str], layout: _Layout, numbers: Numbers) -> list[float]:
    if _width(cells) != layout.width:
        raise InputError(f'the row fills {_width(cells)} of the {layout.width} columns.')
    sample = numbers.read([cells[column] for column in layout.features])
    if not all(map(math.isfinite, sample)):
        column = next(c for c, value in zip(layout.features, sample) if not math.isfinite(value))
        raise InputError(
            f'column {column + 1} must be a number, not {cells[column]!r}. '
            'Correct the cell, or delete the column if it is no measurement.'
        )
    return sample


def _label(cell: str) -> str:
    """Return a label's text. A spreadsheet saves the class 1.0 as 1, so both are '1'."""
    decimal = re.fullmatch(r'([-+]?\d+)[.,](\d+)', cell)
    if decimal and decimal[2].strip('0'):
        raise InputError(
            f'{cell} is a measurement, not a label. Put the labels in the last column.'
        )
    return decimal[1] if decimal else unguarded(cell)
