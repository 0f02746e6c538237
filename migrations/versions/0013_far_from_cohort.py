"""Which essays are on another subject than the rest under their prompt ID."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    column = sa.Column("far_from_cohort", sa.Boolean, nullable=False, server_default="false")
    op.add_column("fingerprints", column)
    op.create_index(
        "fingerprints_far_idx",
        "fingerprints",
        ["administration_id", "essay_key"],
        postgresql_where=sa.text("far_from_cohort"),
    )


def downgrade() -> None:
    op.drop_column("fingerprints", "far_from_cohort")
