"""JSON lines, and JSON documents that hold a list of objects."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
from msgspec import Raw

from essaymark.errors import InputError, TooLargeError
from essaymark.files.table import MAX_COLUMNS, Notes, Row, Table, check_row_count, column_label

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
LIST_KEY = "essays"
MAX_VALUE_CHARACTERS = 8 << 20
CHARACTERS_AT_ONCE = 1 << 16
LINES_TO_TELL_THE_KIND = 5

# Numbers stay as they were written, so that 1.10 and 3.91E+11 survive. The lenient parser takes NaN
# and halves of surrogate pairs, which many encoders write and which spoil only one row. The strict
# one is ten times as fast.
_LENIENT = json.JSONDecoder(parse_int=Raw, parse_float=Raw, strict=False)
_STRICT = msgspec.json.Decoder(float_hook=Raw)
_REFUSED = (msgspec.DecodeError, RecursionError, UnicodeError)
_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:\{|\[\s*["0-9\[]|\]|\Z))')
_MARK = re.compile(r"\S")

Entries = Iterable[tuple[int, Any]]


class JsonDocument:
    """A list of rows, bare or under `essays`, read a value at a time so that memory stays flat."""

    def __init__(self, name: str, pieces: Iterable[str]) -> None:
        self._name, self._pieces = name, iter(pieces)
        self._text, self._position, self._dropped, self._whole = "", 0, 0, False
        self._tried_up_to = 0

    def members(self) -> Iterator[tuple[str, Any]]:
        """Each key with its value. The list is an iterator: use it up before the next key."""
        if self._next_mark() == "[":
            yield LIST_KEY, self._list()
        else:
            for _ in self._each("{", "}"):
                if self._next_mark() != '"':
                    raise self._refusal("Expecting a key")
                key = self._value()
                self._pass(":")
                listed = key == LIST_KEY and self._next_mark() == "["
                yield key, self._list() if listed else self._value()
        if self._next_mark():
            raise self._refusal("Extra data")

    def _list(self) -> Iterator[Any]:
        rows = (row for _ in self._each("[", "]") for row in self._several() or [self._value()])
        for number, row in enumerate(rows, 1):
            check_row_count(self._name, number)
            yield row

    def _several(self) -> list[Any]:
        """The rows up to a closing brace some way on, if they make a list by themselves."""
        self._look_ahead(CHARACTERS_AT_ONCE)
        start, rows = self._position, []
        if self._dropped + start >= self._tried_up_to:
            end = self._text.rfind("}", start, start + CHARACTERS_AT_ONCE) + 1
            with suppress(*_REFUSED):
                rows = _STRICT.decode(f"[{self._text[start:end]}]")
            if rows:
                self._position = end
            else:
                self._tried_up_to = self._dropped + start + CHARACTERS_AT_ONCE
        return rows

    def _each(self, opening: str, closing: str) -> Iterator[None]:
        self._pass(opening)
        if self._next_mark() != closing:
            yield
            while self._next_mark() == ",":
                self._position += 1
                yield
        self._pass(closing)

    def _pass(self, mark: str) -> None:
        if self._next_mark() != mark:
            raise self._refusal(f"Expecting {mark!r}")
        self._position += 1

    def _look_ahead(self, characters: int) -> None:
        size = len(self._text) - self._position
        if size < characters and not self._whole:
            pieces = [self._text[self._position :]]
            while size < 1.5 * characters and not self._whole:
                piece = next(self._pieces, None)
                self._whole = piece is None
                pieces.append(piece or "")
                size += len(pieces[-1])
            self._dropped += self._position
            self._text, self._position = "".join(pieces), 0

    def _next_mark(self) -> str:
        while not (found := _MARK.search(self._text, self._position)):
            self._position = len(self._text)
            if self._whole:
                return ""
            self._look_ahead(CHARACTERS_AT_ONCE)
        self._position = found.start()
        return found[0]

    def _value(self) -> Any:
        self._next_mark()
        self._look_ahead(MAX_VALUE_CHARACTERS)
        try:
            value, self._position = _LENIENT.raw_decode(self._text, self._position)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 10
            if cut and not self._whole:
                raise TooLargeError(
                    f"{self._name} has a value of over {MAX_VALUE_CHARACTERS:,} characters."
                ) from None
            self._position = error.pos
            raise self._refusal(error.msg.removesuffix(" at")) from None
        except RecursionError:
            raise InputError(f"{self._name} is nested too deeply.") from None
        return value

    def _refusal(self, problem: str) -> InputError:
        position = self._dropped + self._position + 1
        return InputError(f"{self._name} is not JSON: {problem} at character {position:,}.")


def is_json(name: str, start: str) -> bool:
    return bool(_START.match(start) or (start and name.lower().endswith(JSON_SUFFIXES)))


def json_cell(value: Any) -> str:
    """A value as a table's cell. Raises ValueError or RecursionError if it cannot be one."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, Raw):
        return bytes(value).decode()
    if value is None or isinstance(value, float):
        return ""
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def read_json(name: str, lines: Callable[[], Iterator[str]], notes: Notes) -> Table:
    """`lines` starts the file afresh, since any row may bring a key that none before it had."""
    if _is_json_lines(lines()):
        return _table(name, lambda: _line_entries(name, lines()), notes)
    return _table(name, lambda: _document_entries(name, lines(), notes), notes)


