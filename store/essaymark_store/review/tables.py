"""The tables of review. Every row goes when its essay, run or administration is deleted."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from essaymark_store.tables import metadata

OVERALL = ""
"""The `trait` of a rating of the whole essay."""


def _owner(name: str, target: str, *, key: bool = False) -> Column[int]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), primary_key=key, nullable=False)


def _time(name: str) -> Column[datetime]:
    # Not now(): a transaction that waited for the lock must not seem to have come first.
    moment = func.clock_timestamp()
    return Column(name, DateTime(timezone=True), nullable=False, server_default=moment)


policies = Table(
    "policies",
    metadata,
    _owner("administration_id", "administrations.id", key=True),
    Column("document", Text, nullable=False),
)

ratings = Table(
    "ratings",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("essay_key", "essays.id"),
    Column("rater", Text, nullable=False),
    Column("trait", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("reason", Text),
    _time("rated_at"),
    UniqueConstraint("essay_key", "rater", "trait"),
)

standings = Table(
    "standings",
    metadata,
    # One narrow row per finished result: an `Outcome`, then the `Standing` that follows from it.
    _owner("essay_key", "essays.id", key=True),
    Column("run_id", Integer, primary_key=True),
    Column("administration_id", Integer, nullable=False),
    Column("essay_id", Text(collation="C"), nullable=False),
    Column("prompt_id", Text),
    Column("status", Text, nullable=False),
    Column("score", Double),
    Column("raw_score", Double),
    Column("uncertainty", Double),
    Column("words", Integer),
    Column("advisories", ARRAY(Text), nullable=False),
    Column("flagged", Boolean, nullable=False),
    Column("final_score", Double),
    Column("final_basis", Text, nullable=False),
    Column("need", Text),
    Column("priority", Double, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("first_rating", Double),
    Column("within_share", Boolean, nullable=False),
    # No index serves `run_id` alone. Postgres takes a new run to be empty, and would use one to
    # read the whole run for every poll.
    Index(None, "administration_id"),
    Index(
        "standings_queue_idx",
        *("run_id", "need", "priority", "essay_key"),
        postgresql_where=text("need IS NOT NULL"),
    ),
)

tallies = Table(
    "tallies",
    metadata,
    _owner("run_id", "runs.id", key=True),
    # Empty for essays without a prompt.
    Column("prompt_id", Text, primary_key=True),
    Column("document", Text, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    # Only ever added to. An essay's latest row caused by `override` says whether one is in force.
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("essay_key", "essays.id"),
    _time("at"),
    Column("cause", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("reason", Text),
    Column("previous_score", Double),
    Column("previous_basis", Text, nullable=False),
    Column("final_score", Double),
    Column("final_basis", Text, nullable=False),
    Index(None, "essay_key"),
)

assignments = Table(
    "assignments",
    metadata,
    _owner("essay_key", "essays.id", key=True),
    Column("rater", Text, primary_key=True),
    Column("place", BigInteger, Identity(), nullable=False),
    Column("reason", Text),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    Index(None, "rater", "place"),
)


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, object]], suffix: str = ""
) -> None:
    """Insert in order with one statement, several times as fast as a statement for each row."""
    if not rows:
        return
    names = ", ".join(f'"{table.c[name].name}"' for name in rows[0])
    source = f"json_populate_recordset(NULL::{table.name}, CAST(:rows AS json))"
    statement = f"INSERT INTO {table.name} ({names}) SELECT {names} FROM {source} {suffix}"
    connection.execute(text(statement), {"rows": msgspec.json.encode(rows).decode()})
