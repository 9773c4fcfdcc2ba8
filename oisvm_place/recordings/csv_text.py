"""CSV as spreadsheets write it and read it."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from oisvm_place.errors import InputError

DELIMITERS = ',;\t'
# Text that already starts with apostrophes is guarded too, so that the guard can be taken off.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator='\n')
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)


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
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
        except UnicodeDecodeError:
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
        except csv.Error as error:
            raise InputError(f'{path}, line {reader.line_num}, is not CSV: {error}.') from None


def number(cell: str, delimiter: str) -> float:
    """Return the number in `cell`, or NaN. A comma is decimal unless commas part the cells."""
    try:
        return float(cell if delimiter == ',' else cell.replace(',', '.'))
    except ValueError:
        return math.nan
