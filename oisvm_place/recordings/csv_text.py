"""CSV as spreadsheets write it and read it."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from oisvm_place.errors import InputError
from oisvm_place.files import written_whole

DELIMITERS = ',;\t'
# Text that already starts with apostrophes is guarded too, so that the guard can be taken off.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Digits in groups, where the separator cannot be the decimal mark: 1 200, 1,200.5 or 1.200.000.
_GROUPED = re.compile(
    r'[-+]?\d{1,3}(?![.,]\d{3}$)(?P<separator>[.,\s])\d{3}(?:(?P=separator)\d{3})*'
    r'(?:(?!(?P=separator))[.,]\d+)?'
)
_FRACTION_OR_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2}([.,])\d{3}')
_DECIMAL_MARK = re.compile(r'([.,])(?!\d{3}$)\d+$')


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator='\n')
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)


def save_csv(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    encoding: str = 'utf-8-sig',
) -> None:
    """Write a table to a file, whole or not at all. Excel needs the BOM to recognize UTF-8."""
    with written_whole(path) as partial, partial.open('w', encoding=encoding, newline='') as file:
        write_csv(file, header, rows)


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Return the text that `write_csv` was given for `cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def read_rows(path: Path, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the trimmed cells of each row that is not blank."""
    with path.open(encoding='utf-8-sig', newline='') as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells):
                    yield reader.line_num, cells
        except UnicodeDecodeError:
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
        except csv.Error as error:
            raise InputError(f'{path}, line {reader.line_num}, is not CSV: {error}.') from None


def number(cell: str) -> float:
    """Return the number in `cell`, with either decimal mark and any grouping, or NaN."""
    text = cell.replace('\N{MINUS SIGN}', '-')
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped['separator'], '')
    try:
        return float(text.replace(',', '.'))
    except ValueError:
        return math.nan


class Numbers:
    """Reads one file's numbers, and refuses a 1,200 or 1.200 that may stand for 1200."""

    def __init__(self, delimiter: str) -> None:
        self._usual_mark = '.' if delimiter == ',' else ''
        self._doubtful: dict[str, str] = {}

    def read(self, cells: Sequence[str]) -> list[float]:
        """Return the number in each cell, or NaN."""
        if self._usual_mark != '.' or ',' in ''.join(cells):
            self._check_marks(cells)
        try:
            return list(map(float, cells))
        except ValueError:
            return list(map(number, cells))

    def _check_marks(self, cells: Sequence[str]) -> None:
        for cell in cells:
            if doubtful := _FRACTION_OR_THOUSANDS.fullmatch(cell):
                self._doubtful.setdefault(doubtful[1], cell)
            elif not self._usual_mark and (decimal := _DECIMAL_MARK.search(cell)):
                self._usual_mark = decimal[1]
        for mark, cell in self._doubtful.items():
            if self._usual_mark not in ('', mark):
                raise InputError(
                    f'{cell} may be a fraction or thousands. '
                    'Save the file with decimal points, and without thousands separators.'
                )


def find_header(path: Path, names: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the line and the names of the first row that has all `names`."""
    for delimiter in DELIMITERS:
        for line, cells in read_rows(path, delimiter):
            header = ['_'.join(cell.casefold().replace('-', ' ').split()) for cell in cells]
            if set(names) <= set(header):
                return delimiter, line, header
    raise InputError(f'{path} has no header. Put the line {",".join(names)} above its rows.')


class NamedRow:
    """A row whose cells are found by their columns' names. A missing cell is empty."""

    def __init__(self, where: str, cells: dict[str, str], numbers: Numbers) -> None:
        self._where, self._cells, self._numbers = where, cells, numbers

    def text(self, column: str) -> str:
        return unguarded(self._cells.get(column, ''))

    def number(self, column: str, needed: bool = False) -> float:
        """Return a cell's number. It is NaN if the cell is empty, and not `needed`."""
        if not (cell := self.text(column)) and not needed:
            return math.nan
        try:
            [value] = self._numbers.read([cell])
        except InputError as error:
            raise self.error(str(error)) from None
        if not math.isfinite(value):
            raise self.error(f'{column} must be a number, not {cell!r}.')
        return value

    def error(self, message: str) -> InputError:
        return InputError(f'{self._where}: {message}')


def read_named_rows(path: Path, names: Sequence[str]) -> Iterator[NamedRow]:
    """Yield the rows below a header that has at least the columns `names`."""
    delimiter, header_line, header = find_header(path, names)
    numbers = Numbers(delimiter)
    for line, cells in read_rows(path, delimiter):
        if line > header_line:
            row = NamedRow(f'{path}, line {line}', dict(zip(header, cells)), numbers)
            if any(cells[len(header) :]):
                raise row.error(f'too many cells. Put quotes around one with {delimiter!r} in it.')
            yield row
