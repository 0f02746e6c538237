"""Jobs that train models, and the one-time links by which raters join."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "trainings",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column(
            "tenant_id", sa.Integer, sa.ForeignKey("tenants.id", ondelete="CASCADE"), nullable=False
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("by", "request", "pins")),
        sa.Column("runs", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("status", sa.Text, nullable=False, server_default="queued"),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        *(sa.Column(name, sa.Integer) for name in ("done", "total")),
        *(sa.Column(n, sa.Text) for n in ("stage", "error", "model_version", "report", "lease")),
        *(
            sa.Column(name, TIME, nullable=False, server_default=sa.func.now())
            for name in ("created_at", "free_at")
        ),
    )
    op.create_table(
        "invitations",
        sa.Column(
            "key_id", sa.Integer, sa.ForeignKey("keys.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("digest", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("expires_at", TIME, nullable=False),
    )


def downgrade() -> None:
    op.drop_table("invitations")
    op.drop_table("trainings")
