"""`{"essays": [...]}` as rows. Each is read on its own, so a bad one is rejected alone."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import msgspec
from msgspec import Raw, Struct

from essaymark import files
from essaymark.errors import InputError, TooLargeError
from essaymark.essays import MAX_ID_CHARACTERS, Essay
from essaymark.files import EssayRow, Rejection, Source
from essaymark.files.json_rows import LIST_KEY, JsonDocument, json_cell
from essaymark.files.lines import decode
from essaymark.prompts import Prompt, parse_prompts
from essaymark.protocol import Part
from essaymark_api import bodies
from essaymark_store.intake import MAX_REJECTED_ROWS

MAX_LIST_BYTES = 512 << 20
KEPT_IN_MEMORY_BYTES = 4 << 20
"""A longer list is read twice if anything, such as its prompts, may come after its essays."""

_BODY = "The request's body"
_BLOCK_BYTES, _TAIL_BYTES = 1 << 20, 64
_ENDS_IN_A_LIST = re.compile(rb"\]\s*\}?\s*\Z")


class ListedEssay(Struct, gc=False):
    """Any other field is passed through to exports, as one of the `columns`."""

    text: str
    essay_id: str | int | None = None
    prompt_id: str | int | None = None
    base_score: float | None = None
    columns: dict[str, Any] = {}


class EssayList(Struct, forbid_unknown_fields=True):
    essays: list[ListedEssay]
    prompts: list[Prompt] | None = None
    model: bodies.Text | None = None
    part: Part | None = None


_FIELDS = frozenset(ListedEssay.__struct_fields__)


class ListedEssays:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._entries: list[Any] | None = [] if source.size <= KEPT_IN_MEMORY_BYTES else None
        self._count, self._unsurveyed = 0, False
        members: dict[str, Any] = {}
        for key, value in self._members():
            if key not in EssayList.__struct_fields__ or key in members:
                raise _unknown(key)
            if isinstance(value, Iterator) and self._entries is None and self._is_last(members):
                members[key], self._unsurveyed = [], True
                break
            members[key] = self._survey(value) if isinstance(value, Iterator) else value
        prompts = members.pop("prompts", None)
        self.prompts = {} if prompts is None else parse_prompts(_encoded(prompts))
        outline = bodies.decode(_encoded(members), EssayList)
        self.model, self.part = outline.model, outline.part
        if self.part and len(self.part.rows) != self._count:
            raise InputError("A part's `rows` must have a number for each of its essays.")

    def __iter__(self) -> Iterator[EssayRow | Rejection]:
        numbers = self.part.rows if self.part else count(1)
        unnamed = set(self.part.unnamed if self.part else ())
        entries = self._read_again() if self._entries is None else self._entries
        for fields, row in zip(entries, numbers, strict=False):
            try:
                yield files.checked(self._row(row, fields, row in unnamed))
            except (ValueError, RecursionError) as error:
                given = fields.get("essay_id") if isinstance(fields, dict) else None
                named = json_cell(given)[:MAX_ID_CHARACTERS] if isinstance(given, str | Raw) else ""
                reason = f"the row is not an essay: {error}"
                yield Rejection(row, reason, named if named.isprintable() else "", None, {})

    def _members(self) -> Iterator[tuple[str, Any]]:
        self._source.file.seek(0)
        blocks = iter(partial(self._source.file.read, _BLOCK_BYTES), b"")
        return JsonDocument(_BODY, _as_text(blocks)).members()

    def _is_last(self, before: dict[str, Any]) -> bool:
        """Whether the body ends with the essays: of its fields, only prompts are also a list."""
        file, place = self._source.file, self._source.file.tell()
        file.seek(-_TAIL_BYTES, os.SEEK_END)
        is_last = "part" not in before and bool(_ENDS_IN_A_LIST.search(file.read()))
        for start in () if "prompts" in before else range(0, self._source.size, _BLOCK_BYTES):
            file.seek(start)
            is_last = is_last and b'"prompts"' not in file.read(_BLOCK_BYTES + _TAIL_BYTES)
        file.seek(place)
        return is_last

    def _survey(self, entries: Iterator[Any]) -> list[Any]:
        for entry in _with_few_strays(entries):
            self._count += 1
            if self._entries is not None:
                self._entries.append(entry)
        return []

    def _read_again(self) -> Iterator[Any]:
        members = self._members()
        yield from _with_few_strays(next(value for key, value in members if key == LIST_KEY))
        for key, _ in members:
            if self._unsurveyed:
                raise _unknown(key)

    def _row(self, row: int, fields: Any, unnamed: bool) -> EssayRow:
        if not isinstance(fields, dict) or not isinstance(text := fields.get("text"), str):
            raise ValueError("it needs to be an object with a string under `text`")
        essay_id, prompt_id = _label(fields, "essay_id"), _label(fields, "prompt_id")
        base_score = fields.get("base_score")
        if not isinstance(base_score, Raw | float | None):
            raise ValueError("`base_score` is not a number")
        if not isinstance(nested := fields.get("columns", {}), dict):
            raise ValueError("`columns` is not an object")
        others = {name: fields[name] for name in fields if name not in _FIELDS} | nested
        essay = Essay(
            f"{self._source.digest}-{row}" if essay_id is None else essay_id,
            text,
            prompt_id or None,
            float(bytes(base_score)) if isinstance(base_score, Raw) else base_score,
        )
        columns = {name: json_cell(value) for name, value in others.items()}
        return EssayRow(row, essay, columns, unnamed or essay_id is None)


def _with_few_strays(entries: Iterator[Any]) -> Iterator[Any]:
    strays = 0
    for entry in entries:
        strays += not (isinstance(entry, dict) and "text" in entry)
        if strays > MAX_REJECTED_ROWS:
            raise TooLargeError(f"The list has over {MAX_REJECTED_ROWS:,} rows with no text.")
        yield entry


def _unknown(key: str) -> InputError:
    return InputError(f"{_BODY} has an unknown or repeated field, {key[:50]!a}.")


def _label(fields: dict[str, Any], name: str) -> str | None:
    if not isinstance(value := fields.get(name), str | Raw | None):
        raise ValueError(f"`{name}` is neither a string nor a number")
    return None if value is None else json_cell(value)


def _as_text(blocks: Iterator[bytes]) -> Iterator[str]:
    try:
        yield from decode(blocks, "utf-8")
    except UnicodeError as error:
        raise InputError(f"{_BODY} is not JSON in UTF-8.") from error


def _encoded(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (UnicodeError, RecursionError):
        raise InputError(
            f"{_BODY} holds half of a surrogate pair, or is nested too deeply."
        ) from None


def as_prompt_id(given: str | int | None) -> str | None:
    return None if given in (None, "") else str(given)
