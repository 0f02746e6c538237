"""Finds the header among a spreadsheet's rows, and fits the rows under it to its columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec.structs import replace

from essaymark.errors import InputError, TooLargeError
from essaymark.files.numerals import parse_number
from essaymark.files.table import (
    HEAD_ROWS,
    MAX_COLUMNS,
    Row,
    Table,
    check_row_count,
    name_key,
    tidy,
)

# A whole worksheet's worth, which Excel does sometimes export.
MAX_EMPTY_ROWS = 1_048_576

_SUMMARY_LABEL = re.compile(r"(?i)(?:(?:grand )?totals?|sum|average|mean|median|sd|count):? ?")

Record = tuple[int, list[str]]
"""A row's number and its cells."""


def _is_filled(cells: Sequence[str]) -> bool:
    return any(cell and not cell.isspace() for cell in cells)


def header_likeness(cells: Sequence[str], wanted: Iterable[str]) -> tuple[int, bool]:
    """Orders rows so that the header beats a title above it and the essays below it."""
    keys = {name_key(cell) for cell in cells[:MAX_COLUMNS] if cell.strip()}
    return len(keys & {name_key(name) for name in wanted}), len(keys) > 1


def table_under_header(
    name: str, records: Iterator[Record], wanted: Sequence[str], *, grid: bool
) -> Table:
    """Find the header among numbered rows. In a `grid` no cell can slip into another column."""
    filled = _filled(name, records)
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{name} is empty.")
    position = max(range(len(head)), key=lambda index: header_likeness(head[index][1], wanted))
    header = head[position][1]
    while not header[-1].strip():
        header.pop()
    rows: Iterable[Record] = chain(head[position + 1 :], filled)
    if grid and (margin := min(_empty_at_start(cells) for _, cells in head[position:])):
        header, rows = header[margin:], ((number, cells[margin:]) for number, cells in rows)
    return Table(name, header, _marking_totals(_marking_broken(_fitted(header, rows, grid))))


def _filled(name: str, records: Iterator[Record]) -> Iterator[Record]:
    last_filled = 0
    for number, cells in records:
        if cells and _is_filled(cells):
            check_row_count(name, last_filled := number)
            yield number, cells
        elif number - last_filled > MAX_EMPTY_ROWS:
            raise TooLargeError(f"{name} has over {MAX_EMPTY_ROWS:,} empty rows on end.")


def _fitted(header: list[str], records: Iterable[Record], grid: bool) -> Iterator[Row]:
    width, names = len(header), [tidy(cell) for cell in header]
    for number, cells in records:
        # Files that were joined end to end repeat their header.
        if header[-1] in cells and [tidy(cell) for cell in cells[:width]] == names:
            continue
        if len(cells) == width:
            yield Row(number, cells)
        elif len(cells) < width:
            padded = cells + [""] * (width - len(cells))
            yield Row(number, padded, None if grid else range(len(cells)))
        elif grid or not _is_filled(cells[width:]):
            if _is_filled(cells[:width]):
                yield Row(number, cells[:width])
        else:
            problem = (
                f"the row has {len(cells):,} cells but the header has {width}; "
                "put double quotes around any cell that holds the separator"
            )
            yield Row(number, cells[:width], problem=problem)


def _marking_broken(rows: Iterable[Row]) -> Iterator[Row]:
    """Marks short rows that add up to one whole row, as an unquoted line break leaves them."""
    pieces: list[Row] = []
    cells = 1
    for row in rows:
        if row.present is not None:
            pieces.append(row)
            cells += len(row.present) - 1
            if cells < len(row.cells) and len(pieces) < HEAD_ROWS:
                continue
        if pieces:
            # The last piece starts with prose, where a row that is merely short has an ID.
            whole = cells == len(row.cells) and " " in pieces[-1].cells[0].strip()
            problem = "a line break seems to have split the row; put double quotes around the cell"
            yield from (replace(piece, problem=problem) if whole else piece for piece in pieces)
            pieces, cells = [], 1
        if row.present is None:
            yield row
    yield from pieces


def _marking_totals(rows: Iterable[Row]) -> Iterator[Row]:
    """Marks the sums and means that a spreadsheet may have under its last row."""
    held: list[Row] = []
    rows = iter(rows)
    for row in rows:
        if _SUMMARY_LABEL.fullmatch(row.cells[0]) and _only_numbers(row.cells[1:]):
            if all(row.cells[0] != earlier.cells[0] for earlier in held):
                held.append(row)
                continue
        elif not held:
            yield row
            continue
        # Repeated, or above ordinary rows, the label is a value: a group called "average", say.
        yield from chain(held, [row], rows)
        return
    yield from (replace(row, problem="the row sums up the table") for row in held)


def _only_numbers(cells: Sequence[str]) -> bool:
    return _is_filled(cells) and all(parse_number(c) is not None for c in cells if c.strip())


def _empty_at_start(cells: Sequence[str]) -> int:
    return next(index for index, cell in enumerate(cells) if cell.strip())
