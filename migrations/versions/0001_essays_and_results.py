"""Keys, models, administrations, runs, essays and results."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSON

revision = "0001"
down_revision = None

STATUSES = ("queued", "scoring", "scored", "unscorable", "failed", "cancelled")

# Each trigger hands the function the rows that its statement took away (-1) and added (+1).
REMOVED = "SELECT run_id, status, needs_review, -1 AS n FROM removed WHERE NOT superseded"
ADDED = "SELECT run_id, status, needs_review, 1 AS n FROM added WHERE NOT superseded"
TRIGGERS = {
    "insert": ("NEW TABLE AS added", ADDED),
    "update": ("OLD TABLE AS removed NEW TABLE AS added", f"{REMOVED} UNION ALL {ADDED}"),
    "delete": ("OLD TABLE AS removed", REMOVED),
}
COUNT_RESULTS = """
CREATE FUNCTION count_results_on_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET
        {counts},
        needs_review = runs.needs_review + change.needs_review,
        changes = changes + (change.scored <> 0 OR change.unscorable <> 0)::int,
        counted_at = CASE WHEN runs.queued + runs.scoring + change.queued > 0
            THEN clock_timestamp() ELSE counted_at END,
        wave_started_at = CASE WHEN runs.queued + runs.scoring = 0 AND change.queued > 0
            THEN clock_timestamp() ELSE wave_started_at END,
        finished_before_wave = CASE WHEN runs.queued + runs.scoring = 0 AND change.queued > 0
            THEN runs.scored + runs.unscorable ELSE finished_before_wave END
    FROM (
        SELECT run_id, {sums}, sum(n * needs_review::int) AS needs_review
        FROM ({rows}) AS rows GROUP BY run_id
    ) AS change
    WHERE runs.id = change.run_id;
    RETURN NULL;
END $$;

CREATE TRIGGER count_on_{event} AFTER {event} ON results REFERENCING {tables}
FOR EACH STATEMENT EXECUTE FUNCTION count_results_on_{event}();
"""

# An ordinary essay stays whole in its row, which makes it quick to store and to lease.
# Results are larger, and lz4 packs them several times as fast as the default method.
TUNE_STORAGE = """
ALTER TABLE essays SET (toast_tuple_target = 8160);
ALTER TABLE results SET (autovacuum_vacuum_scale_factor = 0.02);
DO $$ BEGIN
    ALTER TABLE essays ALTER text SET COMPRESSION lz4;
    ALTER TABLE results ALTER document SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
