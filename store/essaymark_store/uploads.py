"""A file that is held while its sender checks how it is read, and is then submitted."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from tempfile import TemporaryFile
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    delete,
    func,
    insert,
    select,
    update,
)

from essaymark.errors import NotFoundError, TooLargeError
from essaymark.files import Source
from essaymark.files.table import tidy
from essaymark.service.protocol import Receipt
from essaymark_store import previews
from essaymark_store.database import encoded
from essaymark_store.previews import Choices, Preview
from essaymark_store.runs import Run
from essaymark_store.tables import upload_parts, uploads
from essaymark_store.tenants import Caller

HELD_FOR = timedelta(hours=12)
MAX_BYTES = 1 << 30
MAX_TENANT_BYTES = 4 << 30
PART_BYTES = 4 << 20

_LIVE = uploads.c.expires_at > func.now()


def hold(connection: Connection, key: Caller, source: Source, run: Run | None) -> str:
    """Keep the file, with a first guess at every choice. Returns its ID."""
    held = select(func.coalesce(func.sum(uploads.c.size), 0)).where(_theirs(key))
    if source.size > min(MAX_BYTES, MAX_TENANT_BYTES - connection.execute(held).scalar_one()):
        raise TooLargeError(
            f"A file may have {MAX_BYTES >> 30} GiB, and those that wait to be scored "
            f"{MAX_TENANT_BYTES >> 30} GiB in all. Split it, or score or discard the others."
        )
    upload_id, source.name = secrets.token_hex(16), tidy(source.name)
    _, preview = previews.tried(
        connection, key, source, previews.guessed(connection, key, source, run)
    )
    preview.unsent_sheets = preview.sheets if preview.problem_option == "sheet" else ()
    connection.execute(
        insert(uploads).values(
            id=upload_id,
            tenant_id=key.tenant_id,
            name=source.name,
            size=source.size,
            expires_at=func.now() + HELD_FOR,
            preview=encoded(preview),
        )
    )
    source.file.seek(0)
    for place, content in enumerate(iter(partial(source.file.read, PART_BYTES), b"")):
        connection.execute(insert(upload_parts).values((upload_id, place, content)))
    return upload_id


def waiting(connection: Connection, key: Caller) -> list[Row[Any]]:
    listed = select(*uploads.c["id", "name", "expires_at"]).where(_theirs(key))
    return list(connection.execute(listed.order_by(uploads.c.expires_at.desc())))


def read(connection: Connection, key: Caller, upload_id: str) -> tuple[str, Preview]:
    """The file's name, and its latest preview."""
    query = select(uploads.c.name, uploads.c.preview).where(_theirs(key), uploads.c.id == upload_id)
    if (row := connection.execute(query).first()) is None:
        raise NotFoundError(
            "That file is no longer waiting: it has been sent to be scored, discarded, left for "
            f"over {HELD_FOR.seconds // 3600} hours, or dropped because essays were deleted from "
            "the administration that it was for."
        )
    return row.name, msgspec.json.decode(row.preview, type=Preview)


def choose(
    connection: Connection, key: Caller, upload_id: str, choices: Choices, *, submit: bool = False
) -> tuple[Receipt | None, Preview | None]:
    """Preview other choices; or submit them, unless they hold a surprise to be looked at first.

    Returns the receipt if they were submitted, and the preview if the file is still held.
    """
    this = uploads.c.id == upload_id
    connection.execute(select(uploads.c.id).where(_theirs(key), this).with_for_update())
    name, seen = read(connection, key, upload_id)
    with _source(connection, upload_id, name) as source:
        choices = previews.settled(connection, key, source, choices, seen)
        receipt, preview = previews.tried(
            connection, key, source, choices, seen if submit else None
        )
        unsent = seen.unsent_sheets
        if receipt:
            unsent = tuple(sheet for sheet in unsent if sheet != choices.reading.sheet)
            if not unsent:
                connection.execute(delete(uploads).where(this))
                return receipt, None
            reading = replace(choices.reading, sheet=unsent[0])
            following = replace(choices, reading=reading, prompts={}, replace=False)
            following = previews.settled(connection, key, source, following, preview)
            _, preview = previews.tried(connection, key, source, following)
    preview.unsent_sheets = unsent
    connection.execute(update(uploads).where(this).values(preview=encoded(preview)))
    return receipt, preview


def discard(connection: Connection, key: Caller, upload_id: str) -> None:
    read(connection, key, upload_id)
    connection.execute(delete(uploads).where(uploads.c.id == upload_id))


def discard_for(connection: Connection, run: Run) -> None:
    """Files that wait to join an administration may hold what is being deleted from it."""
    held = select(uploads.c.id, uploads.c.preview).where(uploads.c.tenant_id == run.tenant_id)
    for upload_id, preview in connection.execute(held).all():
        if msgspec.json.decode(preview, type=Preview).choices.administration == run.administration:
            connection.execute(delete(uploads).where(uploads.c.id == upload_id))


def delete_expired(connection: Connection) -> None:
    idle = select(uploads.c.id).where(~_LIVE).with_for_update(skip_locked=True)
    connection.execute(delete(uploads).where(uploads.c.id.in_(idle)))


def _theirs(key: Caller) -> ColumnElement[bool]:
    return (uploads.c.tenant_id == key.tenant_id) & _LIVE


@contextmanager
def _source(connection: Connection, upload_id: str, name: str) -> Iterator[Source]:
    parts = select(upload_parts.c.content).where(upload_parts.c.upload_id == upload_id)
    in_order = parts.order_by(upload_parts.c.place).execution_options(yield_per=1)
    with TemporaryFile() as spool:
        spool.writelines(connection.scalars(in_order))
        yield Source(spool, name)
