"""Indexes by which the essay list reads one run's standings, and not the earlier runs' too."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

SORTED_BY = ("raw_score", "final_score", "uncertainty", "words")
FILTERED_BY = ["status", "score", "final_score", "first_rating", "flagged", "advisories"]


def upgrade() -> None:
    run, named = ["administration_id", "run_id"], sa.text("administration_id > 0")
    op.drop_index("standings_administration_id_idx")
    op.create_index(
        "standings_filters_idx",
        "standings",
        [*run, "essay_key"],
        postgresql_include=FILTERED_BY,
        postgresql_where=named,
    )
    for column in SORTED_BY:
        op.drop_index(name := f"standings_{column}_idx")
        op.create_index(name, "standings", [*run, column, "essay_key"], postgresql_where=named)


def downgrade() -> None:
    op.drop_index("standings_filters_idx")
    op.create_index("standings_administration_id_idx", "standings", ["administration_id"])
    for column in SORTED_BY:
        op.drop_index(name := f"standings_{column}_idx")
        columns = ["administration_id", column, "essay_key"]
        op.create_index(name, "standings", columns, postgresql_include=["run_id"])
