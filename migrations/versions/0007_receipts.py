"""Receipts with their rejected rows, and finding an essay that came with no ID by its text."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "receipts",
        sa.Column(
            "administration_id",
            sa.Integer,
            sa.ForeignKey("administrations.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("submission", sa.Uuid),
        sa.Column("last_part", sa.Integer, nullable=False, server_default="-1"),
        sa.Column(
            "received_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()
        ),
        *(
            sa.Column(name, sa.Integer, nullable=False, server_default="0")
            for name in ("accepted", "duplicate", "updated")
        ),
        sa.Column("remarks", sa.Text, nullable=False, server_default="{}"),
        sa.UniqueConstraint("administration_id", "submission"),
    )
    op.create_table(
        "receipt_rows",
        sa.Column("administration_id", sa.Integer, primary_key=True),
        sa.Column("receipt", sa.Integer, primary_key=True),
        sa.Column("row", sa.Integer, primary_key=True),
        sa.Column("essay_id", sa.Text(collation="C")),
        sa.Column("reason", sa.Text),
        sa.ForeignKeyConstraint(
            ["administration_id", "receipt"],
            ["receipts.administration_id", "receipts.number"],
            ondelete="CASCADE",
        ),
    )
    op.create_index("receipt_rows_essay_idx", "receipt_rows", ["essay_id"])
    op.create_index(
        "essays_unnamed_idx",
        "essays",
        [
            "administration_id",
            sa.text("md5(btrim(replace(text, chr(13), ''), (chr(32) || chr(9)) || chr(10)))"),
        ],
        postgresql_where=sa.text("essay_id ~ '^[0-9a-f]{10}-[0-9]+$'"),
    )


def downgrade() -> None:
    op.drop_index("essays_unnamed_idx")
    op.drop_table("receipt_rows")
    op.drop_table("receipts")
