"""The score by which a model's own training essay is evaluated."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("standings", sa.Column("out_of_fold_score", sa.Double))


def downgrade() -> None:
    op.drop_column("standings", "out_of_fold_score")
