"""Every table, as the migrations leave it.

`essays` and `results` have no foreign keys: Postgres checks those row by row, which would double
the time to accept an administration. Only `intake`, `control` and `deletion` add or remove their
rows, each under the administration's row lock.

Locks are taken in this order: administration, results, essays, run, the review tables.
"""

from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)

StoredStatus = Literal["queued", "scoring", "scored", "unscorable", "failed", "cancelled"]
STATUSES: tuple[str, ...] = get_args(StoredStatus)
PENDING = ("queued", "scoring")

MADE_ID = "^[0-9a-f]{10}-[0-9]+$"
"""The ID of an essay that came with none: its file's hash and its row."""
TEXT_HASH = "md5(btrim(replace(text, chr(13), ''), (chr(32) || chr(9)) || chr(10)))"
OVERALL = ""
"""The `trait` of a rating of the whole essay."""

_TIME = DateTime(timezone=True)


def _now(name: str) -> Column[datetime]:
    return Column(name, _TIME, nullable=False, server_default=func.now())


def _clock(name: str) -> Column[datetime]:
    """For where a transaction that waited for a lock must not seem to have come first."""
    return Column(name, _TIME, nullable=False, server_default=func.clock_timestamp())


def _owner(name: str, target: str, *, key: bool = False) -> Column[int]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), primary_key=key, nullable=False)


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def _counters(kind: type[Integer], *names: str) -> list[Column[int]]:
    return [Column(name, kind, nullable=False, server_default="0") for name in names]


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, postgresql_where=text(where))


def _run_index(name: str, *order: str, include: tuple[str, ...] = ()) -> Index:
    """Of `standings`. Its condition always holds, but keeps it from serving `run_id` alone.

    Postgres takes a new run to be empty, and would use it to read the whole run for every poll.
    """
    return Index(
        f"standings_{name}_idx",
        *("administration_id", "run_id", *order, "essay_key"),
        postgresql_include=list(include),
        postgresql_where=text("administration_id > 0"),
    )


# Tenants, models, essays and results

