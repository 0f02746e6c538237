"""CSV, TSV and their relatives."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from essaymark.errors import InputError, TooLargeError
from essaymark.files.header import header_likeness, table_under_header
from essaymark.files.lines import MAX_LINE_CHARACTERS
from essaymark.files.table import HEAD_ROWS, Table

# Tab comes first: in a file of one column it leaves the essays' commas alone.
SEPARATORS = "\t,;|"
MAX_HEADER_CHARACTERS = 100_000
MAX_LINES_ABOVE_HEADER = 1_000
MAX_LINES_IN_ROW = 200_000
MAX_READINGS_PER_LINE = 10
"""An open quote has the lines below it read again; one on each line would take quadratic time."""

_NO_CONTENT = SEPARATORS + ' "\r\n'


def read_delimited(name: str, lines: Iterator[str], wanted: Sequence[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    head = _first_lines(lines)
    if not any(line.strip(_NO_CONTENT) for line in head) and len(head) < MAX_LINES_ABOVE_HEADER:
        raise InputError(f"{name} is empty.")
    if "\0" in head[0]:
        raise InputError(
            f"{name} is not a text table, workbook, zip or gzip file. If it is UTF-16 with no "
            "byte order mark, pass --encoding utf-16le."
        )
    records = _Records(name, chain(head, lines), *_separator_and_header(head, wanted))
    return table_under_header(name, enumerate(records, 1), wanted, grid=False)


def _first_lines(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    filled = 0
    for line in islice(lines, MAX_LINES_ABOVE_HEADER):
        head.append(line)
        filled += bool(line.strip(_NO_CONTENT))
        if filled == HEAD_ROWS:
            break
    return head


def _separator_and_header(head: Sequence[str], wanted: Sequence[str]) -> tuple[str, list[str]]:
    """Those of the line that looks most like the header; on a tie, the earliest."""
    candidates = [
        (separator, next(csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=separator)))
        for line in head
        for separator in SEPARATORS
    ]
    return max(candidates, key=lambda candidate: header_likeness(candidate[1], wanted))


class _Records:
    """Strictly quoted records. A lenient reader would let an open quote swallow the next row.

    Many programs write tab-separated files with no quoting at all, so there a line that has a
    cell for every column is read as it stands when it cannot be read as quoted.
    """

    def __init__(self, name: str, lines: Iterable[str], separator: str, header: list[str]) -> None:
        self._name = name
        self._lines = iter(lines)
        self._separator = separator
        self._width = len(header)
        # Whoever types a space after each separator in the header does so below it too.
        self._spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        self._lines_done = 0
        self._current: list[str] = []
        self._again: list[str] = []

    def __iter__(self) -> Iterator[list[str]]:
        tabbed = self._separator == "\t"
        current = self._current
        read_again = 0
        while True:
            reader = csv.reader(
                self._feed(), delimiter=self._separator, skipinitialspace=self._spaced, strict=True
            )
            try:
                for cells in reader:
                    if tabbed and len(current) > 1 and self._swallowed_rows():
                        break
                    self._lines_done += len(current)
                    current.clear()
                    yield cells
                else:
                    return
            except csv.Error as error:
                if "field limit" in str(error) or not (tabbed and self._is_whole_row(current[0])):
                    raise self._refusal(error) from None
            read_again += len(current)
            if read_again > MAX_READINGS_PER_LINE * (self._lines_done + len(current)):
                raise self._refusal(csv.Error())
            yield current[0].rstrip("\r\n").split("\t")
            self._lines_done += 1
            self._again.extend(reversed(current[1:]))
            current.clear()

    def _feed(self) -> Iterator[str]:
        current, again = self._current, self._again
        while again:
            current.append(again.pop())
            yield current[-1]
        for line in self._lines:
            current.append(line)
            yield line
            if len(current) > MAX_LINES_IN_ROW:
                raise self._refusal(csv.Error("field limit"))

    def _is_whole_row(self, line: str) -> bool:
        """Whether the line could stand alone, rather than begin an essay of several lines."""
        if line.count("\t") != self._width - 1:
            return False
        return len(self._current) == 1 or self._swallowed_rows()

    def _swallowed_rows(self) -> bool:
        """Whether every line of the current record has the shape of a row of its own."""
        return self._width > 1 and all(
            line.count("\t") == self._width - 1 and (self._width > 2 or line[0] != "\t")
            for line in self._current
            if not line.isspace()
        )

    def _refusal(self, error: csv.Error) -> InputError:
        first = self._lines_done + 1
        where = f"The row that starts on line {first:,} of {self._name}"
        if "field limit" in str(error):
            return TooLargeError(
                f"{where} has a cell of over {MAX_LINE_CHARACTERS:,} characters or "
                f"{MAX_LINES_IN_ROW:,} lines. Is a double quote left open?"
            )
        return InputError(
            f"{where} has a double quote that is never closed, or text after a closing quote "
            f"(noticed on line {first + len(self._current) - 1:,}). Put quotes around the whole "
            'cell, and write each quote inside it twice: "She said ""no""."'
        )
