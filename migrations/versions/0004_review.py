"""Policies, ratings, standings, tallies, changes to final scores, assignments and sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TABLES = ("policies", "ratings", "standings", "tallies", "changes", "assignments", "sessions")


def _owner(name: str, kind: type, target: str, *, key: bool = False) -> sa.Column:
    owner = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, kind, owner, primary_key=key, nullable=False)


def _time(name: str) -> sa.Column:
    moment = sa.func.clock_timestamp()
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=moment)


def upgrade() -> None:
    op.create_table(
        "policies",
        _owner("administration_id", sa.Integer, "administrations.id", key=True),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "ratings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        _owner("essay_key", sa.BigInteger, "essays.id"),
        sa.Column("rater", sa.Text, nullable=False),
        sa.Column("trait", sa.Text, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("reason", sa.Text),
        _time("rated_at"),
        sa.UniqueConstraint("essay_key", "rater", "trait"),
    )
    op.create_table(
        "standings",
        _owner("essay_key", sa.BigInteger, "essays.id", key=True),
        sa.Column("run_id", sa.Integer, primary_key=True),
        sa.Column("administration_id", sa.Integer, nullable=False),
        sa.Column("essay_id", sa.Text(collation="C"), nullable=False),
        sa.Column("prompt_id", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("raw_score", sa.Double),
        sa.Column("uncertainty", sa.Double),
        sa.Column("words", sa.Integer),
        sa.Column("advisories", sa.ARRAY(sa.Text), nullable=False),
        sa.Column("flagged", sa.Boolean, nullable=False),
        sa.Column("final_score", sa.Double),
        sa.Column("final_basis", sa.Text, nullable=False),
        sa.Column("need", sa.Text),
        sa.Column("priority", sa.Double, nullable=False),
        sa.Column("sampled", sa.Boolean, nullable=False),
        sa.Column("first_rating", sa.Double),
        sa.Column("within_share", sa.Boolean, nullable=False),
        sa.Index("standings_administration_id_idx", "administration_id"),
        sa.Index(
            "standings_queue_idx",
            *("run_id", "need", "priority", "essay_key"),
            postgresql_where=sa.text("need IS NOT NULL"),
        ),
    )
    op.create_table(
        "tallies",
        _owner("run_id", sa.Integer, "runs.id", key=True),
        sa.Column("prompt_id", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "changes",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        _owner("essay_key", sa.BigInteger, "essays.id"),
        _time("at"),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("previous_score", sa.Double),
        sa.Column("previous_basis", sa.Text, nullable=False),
        sa.Column("final_score", sa.Double),
        sa.Column("final_basis", sa.Text, nullable=False),
        sa.Index("changes_essay_key_idx", "essay_key"),
    )
    op.create_table(
        "assignments",
        _owner("essay_key", sa.BigInteger, "essays.id", key=True),
        sa.Column("rater", sa.Text, primary_key=True),
        sa.Column("place", sa.BigInteger, sa.Identity(), nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Index("assignments_rater_place_idx", "rater", "place"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        _owner("key_id", sa.Integer, "keys.id"),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    )


def downgrade() -> None:
    for table in TABLES:
        op.drop_table(table)