def _is_json_lines(lines: Iterator[str]) -> bool:
    first = list(islice((line for line in lines if line.strip()), LINES_TO_TELL_THE_KIND))
    if not first or first[0].lstrip().startswith("[") or first[0].rstrip().endswith(("{", "[")):
        return False
    entries = [_entry(line) for line in first]
    return any(isinstance(e, dict) and not isinstance(e.get(LIST_KEY), list) for e in entries)


def _entry(line: str) -> Any:
    with suppress(*_REFUSED):
        return _STRICT.decode(line)
    try:
        return _LENIENT.decode(line)
    except json.JSONDecodeError as error:
        return InputError(f"the line is not JSON: {error.msg} at character {error.pos + 1}")
    except RecursionError:
        return InputError("the line is nested too deeply")


def _line_entries(name: str, lines: Iterator[str]) -> Entries:
    for number, line in enumerate(lines, 1):
        check_row_count(name, number)
        if not line.isspace():
            yield number, _entry(line)


def _document_entries(name: str, lines: Iterator[str], notes: Notes) -> Entries:
    others: dict[str, Any] = {}
    listed = False
    for key, value in JsonDocument(name, lines).members():
        if isinstance(value, Iterator):
            listed = True
            yield from enumerate(value, 1)
        elif len(others) <= MAX_COLUMNS:
            others[key] = value
    if not listed:
        yield 1, others
    elif others:
        keys = ", ".join(map(column_label, islice(others, 10)))
        notes.add(f"Keys beside {LIST_KEY!r}, not read: {keys}.")


def _table(name: str, entries: Callable[[], Entries], notes: Notes) -> Table:
    keys: dict[str, None] = {}
    for _, entry in entries():
        if isinstance(entry, dict) and len(keys) <= MAX_COLUMNS:
            keys.update(dict.fromkeys(entry))
    if not keys:
        raise InputError(f"{name} holds no JSON objects with keys.")
    header = list(keys)
    table = Table(name, header, (_row(number, entry, header) for number, entry in entries()), notes)
    table.has_columns = True
    return table


def _row(number: int, entry: Any, header: list[str]) -> Row:
    if not isinstance(entry, dict):
        problem = str(entry) if isinstance(entry, InputError) else "the row is not a JSON object"
        return Row(number, [""] * len(header), problem=problem)
    values = [entry.get(key) for key in header]
    try:
        cells = [json_cell(value) for value in values]
    except (RecursionError, ValueError):
        problem = "the row is nested too deeply, or holds half of a surrogate pair"
        return Row(number, [""] * len(header), problem=problem)
    present = [
        index
        for index, key in enumerate(header)
        if key in entry and not isinstance(values[index], list | dict)
    ]
    return Row(number, cells, present)
