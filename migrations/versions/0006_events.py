"""Each tenant's feed of events, its webhooks, and the deliveries that they are owed."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSON

revision = "0006"
down_revision = "0005"

NOW = sa.func.now()
TIME = sa.DateTime(timezone=True)

# It waits for the commit, since replacing, rescoring and deleting pass through a moment at which
# nothing is left to score. It tells of the current run: after a cancelled rescore, the earlier one.
RECORD_FINISHED = """
CREATE FUNCTION record_administration_finished() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO events (tenant_id, run_id, type, counts)
    SELECT tenant_id, runs.id, 'administration.finished', json_build_object(
        'scored', scored, 'unscorable', unscorable, 'failed', failed, 'cancelled', cancelled)
    FROM runs JOIN administrations ON administrations.id = administration_id
    WHERE administration_id = NEW.administration_id AND current AND queued + scoring = 0;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER record_finished AFTER UPDATE ON runs INITIALLY DEFERRED FOR EACH ROW
WHEN (OLD.queued + OLD.scoring > 0 AND NEW.queued + NEW.scoring = 0)
EXECUTE FUNCTION record_administration_finished();
"""


def owner(name: str, target: str, kind: type = sa.Integer, **options: bool) -> sa.Column:
    return sa.Column(name, kind, sa.ForeignKey(target, ondelete="CASCADE"), **options)


def upgrade() -> None:
    create_events()
    create_webhooks()
    op.execute(RECORD_FINISHED)


def create_events() -> None:
    op.create_table(
        "feeds",
        owner("tenant_id", "tenants.id", primary_key=True),
        sa.Column("head", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("message_id", sa.Uuid, nullable=False, server_default=sa.func.gen_random_uuid()),
        sa.Column("tenant_id", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False, server_default=sa.func.clock_timestamp()),
        owner("run_id", "runs.id", nullable=False, index=True),
        owner("essay_key", "essays.id", sa.BigInteger, index=True),
        sa.Column("status", sa.Text),
        sa.Column("final_score", sa.Double),
        sa.Column("final_basis", sa.Text),
        sa.Column("level", sa.Text),
        sa.Column("counts", JSON),
    )
    op.create_index(
        "events_feed_idx",
        "events",
        ["tenant_id", "position"],
        postgresql_where="position IS NOT NULL",
    )
    op.create_index(
        "events_unpublished_idx", "events", ["tenant_id", "id"], postgresql_where="position IS NULL"
    )
    # Every look for new events steps over the published ones until they are vacuumed.
    op.execute("ALTER TABLE events SET (autovacuum_vacuum_scale_factor = 0.02)")


def create_webhooks() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        owner("tenant_id", "tenants.id", nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("types", ARRAY(sa.Text), nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("public", sa.Boolean, nullable=False),
        sa.Column("after_event", sa.BigInteger, nullable=False),
        sa.Column("created_at", TIME, nullable=False, server_default=NOW),
        sa.Column("lease", sa.Text),
        sa.Column("free_at", TIME, nullable=False, server_default=NOW),
        sa.Column("gone", sa.Boolean, nullable=False, server_default="false"),
        *(
            sa.Column(name, sa.BigInteger, nullable=False, server_default="0")
            for name in ("pauses", "delivered", "failed_attempts")
        ),
        sa.Column("last_error", sa.Text),
        sa.Column("last_failed_at", TIME),
        sa.UniqueConstraint("tenant_id", "url"),
    )
    op.create_table(
        "deliveries",
        owner("event_id", "events.id", sa.BigInteger, primary_key=True),
        owner("webhook_id", "webhooks.id", primary_key=True),
        sa.Column("urgent", sa.Boolean, nullable=False),
        sa.Column("queued_at", TIME, nullable=False, server_default=NOW),
        sa.Column("due_at", TIME, server_default=NOW),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("failing_since", TIME),
        sa.Index("deliveries_queue_idx", "webhook_id", "urgent", "due_at", "event_id"),
    )


def downgrade() -> None:
    op.execute("DROP FUNCTION record_administration_finished CASCADE")
    op.execute("DROP TABLE deliveries, webhooks, events, feeds")
