"""`{"essays": [...]}` as rows. Each is read on its own, so a bad one is rejected alone."""

import json
import mmap
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from essaymark import files
from essaymark.errors import InputError, TooLargeError
from essaymark.essays import Essay
from essaymark.files import EssayRow, Rejection, Source
from essaymark.prompts import Prompt, parse_prompts
from essaymark_api import bodies

MAX_LIST_BYTES = 512 << 20
MAX_LENIENT_BYTES = 16 << 20
# Each value costs memory before it can be looked at, and essays have far fewer than this.
ALWAYS_ALLOWED_VALUES = 1_000_000
LEAST_BYTES_PER_VALUE = 32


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


class _Outline(Struct, forbid_unknown_fields=True):
    """An `EssayList` whose parts have been found but not read."""

    essays: list[Raw]
    prompts: Raw = Raw(b"null")
    model: bodies.Text | None = None


_FIELDS = frozenset(ListedEssay.__struct_fields__)


class ListedEssays:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._leniently = False
        self._outline = self._find_parts()
        self.model = self._outline.model
        self.prompts = _read_prompts(self._outline.prompts)

    def __iter__(self) -> Iterator[EssayRow | Rejection]:
        for row, raw in enumerate(self._outline.essays, 1):
            fields: Any = None
            try:
                if len(raw) > bodies.MAX_BODY_BYTES:
                    raise ValueError(f"it has over {bodies.MAX_BODY_BYTES:,} bytes")
                fields = json.loads(bytes(raw)) if self._leniently else msgspec.json.decode(raw)
                yield files.checked(self._row(row, fields))
            except (ValueError, RecursionError) as error:
                essay_id = fields.get("essay_id") if isinstance(fields, dict) else None
                named = essay_id if isinstance(essay_id, str) and essay_id.isprintable() else ""
                yield Rejection(row, f"the row is not an essay: {error}", named, None, {})

    def _row(self, row: int, fields: Any) -> EssayRow:
        listed = msgspec.convert(fields, ListedEssay)
        others = {name: fields[name] for name in fields if name not in _FIELDS} | listed.columns
        columns = {name: _cell(value) for name, value in others.items()}
        essay_id = f"{self._source.digest}-{row}" if listed.essay_id is None else listed.essay_id
        essay = Essay(str(essay_id), listed.text, as_prompt_id(listed.prompt_id), listed.base_score)
        return EssayRow(row, essay, columns)

    def _find_parts(self) -> _Outline:
        file, size = self._source.file, self._source.size
        body: Any
        if size <= bodies.MAX_BODY_BYTES:
            body = file.read()
            commas = body.count(b",")
        else:
            commas = sum(block.count(b",") for block in iter(partial(file.read, 1 << 20), b""))
            body = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if commas > max(ALWAYS_ALLOWED_VALUES, size // LEAST_BYTES_PER_VALUE):
            raise TooLargeError("The body has too many values. Send it in parts, or as JSON lines.")
        try:
            return bodies.decode(body, _Outline)
        except InputError as error:
            if size > MAX_LENIENT_BYTES or isinstance(error.__cause__, msgspec.ValidationError):
                raise
            return self._find_parts_leniently(bytes(body), error)

    def _find_parts_leniently(self, body: bytes, refusal: InputError) -> _Outline:
        # Many encoders write NaN and halves of surrogate pairs. msgspec refuses the whole body for
        # one of them; the standard library lets us reject just that row.
        self._leniently = True
        try:
            document = json.loads(body)
            if not isinstance(document["essays"], list):
                raise refusal
            rows = [Raw(json.dumps(row)) for row in document["essays"]]
            rest = json.dumps({**document, "essays": []}).encode()
        except (ValueError, LookupError, TypeError, RecursionError):
            raise refusal from None
        return msgspec.structs.replace(bodies.decode(rest, _Outline), essays=rows)


def _read_prompts(document: Raw) -> dict[str, Prompt]:
    if len(document) > bodies.MAX_BODY_BYTES:
        raise TooLargeError(f"The prompts have over {bodies.MAX_BODY_BYTES:,} bytes.")
    return {} if bytes(document) == b"null" else parse_prompts(bytes(document))


def as_prompt_id(given: str | int | None) -> str | None:
    return None if given in (None, "") else str(given)


def _cell(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
