"""Vacuum standings early, since the essay list reads their indexes alone only where that is done.

Ratings touch every page of the table long before the default, a fifth of its rows, is reached.
"""

from alembic import op

revision = "0015"
down_revision = "0014"

CHANGED, ADDED = "autovacuum_vacuum_scale_factor", "autovacuum_vacuum_insert_scale_factor"


def upgrade() -> None:
    op.execute(f"ALTER TABLE standings SET ({CHANGED} = 0.002, {ADDED} = 0.02)")


def downgrade() -> None:
    op.execute(f"ALTER TABLE standings RESET ({CHANGED}, {ADDED})")
