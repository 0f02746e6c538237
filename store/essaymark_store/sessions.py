"""Browsers that have signed in with a key. Only a hash of each token is stored."""

from datetime import timedelta

from sqlalchemy import (
    Column,
    Connection,
    DateTime,
    ForeignKey,
    LargeBinary,
    Table,
    delete,
    func,
    insert,
    select,
)

from essaymark.protocol import Key
from essaymark_store import keys
from essaymark_store.tables import metadata
from essaymark_store.tenants import Caller

LIFETIME = timedelta(hours=12)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("key_id", ForeignKey("keys.id", ondelete="CASCADE"), nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False),
)

_EXPIRED = sessions.c.expires_at < func.now()


def start(connection: Connection, token: str, key: Key) -> None:
    connection.execute(delete(sessions).where(_EXPIRED))
    row = {"digest": keys.digest(token), "key_id": key.id, "expires_at": func.now() + LIFETIME}
    connection.execute(insert(sessions).values(row))


def key_of(connection: Connection, token: str) -> Caller | None:
    """None once the session has ended or expired, or its key has been revoked."""
    live = select(sessions.c.key_id).where(sessions.c.digest == keys.digest(token), ~_EXPIRED)
    key_id = connection.scalar(live)
    return None if key_id is None else keys.by_id(connection, key_id)


def end(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.digest == keys.digest(token)))
