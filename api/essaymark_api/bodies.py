"""Reading a request's body: JSON, or a file.

A file waits on disk until it is whole, so a cut-off upload stores nothing.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

import msgspec
from fastapi import Request
from msgspec import Struct
from starlette.datastructures import UploadFile

from essaymark.errors import InputError, TooLargeError
from essaymark.files import Source
from essaymark_api.limits import MAX_BODY_BYTES, allow

MAX_FIELDS = 50
BYTES, FORM = "application/octet-stream", "multipart/form-data"
FILE = {"type": "string", "format": "binary"}

Record = TypeVar("Record")


class Upload(Struct, frozen=True):
    source: Source
    fields: list[tuple[str, str]]
    """A form's other parts, small files among them, as text."""


def decode(body: bytes, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.ValidationError as error:
        raise InputError(f"The request's body cannot be used: {error}.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(
            f"The request's body is not JSON in UTF-8, or holds half of a surrogate pair ({error})."
        ) from error
    except RecursionError:
        raise InputError("The request's body is nested too deeply.") from None


def file_bodies(*other_parts: str) -> dict[str, Any]:
    """Each way to send a file, in OpenAPI."""
    parts = dict.fromkeys(("file", *other_parts), FILE)
    form = {"type": "object", "required": ["file"], "properties": parts}
    return {FORM: {"schema": form}, BYTES: {"schema": FILE}}


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


@asynccontextmanager
async def receive_file(request: Request, most_bytes: int) -> AsyncIterator[Upload]:
    """The part named `file` of a multipart form, or else the whole body."""
    if media_type(request) != FORM:
        allow(request, most_bytes)
        with SpooledTemporaryFile(MAX_BODY_BYTES) as spool:
            async for chunk in request.stream():
                spool.write(chunk)
            yield Upload(Source(spool, "The upload"), [])
        return

    allow(request, most_bytes + MAX_BODY_BYTES)
    async with request.form(max_files=2, max_fields=MAX_FIELDS) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form.getlist("file")) > 1:
            raise InputError("Send one file, in the part named `file`: curl -F file=@essays.csv")
        fields = [
            (name, await part_text(name, part))
            for name, part in form.multi_items()
            if part is not file
        ]
        yield Upload(Source(file.file, file.filename or ""), fields)


async def part_text(name: str, part: UploadFile | str) -> str:
    if isinstance(part, UploadFile):
        if (part.size or 0) > MAX_BODY_BYTES:
            raise TooLargeError(f"The part {name!r} is over {MAX_BODY_BYTES:,} bytes.")
        try:
            part = (await part.read()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"The part {name!r} is not UTF-8 text.") from error
    if "\0" in part:
        raise InputError(f"The part {name!r} holds a NUL.")
    return part
