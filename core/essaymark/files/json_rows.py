"""JSON lines, and JSON documents that hold a list of objects."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from essaymark.errors import InputError, TooLargeError
from essaymark.files.lines import MAX_LINE_CHARACTERS
from essaymark.files.table import MAX_COLUMNS, Row, Table, check_row_count

MAX_DOCUMENT_CHARACTERS = MAX_LINE_CHARACTERS
LINES_TO_TELL_THE_KIND = 5

# Numbers stay as they were written, so that an ID such as 3.91E+11 survives.
_parse = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
).decode

Entries = Iterable[tuple[int, Any]]


def read_json(name: str, lines: Callable[[], Iterator[str]]) -> Table:
    """`lines` starts the file afresh, since any row may bring a key that none before it had."""
    if _is_json_lines(lines()):
        return _table(name, lambda: _line_entries(name, lines()))
    document = _document(name, lines())
    return _table(name, lambda: enumerate(document, 1))


def _is_json_lines(lines: Iterator[str]) -> bool:
    first = list(islice((line for line in lines if line.strip()), LINES_TO_TELL_THE_KIND))
    if not first or first[0].lstrip().startswith("[") or first[0].rstrip().endswith(("{", "[")):
        return False
    entries = [_entry(line) for line in first]
    return any(isinstance(entry, dict) and _listed(entry) is None for entry in entries)


def _entry(line: str) -> Any:
    try:
        return _parse(line)
    except json.JSONDecodeError as error:
        return InputError(f"the line is not JSON: {error.msg} at character {error.pos + 1}")
    except RecursionError:
        return InputError("the line is nested too deeply")


def _line_entries(name: str, lines: Iterator[str]) -> Entries:
    for number, line in enumerate(lines, 1):
        check_row_count(name, number)
        if not line.isspace():
            yield number, _entry(line)


def _listed(document: Any) -> list[Any] | None:
    entries = document.get("essays") if isinstance(document, dict) else document
    return entries if isinstance(entries, list) else None


def _document(name: str, lines: Iterator[str]) -> list[Any]:
    pieces, size = [], 0
    for piece in lines:
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_DOCUMENT_CHARACTERS:
            raise TooLargeError(
                f"{name} is one JSON document of over {MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Write it as JSON lines, one essay to a line."
            )
    try:
        document = _parse("".join(pieces))
    except json.JSONDecodeError as error:
        raise InputError(f"{name} is neither JSON nor JSON lines: {error}.") from None
    except RecursionError:
        raise TooLargeError(f"{name} is nested too deeply.") from None
    entries = _listed(document)
    return [document] if entries is None else entries


def _table(name: str, entries: Callable[[], Entries]) -> Table:
    keys: dict[str, None] = {}
    for _, entry in entries():
        if isinstance(entry, dict) and len(keys) <= MAX_COLUMNS:
            keys.update(dict.fromkeys(entry))
    if not keys:
        raise InputError(f"{name} holds no JSON objects with keys.")
    header = list(keys)
    return Table(name, header, (_row(number, entry, header) for number, entry in entries()))


def _row(number: int, entry: Any, header: list[str]) -> Row:
    if not isinstance(entry, dict):
        problem = str(entry) if isinstance(entry, InputError) else "the row is not a JSON object"
        return Row(number, [""] * len(header), problem=problem)
    values = [entry.get(key) for key in header]
    try:
        cells = [_cell(value) for value in values]
    except RecursionError:
        return Row(number, [""] * len(header), problem="the row is nested too deeply")
    present = [
        index
        for index, key in enumerate(header)
        if key in entry and not isinstance(values[index], list | dict)
    ]
    return Row(number, cells, present)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
