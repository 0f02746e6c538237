"""Excel workbooks, a row at a time, with each cell as its owner sees it."""

import io
import math
import re
import shutil
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from essaymark.errors import ChoiceError, EssaymarkError, InputError
from essaymark.files.header import NumberedRow, is_filled, table_under_header
from essaymark.files.number_formats import plain_number, shown_moment, shown_number
from essaymark.files.table import NO_VALUE, Notes, Table

# A workbook's distinct strings are held in memory while it is read.
MAX_WORKBOOK_BYTES = 512 << 20

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_USUAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"
_BLOCK_BYTES = 1 << 20


def read_workbook(
    name: str,
    file: IO[bytes],
    wanted: Sequence[str],
    sheet: str | None,
    suits: Callable[[Table], bool] | None,
) -> Table:
    """The named sheet, or else the only one that `suits`. The notes name every other."""
    with _refusing_damage(name), warnings.catch_warnings(action="ignore"):
        book = ExcelReader(_transitional(file), read_only=True, data_only=True, keep_links=False)
        book.read()
        parts = {each.name: link.target for each, link in book.parser.find_sheets()}
        sheets = {each.title: each for each in book.wb.worksheets}
        filled = [title for title, each in sheets.items() if _has_cells(each)]

    def read(title: str) -> Table:
        notes = Notes()
        records = _records(name, sheets[title], book.archive.open(parts[title]), notes)
        table = table_under_header(name, records, wanted, notes, grid=True)
        table.sheet, table.sheets = title, tuple(filled)
        return table

    hidden = [title for title in filled if sheets[title].sheet_state != "visible"]
    if sheet is None:
        tables = [read(title) for title in filled if title not in hidden]
        table = _only_table(name, tables, wanted, suits, hidden)
    else:
        named = [t for t in sheets if t.strip().casefold() == sheet.strip().casefold()]
        if not named:
            raise ChoiceError(
                f"{name} has no sheet {sheet!r}, only {_listed(sheets)}.", "sheet", filled
            )
        table = read(sheet if sheet in named else named[0])
    if others := [title for title in filled if title != table.sheet]:
        listed = ", ".join(f"{title!r}{' (hidden)' * (title in hidden)}" for title in others)
        table.notes.add(f"Other sheets, not read: {listed}.")
    return table


def _only_table(
    name: str,
    tables: list[Table],
    wanted: Sequence[str],
    suits: Callable[[Table], bool] | None,
    hidden: list[str],
) -> Table:
    """Notes, rosters and empty sheets may stand beside it."""
    if not tables and hidden:
        message = (
            f"{name} has cells only on hidden sheets: {_listed(hidden)}. Name one with --sheet."
        )
        raise ChoiceError(message, "sheet", hidden)
    if not tables:
        raise InputError(f"{name} is empty.")
    # A sheet that lacks only an optional column may still hold what is wanted.
    names = [min(len({i for each in wanted for i in table.matches(each)}), 2) for table in tables]
    likeliest = [table for table, count in zip(tables, names, strict=True) if count == max(names)]
    rivals = (list(filter(suits, tables)) if suits else []) or likeliest
    if len(rivals) > 1:
        titles = [table.sheet or "" for table in rivals]
        raise ChoiceError(
            f"{name} has tables on {_listed(titles)}. Choose one with --sheet, and then each of "
            "the others in turn.",
            "sheet",
            titles,
        )
    return rivals[0]


def _transitional(file: IO[bytes]) -> IO[bytes]:
    """openpyxl does not know Strict Open XML, which for cells differs only in its namespaces."""
    package = zipfile.ZipFile(file)
    with package.open("xl/workbook.xml") as part:
        if not _STRICT_NAMESPACE.search(part.read(_BLOCK_BYTES)):
            return file
    with zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for member in package.namelist():
            with package.open(member) as part, out.open(member, "w") as written:
                written.write(_STRICT_NAMESPACE.sub(_USUAL_NAMESPACE, part.read(_BLOCK_BYTES)))
                shutil.copyfileobj(part, written)
    return copy


