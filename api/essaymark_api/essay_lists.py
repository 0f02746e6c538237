"""`{"essays": [...]}` as rows. Each is read on its own, so a bad one is rejected alone."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import msgspec
from msgspec import Raw, Struct

from essaymark import files
from essaymark.errors import InputError, TooLargeError
from essaymark.files import EssayRow, Rejection, Source
from essaymark.files.json_rows import LIST_KEY, JsonDocument, json_cell
from essaymark.files.lines import decode
from essaymark.records.essays import MAX_ID_CHARACTERS, Essay
from essaymark.records.prompts import Prompt, parse_prompts
from essaymark.service.protocol import Part
from essaymark_api import bodies
from essaymark_api.parameters import Text
from essaymark_store.intake import MAX_REJECTED_ROWS

MAX_LIST_BYTES = 512 << 20
KEPT_IN_MEMORY_BYTES = 4 << 20
"""A longer list is read twice, since its prompts or model may come after its essays."""

_BODY = "The request's body"
_BLOCK_BYTES = 1 << 16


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
    model: Text | None = None
    part: Part | None = None


_FIELDS = frozenset(ListedEssay.__struct_fields__)
_LABELS = (str, int, Raw)


class ListedEssays:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._entries: list[Any] | None = [] if source.size <= KEPT_IN_MEMORY_BYTES else None
        self._count = 0
        members: dict[str, Any] = {}
        for key, value in self._members():
            if key not in EssayList.__struct_fields__ or key in members:
                raise InputError(f"{_BODY} has an unknown or repeated field, {key[:50]!a}.")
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
                named = json_cell(given)[:MAX_ID_CHARACTERS] if type(given) in _LABELS else ""
                reason = f"the row is not an essay: {error}"
                yield Rejection(row, reason, named if named.isprintable() else "", None, {})

    def _members(self) -> Iterator[tuple[str, Any]]:
        self._source.file.seek(0)
        blocks = iter(partial(self._source.file.read, _BLOCK_BYTES), b"")
        return JsonDocument(_BODY, _as_text(blocks)).members()

    def _survey(self, entries: Iterator[Any]) -> list[Any]:
        strays = 0
        for entry in entries:
            self._count += 1
            strays += not (isinstance(entry, dict) and "text" in entry)
            if strays > MAX_REJECTED_ROWS:
                raise TooLargeError(f"The list has over {MAX_REJECTED_ROWS:,} rows with no text.")
            if self._entries is not None:
                self._entries.append(entry)
        return []

    def _read_again(self) -> Iterator[Any]:
        return next(value for key, value in self._members() if key == LIST_KEY)

    def _row(self, row: int, fields: Any, unnamed: bool) -> EssayRow:
        if not isinstance(fields, dict) or not isinstance(text := fields.get("text"), str):
            raise ValueError("it needs to be an object with a string under `text`")
        essay_id, prompt_id = _label(fields, "essay_id"), _label(fields, "prompt_id")
        base_score = fields.get("base_score")
        if base_score is not None and type(base_score) not in (Raw, int, float):
            raise ValueError("`base_score` is not a number")
        if not isinstance(nested := fields.get("columns", {}), dict):
            raise ValueError("`columns` is not an object")
        others = {name: fields[name] for name in fields if name not in _FIELDS} | nested
        essay = Essay(
            f"{self._source.digest}-{row}" if essay_id is None else essay_id,
            text,
            prompt_id or None,
            float(json_cell(base_score)) if isinstance(base_score, Raw | int) else base_score,
        )
        columns = {name: json_cell(value) for name, value in others.items()}
        return EssayRow(row, essay, columns, unnamed or essay_id is None)


def _label(fields: dict[str, Any], name: str) -> str | None:
    if (value := fields.get(name)) is not None and type(value) not in _LABELS:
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
