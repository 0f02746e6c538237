"""Excel workbooks, a row at a time."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import IO, Any

import openpyxl

from essaymark.errors import EssaymarkError, InputError
from essaymark.files.header import header_likeness, table_under_header
from essaymark.files.table import Table

# A workbook's distinct strings are held in memory while it is read.
MAX_WORKBOOK_BYTES = 512 << 20

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def read_workbook(name: str, file: IO[bytes], wanted: Sequence[str], sheet: str | None) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except Exception as error:
        raise _damaged(name) from error
    if sheet is not None:
        named = [each for each in book.worksheets if each.title.casefold() == sheet.casefold()]
        if not named:
            raise InputError(f"{name} has no sheet {sheet!r}, only {_titles(book.worksheets)}.")
        return table_under_header(name, _records(name, named[0]), wanted, grid=True)
    return _only_table(name, [s for s in book.worksheets if s.sheet_state == "visible"], wanted)


def _only_table(name: str, sheets: Sequence[Any], wanted: Sequence[str]) -> Table:
    """The one sheet that has the wanted columns. Notes and empty sheets may stand beside it."""
    tables = {
        sheet: table_under_header(name, _records(name, sheet), wanted, grid=True)
        for sheet in sheets
        if any(any(cells) for _, cells in _records(name, sheet))
    }
    if not tables:
        raise InputError(f"{name} is empty.")
    likeness = {sheet: header_likeness(table.columns, wanted) for sheet, table in tables.items()}
    best = max(likeness.values())
    # A sheet that lacks only an optional column may still hold essays.
    rivals = [sheet for sheet in tables if likeness[sheet] >= min(best, (2, True))]
    if len(rivals) > 1 and best[0]:
        raise InputError(f"{name} has tables on {_titles(rivals)}. Choose one with --sheet.")
    return tables[rivals[0]]


def _records(name: str, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Some programs state a wrong size, and rows beyond it would be dropped.
    sheet.reset_dimensions()
    try:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [_shown(cell) for cell in cells]
    except EssaymarkError:
        raise
    except Exception as error:
        raise _damaged(name) from error


def _shown(cell: Any) -> str:
    """A cell as its owner sees it: 1788 rather than 1788.0, and 007 under the format 000."""
    match cell.value:
        case None:
            return ""
        case str(text):
            return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), text)
        case bool(flag):
            return str(flag).upper()
        case int(number) | float(number) if number % 1 == 0:
            digits = cell.number_format or ""
            return f"{int(number):0{len(digits) if not digits.strip('0') else 1}d}"
        case datetime.datetime() as moment if moment.time() == datetime.time():
            return moment.date().isoformat()
        case other:
            return str(other)


def _titles(sheets: Sequence[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _damaged(name: str) -> InputError:
    # openpyxl has no exception of its own: bad XML surfaces as a dozen built-in ones.
    return InputError(f"{name} is a damaged workbook. Open it and save it again, or save as CSV.")
