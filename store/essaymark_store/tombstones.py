"""Marks left by deleted essays, so that sending the same file again does not bring them back."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark_store.database import among
from essaymark_store.tables import tombstones

_ANY = select(select(tombstones.c.digest).exists())


def _digest(administration: str, essay_id: str) -> bytes:
    return hashlib.sha256(f"{administration}\0{essay_id}".encode()).digest()


def leave(connection: Connection, administration: str, essay_id: str) -> None:
    digest = _digest(administration, essay_id)
    connection.execute(insert(tombstones).values(digest=digest).on_conflict_do_nothing())


def find(connection: Connection, administration: str, essay_ids: Sequence[str]) -> set[str]:
    """Those of the IDs that were deleted."""
    if not connection.scalar(_ANY):
        return set()
    ids = {_digest(administration, essay_id): essay_id for essay_id in essay_ids}
    found = select(tombstones.c.digest).where(among(tombstones.c.digest, ids))
    return {ids[digest] for digest in connection.scalars(found)}
