"""The tables of essays and their results. Other modules add theirs to the same `metadata`.

`essays` and `results` have no foreign keys: Postgres checks those row by row, which would double
the time to accept an administration. Only `intake`, `control` and `deletion` add or remove their
rows, each under the administration's row lock.

Locks are taken in this order: administration, results, essays, run, the review tables.
"""

from datetime import datetime
from typing import Literal, get_args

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


def _now(name: str) -> Column[datetime]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def _tenant(*, key: bool = False, ondelete: str | None = "CASCADE") -> Column[int]:
    owner = ForeignKey("tenants.id", ondelete=ondelete)
    return Column("tenant_id", owner, primary_key=key, nullable=False)


tenants = Table(
    "tenants",
    metadata,
    Column("id", Integer, Identity(start=2, minvalue=0), primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("retention_days", Double),
    _now("created_at"),
    Column("served_at", DateTime(timezone=True)),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _tenant(),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    _now("created_at"),
    Column("revoked_at", DateTime(timezone=True)),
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
    _tenant(key=True),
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
    _tenant(ondelete=None),  # A cascade would leave its essays behind.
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
    Column(
        "administration_id", ForeignKey("administrations.id", ondelete="CASCADE"), nullable=False
    ),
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
    Column("served_at", DateTime(timezone=True)),
    # When near-duplicates were last looked for, and how many of the `changes` had been made.
    _now("compared_at"),
    Column("changes_compared", BigInteger, nullable=False, server_default="0"),
    # Triggers on `results` keep all that follows, so status never counts rows.
    *(
        Column(name, Integer, nullable=False, server_default="0")
        for name in (*STATUSES, "needs_review", "finished_before_wave")
    ),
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
    Column("superseded", Boolean, nullable=False, server_default="false"),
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
    _tenant(),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    Column("preview", Text, nullable=False),
)

upload_parts = Table(
    "upload_parts",
    metadata,
    Column("upload_id", ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
    Column("place", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

receipts = Table(
    "receipts",
    metadata,
    Column(
        "administration_id", ForeignKey("administrations.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("number", Integer, primary_key=True),
    # Chosen by a sender that sends its essays in several parts.
    Column("submission", Uuid),
    Column("last_part", Integer, nullable=False, server_default="-1"),
    _now("received_at"),
    *(
        Column(name, Integer, nullable=False, server_default="0")
        for name in ("accepted", "duplicate", "updated")
    ),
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
    Column("superseded", Boolean, nullable=False, server_default="false"),
    Column("needs_review", Boolean, nullable=False, server_default="false"),
    Column("priority", SmallInteger, nullable=False),
    Column("text_bytes", Integer, nullable=False),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("lease", Text),
    Column("lease_ends_at", DateTime(timezone=True)),
    _now("queued_at"),
    Column("finished_at", DateTime(timezone=True)),
    Column("document", Text),
    CheckConstraint(f"status IN {STATUSES}", name="results_status_check"),
    CheckConstraint("(status = 'scoring') = (lease IS NOT NULL)", name="results_lease_check"),
    CheckConstraint(
        "(status IN ('scored', 'unscorable', 'failed')) = (document IS NOT NULL)",
        name="results_document_check",
    ),
    Index(
        "results_queue_idx",
        "run_id",
        "priority",
        "essay_key",
        postgresql_where=text("status = 'queued'"),
    ),
    Index("results_lease_idx", "lease", postgresql_where=text("lease IS NOT NULL")),
    Index(
        "results_cancelled_idx",
        *("run_id", "essay_key"),
        postgresql_where=text("status = 'cancelled' AND NOT superseded"),
    ),
)

tombstones = Table(
    "tombstones",
    metadata,
    _tenant(key=True),
    # A hash of the administration's name and the essay's ID, which outlasts them both.
    Column("digest", LargeBinary, primary_key=True),
    _now("deleted_at"),
)

fingerprints = Table(
    "fingerprints",
    metadata,
    Column("essay_key", ForeignKey("essays.id", ondelete="CASCADE"), primary_key=True),
    Column("administration_id", Integer, nullable=False, index=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("rules", BigInteger, nullable=False),
    # The key of the earliest essay in its group of near-duplicates; null for most.
    Column("group_key", BigInteger),
    Column("far_from_cohort", Boolean, nullable=False, server_default="false"),
    Index(
        "fingerprints_far_idx",
        "administration_id",
        "essay_key",
        postgresql_where=text("far_from_cohort"),
    ),
    Index(
        "fingerprints_group_idx",
        "administration_id",
        "group_key",
        "essay_key",
        postgresql_where=text("group_key IS NOT NULL"),
    ),
)
