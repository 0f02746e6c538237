"""The tables of review. Every row goes when its essay, run or administration is deleted."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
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
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY

from essaymark_store.tables import essays, metadata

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


def _rating_columns() -> list[Column[Any]]:
    return [
        Column("id", BigInteger, Identity(), primary_key=True),
        _owner("essay_key", "essays.id"),
        Column("rater", Text, nullable=False),
        # The name as `names.folded` gives it: `Ann` and `ann` are one rater.
        Column("folded_rater", Text, nullable=False),
        Column("trait", Text, nullable=False),
        # Null marks the essay unscorable.
        Column("score", Double),
        Column("reason", Text),
        _time("rated_at"),
        Column("level", Text),
        Column("note", Text),
        Column("key", Text),
        Column("upload", Integer),
        Column("spare", Boolean, nullable=False, server_default="false"),
    ]


ratings = Table(
    "ratings",
    metadata,
    # Only those that stand. A correction keeps its row, and so its place in the order of `id`.
    *_rating_columns(),
    # Not on `folded_rater`, since release 0.1 stored both `Ann` and `ann`. The lock keeps that.
    UniqueConstraint("essay_key", "rater", "trait"),
    Index(None, "folded_rater", "rated_at"),
)

former_ratings = Table(
    "former_ratings",
    metadata,
    # What a rating was until it was corrected or voided.
    *_rating_columns(),
    Column("ended", Text, nullable=False),
    _time("ended_at"),
    Column("ended_by", Text, nullable=False),
    Column("ended_reason", Text),
    Column("with_upload", Boolean, nullable=False),
    Index(None, "essay_key"),
)

rating_uploads = Table(
    "rating_uploads",
    metadata,
    _owner("administration_id", "administrations.id", key=True),
    Column("number", Integer, primary_key=True),
    # Chosen by a sender whose upload takes several requests.
    Column("token", Text),
    _time("at"),
    Column("by", Text, nullable=False),
    Column("source", Text),
    Column("ratings", Integer, nullable=False),
    Column("void", Boolean, nullable=False, server_default="false"),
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
    Column("out_of_fold_score", Double),
    Column("final_score", Double),
    Column("final_basis", Text, nullable=False),
    Column("level", Text),
    Column("need", Text),
    Column("priority", Double, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("first_rating", Double),
    Column("within_share", Boolean, nullable=False),
    # No index serves `run_id` alone. Postgres takes a new run to be empty, and would use one to
    # read the whole run for every poll.
    Index(None, "administration_id"),
    *(
        Index(
            f"standings_{name}_idx",
            "administration_id",
            name,
            "essay_key",
            postgresql_include=["run_id"],
        )
        for name in ("raw_score", "final_score", "uncertainty", "words")
    ),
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
    Column("previous_basis", Text),
    Column("final_score", Double),
    Column("final_basis", Text),
    # Both null in rows from release 0.1.
    Column("key", Text),
    Column("run", Integer),
    Index(None, "essay_key"),
)

actions = Table(
    "actions",
    metadata,
    # What was done to a whole administration. Only ever added to.
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("administration_id", "administrations.id"),
    _time("at"),
    Column("action", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("run", Integer, nullable=False),
    Column("summary", Text, nullable=False),
    Column("reason", Text),
    # For a rescore, the run to go back to if it is cancelled.
    Column("earlier_run", Integer),
    # The essays that were cancelled. A row of `changes` each would make that several times as slow.
    Column("essay_keys", ARRAY(BigInteger)),
    Index(None, "administration_id", "action"),
)

concerns = Table(
    "concerns",
    metadata,
    _owner("essay_key", "essays.id", key=True),
    Column("number", Integer, primary_key=True),
    Column("administration_id", Integer, nullable=False),
    _time("raised_at"),
    # Null for the machine.
    Column("raised_by", Text),
    Column("note", Text),
    Column("closed_at", DateTime(timezone=True)),
    Column("closed_by", Text),
    Column("closing_note", Text),
    Index("concerns_open_idx", "administration_id", postgresql_where=text("closed_at IS NULL")),
)

assignments = Table(
    "assignments",
    metadata,
    # A hold's row outlasts it, so that a rating which comes late is known to have been asked for.
    _owner("essay_key", "essays.id", key=True),
    Column("rater", Text, primary_key=True),
    Column("place", BigInteger, Identity(), nullable=False),
    Column("reason", Text),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    # `taken` or `given` from the queue, or `named` by an admin.
    Column("kind", Text, nullable=False),
    _time("given_at"),
    Column("ended", Text),
    Index(None, "rater", "place"),
)

handouts = Table(
    "handouts",
    metadata,
    # Why the queue held an essay when it was last exported: its rating may come back much later.
    _owner("essay_key", "essays.id", key=True),
    Column("reason", Text, nullable=False),
    Column("on_sheet_at", DateTime(timezone=True)),
)

OPEN = concerns.c.closed_at.is_(None)
SINGLED_OUT = (former_ratings.c.ended == "void") & ~former_ratings.c.with_upload
HELD = assignments.c.ended.is_(None) & (assignments.c.expires_at > func.now())

Ending = Literal[
    "stopped", "skipped", "settled", "urgent", "policy", "release", "replaced", "taken_back"
]


def end_holds(connection: Connection, why: Ending, *which: ColumnElement[bool]) -> int:
    """Free essays that raters hold. The conditions may name `essays`."""
    ended = update(assignments).where(HELD, assignments.c.essay_key == essays.c.id, *which)
    return connection.execute(ended.values(ended=why)).rowcount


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