def _has_cells(sheet: Any) -> bool:
    # Some programs state a wrong size, and rows beyond it would be dropped.
    sheet.reset_dimensions()
    rows = sheet.iter_rows(values_only=True)
    return any(value is not None and str(value).strip() for row in rows for value in row)


class _Outline:
    """What openpyxl leaves out when it streams a sheet, by row. Merges come last in the file."""

    def __init__(self, part: IO[bytes]) -> None:
        self.merges: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        """The column and last row of each merge that starts on the row."""
        self.uncalculated: defaultdict[int, set[int]] = defaultdict(set)
        self.hidden: set[int] = set()
        self._cell: dict[str, str] = {}
        self._formula: tuple[int, int] | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        with part:
            if _may_have_outline(part):
                part.seek(0)
                self._parser.ParseFile(part)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._cell, self._formula = attributes, None
            # A formula that gives an empty text has that type, and no value either.
            case "f" if "r" in self._cell and self._cell.get("t") not in ("str", "inlineStr"):
                self._formula = row, column = coordinate_to_tuple(self._cell["r"])
                self.uncalculated[row].add(column - 1)
            case "v" if self._formula:
                self._parser.CharacterDataHandler = self._take_value
            case "row" if attributes.get("hidden") in ("1", "true"):
                self.hidden.add(int(attributes.get("r", 0)))
            case "mergeCell":
                column, top, _, bottom = range_boundaries(attributes["ref"])
                if column and top and bottom > top:
                    self.merges[top].append((column - 1, bottom))

    def _take_value(self, text: str) -> None:
        if self._formula and text.strip():
            row, column = self._formula
            self.uncalculated[row].discard(column - 1)
        self._parser.CharacterDataHandler = None


def _may_have_outline(part: IO[bytes]) -> bool:
    """Most sheets have none, and this look takes a tenth of the time of parsing them."""
    block = b""
    while more := part.read(_BLOCK_BYTES):
        block = block[-20:] + more
        if any(sign in block for sign in (b"mergeCell", b"hidden=", b"<f", b":f")):
            return True
    return False


def _records(name: str, sheet: Any, part: IO[bytes], notes: Notes) -> Iterator[NumberedRow]:
    with _refusing_damage(name):
        outline = _Outline(part)
        merged: dict[int, tuple[str, int]] = {}
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_shown(cell, number, notes) for cell in row]
            for column in outline.uncalculated.get(number, ()):
                _put(cells, column, NO_VALUE)
                notes.count(f"Formulas with no saved value, read as {NO_VALUE}", number)
            if is_filled(cells):
                merged = {column: merge for column, merge in merged.items() if number <= merge[1]}
                for column, (value, _) in merged.items():
                    _put(cells, column, value)
                if number in outline.hidden:
                    notes.count("Hidden rows, read like the others", number)
            for column, bottom in outline.merges.get(number, ()):
                merged[column] = cells[column] if column < len(cells) else "", bottom
            yield number, cells


def _put(cells: list[str], column: int, value: str) -> None:
    cells += [""] * (column + 1 - len(cells))
    cells[column] = value


def _shown(cell: Any, row: int, notes: Notes) -> str:
    match cell.value:
        case None:
            return ""
        case str(text):
            return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), text)
        case bool(flag):
            return str(flag).upper()
        case int(number) | float(number):
            if not math.isfinite(number):
                return "#NUM!"
            if (code := cell.number_format) in ("General", None):
                return plain_number(number)
            text, rounded = shown_number(number, code)
            if rounded:
                notes.count("Numbers that the sheet shows rounded, read as shown", row)
            return text
        case moment:
            return shown_moment(moment, cell.number_format or "")


def _listed(titles: Iterable[str]) -> str:
    return ", ".join(map(repr, titles))


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except EssaymarkError:
        raise
    # openpyxl has no exception of its own: bad XML surfaces as a dozen built-in ones.
    except Exception as error:
        raise InputError(
            f"{name} is a damaged workbook. Open it and save it again, or save as CSV."
        ) from error
