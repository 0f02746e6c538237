"""CSV, TSV and their relatives."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, islice

from msgspec import Struct

from essaymark.errors import InputError, TooLargeError
from essaymark.files.header import WANTED_NAME, find_header, is_filled, table_under_header
from essaymark.files.lines import MAX_LINE_CHARACTERS
from essaymark.files.table import HEAD_ROWS, Notes, Table

# Tab comes first: in a file of one column it leaves the essays' commas alone.
SEPARATORS = "\t,;|"
SAMPLE_LINES = 1_000
SAMPLE_CHARACTERS = 500_000
MAX_LINES_IN_ROW = 200_000
REGULAR_SHARE = 0.6
# Beside the header's points: rows of one width, and cells that open with a quote.
REGULAR_POINTS = 3
QUOTED_POINTS = 4

_QUOTE_ADVICE = (
    'Put quotes around the whole cell, and write each quote inside it twice: "She said ""no""."'
)


class Dialect(Struct, frozen=True):
    """A separator, and how well the start of a file reads with it."""

    separator: str
    width: int = 0
    spaced: bool = False
    names: int = 0
    points: float = 0
    quoted: bool = False
    regular: bool = False
    """Whether most of the text stands in rows as wide as the header."""
    position: int = 0
    """Of the header, among the filled rows."""


def read_delimited(
    name: str, lines: Callable[[], Iterator[str]], wanted: Sequence[str], notes: Notes
) -> Table:
    dialect = _dialect(lines(), wanted)
    if "\0" in next(lines(), ""):
        raise InputError(
            f"{name} is not a text table, workbook, zip or gzip file. If it is UTF-16 with no "
            "byte order mark, pass --encoding utf-16le."
        )
    records: Iterator[list[str]]
    if dialect.separator == "\t" and _has_a_row_to_a_line(lines(), dialect.width):
        records = map(_split_at_tabs, lines())
    else:
        records = _quoted_records(name, lines(), dialect)
    return table_under_header(name, enumerate(records, 1), wanted, notes, grid=False)


def is_table(lines: Iterable[str], wanted: Sequence[str]) -> bool:
    """Whether a .txt file is a spreadsheet's export rather than one essay."""
    dialect = _dialect(lines, wanted)
    if dialect.separator == "\t":
        return dialect.regular and (dialect.names >= WANTED_NAME or dialect.width > 2)
    return dialect.regular and dialect.names >= WANTED_NAME + (not dialect.quoted)


def _dialect(lines: Iterable[str], wanted: Sequence[str]) -> Dialect:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    sample, size = [], 0
    for line in islice(lines, SAMPLE_LINES):
        sample.append(line[:SAMPLE_CHARACTERS])
        if (size := size + len(line)) > SAMPLE_CHARACTERS:
            break
    tried = [_read_with(separator, sample, wanted) for separator in SEPARATORS]
    best = max(tried, key=lambda dialect: dialect.points)
    if best.width != 1 or best.names >= WANTED_NAME:
        return best
    # `id,text` is two names, however ragged the essays' unquoted commas make the rows under it.
    named = (each for each in tried if each.names > WANTED_NAME and each.position == best.position)
    return next(named, best)


def _read_with(separator: str, sample: list[str], wanted: Sequence[str]) -> Dialect:
    reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
    filled = (
        ((n, cells), reader.line_num) for n, cells in enumerate(reader, 1) if is_filled(cells)
    )
    if not (found := list(islice(filled, HEAD_ROWS))):
        # Nothing but this separator, so under any other the file would seem to have a row.
        return Dialect(separator, points=math.inf)
    head, line_numbers = zip(*found, strict=True)
    best = find_header(head, wanted)
    width = len(head[best.position][1])
    # Whoever types a space after each separator in the header does so below it too.
    spaced = 0 < sample[line_numbers[best.position] - 1].count(f"{separator} ") == width - 1
    sizes = [(len("".join(cells)), cells) for _, cells in head[best.position :]]
    # A paragraph that is indented with a tab is not a row.
    fitting = sum(size for size, cells in sizes if len(cells) == width and is_filled(cells[:-1]))
    regular = fitting >= REGULAR_SHARE * sum(size for size, _ in sizes)
    openings = len(re.findall(rf'[{separator}]"\w', "".join(sample[: line_numbers[-1]])))
    quoted = 3 * openings >= len(head)
    points = best.points + regular * (REGULAR_POINTS if best.names else 1) + quoted * QUOTED_POINTS
    return Dialect(separator, width, spaced, best.names, points, quoted, regular, best.position)


def _has_a_row_to_a_line(lines: Iterable[str], width: int) -> bool:
    """Many programs write tab-separated files with no quoting, and so with quotes left open."""
    filled = (line for line in lines if line and not line.isspace())
    rows = dropwhile(lambda line: line.count("\t") != width - 1, filled)
    shapes = (line.count("\t") == width - 1 and line[0] != "\t" for line in rows)
    return width > 1 and next(shapes, False) and all(shapes)


def _split_at_tabs(line: str) -> list[str]:
    cells = line.rstrip("\r\n").split("\t")
    return [_unquoted(cell) for cell in cells] if '"' in line else cells


def _unquoted(cell: str) -> str:
    inside = cell[1:-1]
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', ""):
        return inside.replace('""', '"')
    return cell


def _quoted_records(name: str, lines: Iterable[str], dialect: Dialect) -> Iterator[list[str]]:
    """Read strictly: a lenient reader would let an open quote swallow the next rows."""
    current: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            current.append(line)
            if len(current) > MAX_LINES_IN_ROW:
                raise csv.Error("field limit")
            yield line

    reader = csv.reader(
        feed(), delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
    )
    tabbed = dialect.separator == "\t"
    first = 1
    try:
        for cells in reader:
            if tabbed and len(current) > 1 and _are_all_rows(current, dialect.width):
                raise csv.Error("a later row's quote closed it")
            first += len(current)
            current.clear()
            yield cells
    except csv.Error as error:
        where = f"The row that starts on line {first:,} of {name}"
        if "field limit" in str(error):
            raise TooLargeError(
                f"{where} has a cell of over {MAX_LINE_CHARACTERS:,} characters or "
                f"{MAX_LINES_IN_ROW:,} lines. Is a double quote left open?"
            ) from None
        raise InputError(
            f"{where} has a double quote that is never closed, or text after a closing quote "
            f"(noticed on line {reader.line_num:,}). {_QUOTE_ADVICE}"
        ) from None


def _are_all_rows(lines: list[str], width: int) -> bool:
    return lines[0].count("\t") == width - 1 and _has_a_row_to_a_line(lines, width)