tenants = Table(
    "tenants",
    metadata,
    Column("id", Integer, Identity(start=2, minvalue=0), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("retention_days", Double),
    _now("created_at"),
    Column("served_at", _TIME),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _owner("tenant_id", "tenants.id"),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    _now("created_at"),
    Column("revoked_at", _TIME),
    CheckConstraint("role IN ('admin', 'client', 'rater')", name="keys_role_check"),
    Index(
        "keys_live_name_idx",
        *("tenant_id", "name"),
        unique=True,
        postgresql_where=text("revoked_at IS NULL"),
    ),
)

models = Table(
    "models",
    metadata,
    Column("version", Text, primary_key=True),
    Column("description", JSON, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("card", Text, nullable=False),
)

model_names = Table(
    "model_names",
    metadata,
    _owner("tenant_id", "tenants.id", key=True),
    Column("name", Text, primary_key=True),
    Column("version", ForeignKey("models.version"), nullable=False),
    _now("registered_at"),
)

prompts = Table(
    "prompts",
    metadata,
    Column("version", Text, primary_key=True),
    Column("document", Text, nullable=False),
)

administrations = Table(
    "administrations",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    # A cascade would leave its essays behind.
    Column("tenant_id", ForeignKey("tenants.id"), nullable=False),
    Column("name", Text, nullable=False),
    # The names of the columns passed through, so that an export knows its header at once.
    Column("input_columns", ARRAY(Text), nullable=False, server_default="{}"),
    _now("created_at"),
    UniqueConstraint("tenant_id", "name"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _owner("administration_id", "administrations.id"),
    Column("number", Integer, nullable=False),
    Column("current", Boolean, nullable=False, server_default="true"),
    Column("model_name", Text, nullable=False),
    Column("model_version", ForeignKey("models.version"), nullable=False),
    Column("pairs_version", Text),
    Column("extractions_version", Text),
    Column("prompts_version", ForeignKey("prompts.version")),
    # The releases that have scored its essays, in order: a run can outlast an upgrade.
    Column("engines", ARRAY(Text), nullable=False, server_default="{}"),
    _now("created_at"),
    Column("served_at", _TIME),
    # When near-duplicates were last looked for, and how many of the `changes` had been made.
    _now("compared_at"),
    Column("changes_compared", BigInteger, nullable=False, server_default="0"),
    # Triggers on `results` keep all that follows, so status never counts rows.
    *_counters(Integer, *STATUSES, "needs_review", "finished_before_wave"),
    Column("changes", BigInteger, nullable=False, server_default="0"),
    # A wave lasts from when essays join an idle run until none is left.
    _now("wave_started_at"),
    _now("counted_at"),
    UniqueConstraint("administration_id", "number"),
    Index("runs_current_idx", "administration_id", unique=True, postgresql_where=text("current")),
)
TOTAL = sum((runs.c[status] for status in STATUSES[1:]), runs.c[STATUSES[0]])

essays = Table(
    "essays",
    metadata,
    # One row per revision. Other tables call this column `essay_key`.
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("administration_id", Integer, nullable=False),
    Column("essay_id", Text(collation="C"), nullable=False),
    Column("revision", Integer, nullable=False),
    _flag("superseded"),
    Column("prompt_id", Text),
    Column("base_score", Double),
    Column("columns", JSON),
    _now("submitted_at"),
    Column("text", Text, nullable=False),
    UniqueConstraint("essay_id", "administration_id", "revision"),
    Index(
        "essays_unnamed_idx",
        "administration_id",
        text(TEXT_HASH),
        postgresql_where=text(f"essay_id ~ '{MADE_ID}'"),
    ),
)

listed_essays = Table(
    "listed_essays",
    metadata,
    # What the essay list sorts and searches by, for latest revisions. Narrow, unlike `essays`.
    Column("administration_id", Integer, primary_key=True),
    Column("essay_key", BigInteger, primary_key=True),
    *(
        Column(name, Text(collation="C"), nullable=False)
        for name in ("id_order", "prompt_order", "search")
    ),
    *(
        Index(f"listed_essays_{name}_idx", "administration_id", name, "essay_key")
        for name in ("id_order", "prompt_order")
    ),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("tenant_id", "tenants.id"),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("expires_at", _TIME, nullable=False),
    Column("preview", Text, nullable=False),
)

upload_parts = Table(
    "upload_parts",
    metadata,
    _owner("upload_id", "uploads.id", key=True),
    Column("place", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    _owner("administration_id", "administrations.id", key=True),
    Column("number", Integer, primary_key=True),
    # Chosen by a sender that sends its essays in several parts.
    Column("submission", Uuid),
    Column("last_part", Integer, nullable=False, server_default="-1"),
    _now("received_at"),
    *_counters(Integer, "accepted", "duplicate", "updated"),
    Column("remarks", Text, nullable=False, server_default="{}"),
    UniqueConstraint("administration_id", "submission"),
)

receipt_rows = Table(
    "receipt_rows",
    metadata,
    # Rejected rows and, with no reason, rows that were found to be an essay of an earlier file.
    Column("administration_id", Integer, primary_key=True),
    Column("receipt", Integer, primary_key=True),
    Column("row", Integer, primary_key=True),
    Column("essay_id", Text(collation="C")),
    Column("reason", Text),
    ForeignKeyConstraint(
        ["administration_id", "receipt"],
        ["receipts.administration_id", "receipts.number"],
        ondelete="CASCADE",
    ),
    Index("receipt_rows_essay_idx", "essay_id"),
)

results = Table(
    "results",
    metadata,
    # One row per run and revision, from the moment it is accepted: this is also the queue.
    Column("run_id", Integer, primary_key=True),
    Column("essay_key", BigInteger, primary_key=True),
    Column("status", Text, nullable=False, server_default="queued"),
    _flag("superseded"),
    _flag("needs_review"),
    Column("priority", SmallInteger, nullable=False),
    Column("text_bytes", Integer, nullable=False),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("lease", Text),
    Column("lease_ends_at", _TIME),
    _now("queued_at"),
    Column("finished_at", _TIME),
    Column("document", Text),
    CheckConstraint(f"status IN {STATUSES}", name="results_status_check"),
    CheckConstraint("(status = 'scoring') = (lease IS NOT NULL)", name="results_lease_check"),
    CheckConstraint(
        "(status IN ('scored', 'unscorable', 'failed')) = (document IS NOT NULL)",
        name="results_document_check",
    ),
    _partial_index(
        "results_queue_idx", "run_id", "priority", "essay_key", where="status = 'queued'"
    ),
    _partial_index("results_lease_idx", "lease", where="lease IS NOT NULL"),
    _partial_index(
        "results_cancelled_idx",
        "run_id",
        "essay_key",
        where="status = 'cancelled' AND NOT superseded",
    ),
)

tombstones = Table(
    "tombstones",
    metadata,
    _owner("tenant_id", "tenants.id", key=True),
    # A hash of the administration's name and the essay's ID, which outlasts them both.
    Column("digest", LargeBinary, primary_key=True),
    _now("deleted_at"),
)

fingerprints = Table(
    "fingerprints",
    metadata,
    _owner("essay_key", "essays.id", key=True),
    Column("administration_id", Integer, nullable=False, index=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("rules", BigInteger, nullable=False),
    # The key of the earliest essay in its group of near-duplicates; null for most.
    Column("group_key", BigInteger),
    _flag("far_from_cohort"),
    _partial_index(
        "fingerprints_far_idx", "administration_id", "essay_key", where="far_from_cohort"
    ),
    _partial_index(
        "fingerprints_group_idx",
        "administration_id",
        "group_key",
        "essay_key",
        where="group_key IS NOT NULL",
    ),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    _owner("key_id", "keys.id"),
    Column("expires_at", _TIME, nullable=False),
)

invitations = Table(
    "invitations",
    metadata,
    _owner("key_id", "keys.id", key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("expires_at", _TIME, nullable=False),
)

trainings = Table(
    "trainings",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _owner("tenant_id", "tenants.id"),
    Column("by", Text, nullable=False),
    _now("created_at"),
    Column("request", Text, nullable=False),
    Column("pins", Text, nullable=False),
    Column("runs", ARRAY(Integer), nullable=False),
    Column("status", Text, nullable=False, server_default="queued"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("stage", Text),
    Column("done", Integer),
    Column("total", Integer),
    Column("error", Text),
    Column("model_version", Text),
    Column("report", Text),
    Column("lease", Text),
    _now("free_at"),
)


# Knowledge

pair_counts = Table(
    "pair_counts",
    metadata,
    Column("version", Text, primary_key=True),
    Column("id", Integer, Identity(), nullable=False),
    Column("format", Integer, nullable=False),
    Column("paragraphs", BigInteger, nullable=False),
    Column("words", Integer, nullable=False),
    Column("pairs", BigInteger, nullable=False),
    Column("pruned", Boolean, nullable=False),
    _now("loaded_at"),
)

# No foreign key, which would be checked for each of millions of rows; only `load` writes here.
pair_rows = Table(
    "pair_rows",
    metadata,
    Column("counts_id", Integer, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("paragraphs", Integer, nullable=False),
    Column("word", Text(collation="C"), nullable=False),
    Column("partners", LargeBinary, nullable=False),
    PrimaryKeyConstraint("counts_id", "word"),
)


extraction_sets = Table(
    "extraction_sets",
    metadata,
    Column("version", Text, primary_key=True),
    Column("id", Integer, Identity(), nullable=False),
    Column("size", BigInteger, nullable=False),
    _now("loaded_at"),
)

# No foreign key, which would be checked for each of millions of rows; only `load` writes here.
# The C collation sorts as Python does, so the primary key gives the rows in the file's order.
extractions = Table(
    "extractions",
    metadata,
    Column("set_id", Integer, nullable=False),
    Column("subject", Text(collation="C"), nullable=False),
    Column("predicate", Text(collation="C"), nullable=False),
    Column("value", Text(collation="C"), nullable=False),
    Column("count", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("sentence", Text, nullable=False, server_default=""),
    PrimaryKeyConstraint("set_id", "subject", "predicate", "value"),
    Index("extractions_by_value", "set_id", "value"),
)


# Events and webhooks

feeds = Table(
    "feeds",
    metadata,
    _owner("tenant_id", "tenants.id", key=True),
    # The last position given. Publishers take turns by locking this row.
    Column("head", BigInteger, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    # Receivers drop an ID that they have seen, and a restored database would use `id`s again.
    Column(
        "message_id", Uuid(as_uuid=False), nullable=False, server_default=func.gen_random_uuid()
    ),
    Column("tenant_id", Integer, nullable=False),
    Column("position", BigInteger),
    Column("type", Text, nullable=False),
    _clock("created_at"),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("essay_key", ForeignKey("essays.id", ondelete="CASCADE"), index=True),
    Column("status", Text),
    Column("final_score", Double),
    Column("final_basis", Text),
    Column("level", Text),
    Column("counts", JSON),
    _partial_index("events_feed_idx", "tenant_id", "position", where="position IS NOT NULL"),
    _partial_index("events_unpublished_idx", "tenant_id", "id", where="position IS NULL"),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _owner("tenant_id", "tenants.id"),
    Column("url", Text, nullable=False),
    Column("types", ARRAY(Text), nullable=False),
    Column("secret", Text, nullable=False),
    Column("public", Boolean, nullable=False),
    # Events up to this one are older than the webhook, though they may be published later.
    Column("after_event", BigInteger, nullable=False),
    _now("created_at"),
    Column("lease", Text),
    # The end of its lease, or of its pause.
    _now("free_at"),
    _flag("gone"),
    *_counters(BigInteger, "pauses", "delivered", "failed_attempts"),
    Column("last_error", Text),
    Column("last_failed_at", _TIME),
    UniqueConstraint("tenant_id", "url"),
)

deliveries = Table(
    "deliveries",
    metadata,
    _owner("event_id", "events.id", key=True),
    _owner("webhook_id", "webhooks.id", key=True),
    Column("urgent", Boolean, nullable=False),
    _now("queued_at"),
    # Null once it has been given up.
    Column("due_at", _TIME, server_default=func.now()),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("failing_since", _TIME),
    Index("deliveries_queue_idx", "webhook_id", "urgent", "due_at", "event_id"),
)


# Review. Every row goes when its essay, run or administration is deleted.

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
        _clock("rated_at"),
        Column("level", Text),
        Column("note", Text),
        Column("key", Text),
        Column("upload", Integer),
        _flag("spare"),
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
    _clock("ended_at"),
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
    _clock("at"),
    Column("by", Text, nullable=False),
    Column("source", Text),
    Column("ratings", Integer, nullable=False),
    _flag("void"),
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
    _run_index(
        "filters",
        include=("status", "score", "final_score", "first_rating", "flagged", "advisories"),
    ),
    *(_run_index(name, name) for name in ("raw_score", "final_score", "uncertainty", "words")),
    _partial_index(
        "standings_queue_idx", "run_id", "need", "priority", "essay_key", where="need IS NOT NULL"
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
    _clock("at"),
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
    _clock("at"),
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
    _clock("raised_at"),
    # Null for the machine.
    Column("raised_by", Text),
    Column("note", Text),
    Column("closed_at", _TIME),
    Column("closed_by", Text),
    Column("closing_note", Text),
    _partial_index("concerns_open_idx", "administration_id", where="closed_at IS NULL"),
)

assignments = Table(
    "assignments",
    metadata,
    # A hold's row outlasts it, so that a rating which comes late is known to have been asked for.
    _owner("essay_key", "essays.id", key=True),
    Column("rater", Text, primary_key=True),
    Column("place", BigInteger, Identity(), nullable=False),
    Column("reason", Text),
    Column("expires_at", _TIME, nullable=False),
    # `taken` or `given` from the queue, or `named` by an admin.
    Column("kind", Text, nullable=False),
    _clock("given_at"),
    Column("ended", Text),
    Index(None, "rater", "place"),
)

handouts = Table(
    "handouts",
    metadata,
    # Why the queue held an essay when it was last exported: its rating may come back much later.
    _owner("essay_key", "essays.id", key=True),
    Column("reason", Text, nullable=False),
    Column("on_sheet_at", _TIME),
)

OPEN = concerns.c.closed_at.is_(None)
SINGLED_OUT = (former_ratings.c.ended == "void") & ~former_ratings.c.with_upload
HELD = assignments.c.ended.is_(None) & (assignments.c.expires_at > func.now())