"""


def now(name: str) -> sa.Column:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now())


def upgrade() -> None:
    create_keys_and_models()
    create_administrations()
    create_essays_and_results()
    create_fingerprints()
    op.execute(TUNE_STORAGE)
    counts = ", ".join(f"{name} = runs.{name} + change.{name}" for name in STATUSES)
    sums = ", ".join(f"sum(n * (status = '{name}')::int) AS {name}" for name in STATUSES)
    for event, (tables, rows) in TRIGGERS.items():
        op.execute(
            COUNT_RESULTS.format(event=event, tables=tables, rows=rows, counts=counts, sums=sums)
        )


def create_keys_and_models() -> None:
    op.create_table(
        "keys",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
        now("created_at"),
        sa.Column("revoked_at", sa.DateTime(timezone=True)),
        sa.CheckConstraint("role IN ('admin', 'client', 'rater')", name="keys_role_check"),
    )
    op.create_index(
        "keys_live_name_idx", "keys", ["name"], unique=True, postgresql_where="revoked_at IS NULL"
    )
    op.create_table(
        "models",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("description", JSON, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "model_names",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, sa.ForeignKey("models.version"), nullable=False),
        now("registered_at"),
    )
    op.create_table(
        "prompts",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
    )


def create_administrations() -> None:
    op.create_table(
        "administrations",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("input_columns", ARRAY(sa.Text), nullable=False, server_default="{}"),
        now("created_at"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column(
            "administration_id",
            sa.Integer,
            sa.ForeignKey("administrations.id", ondelete="CASCADE"),
            nullable=False,
        ),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False, server_default="true"),
        sa.Column("model_name", sa.Text, nullable=False),
        sa.Column("model_version", sa.Text, sa.ForeignKey("models.version"), nullable=False),
        sa.Column("pairs_version", sa.Text),
        sa.Column("extractions_version", sa.Text),
        sa.Column("prompts_version", sa.Text, sa.ForeignKey("prompts.version")),
        now("created_at"),
        sa.Column("served_at", sa.DateTime(timezone=True)),
        *(
            sa.Column(name, sa.Integer, nullable=False, server_default="0")
            for name in (*STATUSES, "needs_review", "finished_before_wave")
        ),
        now("compared_at"),
        sa.Column("changes_compared", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("changes", sa.BigInteger, nullable=False, server_default="0"),
        now("wave_started_at"),
        now("counted_at"),
        sa.UniqueConstraint("administration_id", "number"),
    )
    op.create_index(
        "runs_current_idx", "runs", ["administration_id"], unique=True, postgresql_where="current"
    )


def create_essays_and_results() -> None:
    op.create_table(
        "essays",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("administration_id", sa.Integer, nullable=False),
        sa.Column("essay_id", sa.Text(collation="C"), nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("superseded", sa.Boolean, nullable=False, server_default="false"),
        sa.Column("prompt_id", sa.Text),
        sa.Column("base_score", sa.Double),
        sa.Column("columns", JSON),
        now("submitted_at"),
        sa.Column("text", sa.Text, nullable=False),
        sa.UniqueConstraint("essay_id", "administration_id", "revision"),
    )
    op.create_table(
        "results",
        sa.Column("run_id", sa.Integer, primary_key=True),
        sa.Column("essay_key", sa.BigInteger, primary_key=True),
        sa.Column("status", sa.Text, nullable=False, server_default="queued"),
        sa.Column("superseded", sa.Boolean, nullable=False, server_default="false"),
        sa.Column("needs_review", sa.Boolean, nullable=False, server_default="false"),
        sa.Column("priority", sa.SmallInteger, nullable=False),
        sa.Column("text_bytes", sa.Integer, nullable=False),
        sa.Column("attempts", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("lease", sa.Text),
        sa.Column("lease_ends_at", sa.DateTime(timezone=True)),
        now("queued_at"),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("document", sa.Text),
        sa.CheckConstraint(f"status IN {STATUSES}", name="results_status_check"),
        sa.CheckConstraint(
            "(status = 'scoring') = (lease IS NOT NULL)", name="results_lease_check"
        ),
        sa.CheckConstraint(
            "(status IN ('scored', 'unscorable', 'failed')) = (document IS NOT NULL)",
            name="results_document_check",
        ),
    )
    op.create_index(
        "results_queue_idx",
        "results",
        ["run_id", "priority", "essay_key"],
        postgresql_where="status = 'queued'",
    )
    op.create_index("results_lease_idx", "results", ["lease"], postgresql_where="lease IS NOT NULL")
    op.create_table(
        "tombstones", sa.Column("digest", sa.LargeBinary, primary_key=True), now("deleted_at")
    )


def create_fingerprints() -> None:
    op.create_table(
        "fingerprints",
        sa.Column(
            "essay_key",
            sa.BigInteger,
            sa.ForeignKey("essays.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("administration_id", sa.Integer, nullable=False, index=True),
        sa.Column("fingerprint", sa.LargeBinary, nullable=False),
        sa.Column("group_key", sa.BigInteger),
    )
    op.create_index(
        "fingerprints_group_idx",
        "fingerprints",
        ["administration_id", "group_key", "essay_key"],
        postgresql_where="group_key IS NOT NULL",
    )


def downgrade() -> None:
    op.execute(
        "DROP TABLE fingerprints, tombstones, results, essays, runs, "
        "administrations, prompts, model_names, models, keys"
    )
    for event in TRIGGERS:
        op.execute(f"DROP FUNCTION count_results_on_{event}")
