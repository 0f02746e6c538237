"""Receiving a file. It waits on disk until it is whole, so a cut-off upload stores nothing."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, Self

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import UploadFile

from essaymark.errors import InputError, TooLargeError
from essaymark.files import MAX_FILE_BYTES, Source
from essaymark_api import bodies

MAX_FIELDS = 50


class Upload(Struct, frozen=True):
    source: Source
    fields: list[tuple[str, str]]
    """A form's other parts, small files among them, as text."""


class UploadOptions(BaseModel):
    """Given in the query, or as fields of the form."""

    model_config = ConfigDict(extra="forbid")

    def with_fields(self, fields: Iterable[tuple[str, str]]) -> Self:
        given = self.model_dump()
        for name, value in fields:
            given[name] = [*given[name], value] if isinstance(given.get(name), list) else value
        try:
            return self.model_validate(given)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error


def file_bodies(*other_parts: str) -> dict[str, Any]:
    """The OpenAPI schema of each way to send a file, by media type."""
    file = {"type": "string", "format": "binary"}
    parts = dict.fromkeys(("file", *other_parts), file)
    form = {"type": "object", "required": ["file"], "properties": parts}
    return {"multipart/form-data": form, "application/octet-stream": file}


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


@asynccontextmanager
async def receive_file(request: Request, most_bytes: int = MAX_FILE_BYTES) -> AsyncIterator[Upload]:
    """The part named `file` of a multipart form, or else the whole body."""
    if media_type(request) != "multipart/form-data":
        bodies.allow(request, most_bytes)
        with SpooledTemporaryFile(bodies.MAX_BODY_BYTES) as spool:
            async for chunk in request.stream():
                spool.write(chunk)
            yield Upload(Source(spool, "The upload"), [])
        return

    bodies.allow(request, most_bytes + bodies.MAX_BODY_BYTES)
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
        if (part.size or 0) > bodies.MAX_BODY_BYTES:
            raise TooLargeError(f"The part {name!r} is over {bodies.MAX_BODY_BYTES:,} bytes.")
        try:
            part = (await part.read()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"The part {name!r} is not UTF-8 text.") from error
    if "\0" in part:
        raise InputError(f"The part {name!r} holds a NUL.")
    return part
