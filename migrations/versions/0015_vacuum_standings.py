"""Vacuum standings early, since the essay list reads their indexes alone only where that is done.

Ratings touch every page of the table long before the default, a fifth of its rows, is reached.
"""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("ALTER TABLE standings SET (autovacuum_vacuum_scale_factor = 0.002)")


def downgrade() -> None:
    op.execute("ALTER TABLE standings RESET (autovacuum_vacuum_scale_factor)")
