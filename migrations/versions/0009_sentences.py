"""The sentence that each extraction came from. Those loaded earlier have none."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("extractions", sa.Column("sentence", sa.Text, nullable=False, server_default=""))


def downgrade() -> None:
    op.drop_column("extractions", "sentence")
