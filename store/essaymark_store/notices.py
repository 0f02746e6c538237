"""Telling those who wait on an essay that it is final. Postgres delivers a notice on commit."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, select

CHANNEL = "essaymark_finished"
EVERY_KEY = range(2**63 - 1)

_NOTIFY = select(func.pg_notify(CHANNEL, bindparam("span")))


def announce(connection: Connection, essay_keys: Collection[int] | None = None) -> None:
    """A notice is a span of essay keys, so that a batch wakes few besides its own waiters."""
    span = range(min(essay_keys), max(essay_keys) + 1) if essay_keys else EVERY_KEY
    connection.execute(_NOTIFY, {"span": f"{span.start} {span.stop}"})


def parse(payload: str) -> range:
    return range(*map(int, payload.split()))
