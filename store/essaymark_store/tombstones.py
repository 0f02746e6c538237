"""Marks left by deleted essays, so that sending the same file again does not bring them back."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark_store.database import among
from essaymark_store.runs import Run
from essaymark_store.tables import tombstones


def _digest(run: Run, essay_id: str) -> bytes:
    return hashlib.sha256(f"{run.administration}\0{essay_id}".encode()).digest()


def leave(connection: Connection, run: Run, essay_id: str) -> None:
    mark = insert(tombstones).values(tenant_id=run.tenant_id, digest=_digest(run, essay_id))
    connection.execute(mark.on_conflict_do_nothing())


def find(connection: Connection, run: Run, essay_ids: Sequence[str]) -> set[str]:
    """Those of the IDs that were deleted."""
    marks = select(tombstones.c.digest).where(tombstones.c.tenant_id == run.tenant_id)
    if connection.scalar(marks.limit(1)) is None:
        return set()
    ids = {_digest(run, essay_id): essay_id for essay_id in essay_ids}
    found = connection.scalars(marks.where(among(tombstones.c.digest, ids)))
    return {ids[digest] for digest in found}
