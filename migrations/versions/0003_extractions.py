"""Extractions: the triples that essays' claims are checked against."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "extraction_sets",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("id", sa.Integer, sa.Identity(), nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column(
            "loaded_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()
        ),
    )
    op.create_table(
        "extractions",
        sa.Column("set_id", sa.Integer, nullable=False),
        sa.Column("subject", sa.Text(collation="C"), nullable=False),
        sa.Column("predicate", sa.Text(collation="C"), nullable=False),
        sa.Column("value", sa.Text(collation="C"), nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("set_id", "subject", "predicate", "value", name="extractions_pkey"),
    )
    op.create_index("extractions_by_value", "extractions", ["set_id", "value"])


def downgrade() -> None:
    op.drop_table("extractions")
    op.drop_table("extraction_sets")
