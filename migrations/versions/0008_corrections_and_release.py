"""Corrected and voided ratings, concerns, holds that end, levels, release, and who did what."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NEW_TABLES = ("former_ratings", "rating_uploads", "actions", "concerns", "handouts")
NEW_COLUMNS = {
    "ratings": ("folded_rater", "level", "note", "key", "upload", "spare"),
    "standings": ("level",),
    "changes": ("key", "run"),
    "assignments": ("kind", "given_at", "ended"),
}

FOLD_NAMES = """
UPDATE ratings SET folded_rater = names.folded
FROM unnest(CAST(:raters AS text[]), CAST(:folded AS text[])) AS names(rater, folded)
WHERE ratings.rater = names.rater
"""
# A hold of an hour was taken by its rater. Any other is kept as an admin's wish.
CLASSIFY_HOLDS = """
UPDATE assignments SET
    kind = CASE WHEN reason IS NOT NULL AND expires_at <= now() + interval '1 hour'
        THEN 'taken' ELSE 'named' END,
    ended = CASE
        WHEN essays.superseded THEN 'replaced'
        WHEN NOT EXISTS (SELECT FROM keys WHERE name = rater AND revoked_at IS NULL)
        THEN 'taken_back' END
FROM essays WHERE essays.id = essay_key
"""
# In 0.1 any rating took such an essay out of the queue, whether or not anybody had been warned.
OPEN_CONCERNS = """
INSERT INTO concerns (essay_key, number, administration_id, raised_at)
SELECT essay_key, row_number() OVER (PARTITION BY administration_id, essay_id ORDER BY essay_key),
    administration_id, coalesce(min(finished_at), now())
FROM standings LEFT JOIN results USING (run_id, essay_key)
WHERE 'welfare' = ANY (advisories) GROUP BY essay_key, administration_id, essay_id
"""


def _owner(name: str, kind: type, target: str, *, key: bool = False) -> sa.Column:
    owner = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, kind, owner, primary_key=key, nullable=False)


def _time(name: str) -> sa.Column:
    moment = sa.func.clock_timestamp()
    return sa.Column(name, sa.DateTime(timezone=True), nullable=False, server_default=moment)


def _added_to_ratings() -> list[sa.Column]:
    return [
        *(sa.Column(name, sa.Text) for name in ("level", "note", "key")),
        sa.Column("upload", sa.Integer),
        sa.Column("spare", sa.Boolean, nullable=False, server_default="false"),
    ]


def upgrade() -> None:
    create_tables()
    for column in (sa.Column("folded_rater", sa.Text), *_added_to_ratings()):
        op.add_column("ratings", column)
    # `Ann` and `ann` both keep a rating of one essay, so that no final score moves unseen.
    connection = op.get_bind()
    raters = connection.scalars(sa.text("SELECT DISTINCT rater FROM ratings")).all()
    folded = [" ".join(unicodedata.normalize("NFKC", name).casefold().split()) for name in raters]
    connection.execute(sa.text(FOLD_NAMES), {"raters": raters, "folded": folded})
    op.alter_column("ratings", "folded_rater", nullable=False)
    op.alter_column("ratings", "score", nullable=True)
    op.create_index("ratings_folded_rater_rated_at_idx", "ratings", ["folded_rater", "rated_at"])

    op.add_column("standings", sa.Column("level", sa.Text))
    op.add_column("changes", sa.Column("key", sa.Text))
    op.add_column("changes", sa.Column("run", sa.Integer))
    for name in ("previous_basis", "final_basis"):
        op.alter_column("changes", name, nullable=True)
    op.execute("""UPDATE changes SET key = "by" WHERE cause <> 'rating'""")

    for column in (sa.Column("kind", sa.Text), _time("given_at"), sa.Column("ended", sa.Text)):
        op.add_column("assignments", column)
    op.execute(CLASSIFY_HOLDS)
    op.alter_column("assignments", "kind", nullable=False)
    op.execute(OPEN_CONCERNS)


def create_tables() -> None:
    op.create_table(
        "former_ratings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        _owner("essay_key", sa.BigInteger, "essays.id"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("rater", "folded_rater", "trait")),
        sa.Column("score", sa.Double),
        sa.Column("reason", sa.Text),
        _time("rated_at"),
        *_added_to_ratings(),
        sa.Column("ended", sa.Text, nullable=False),
        _time("ended_at"),
        sa.Column("ended_by", sa.Text, nullable=False),
        sa.Column("ended_reason", sa.Text),
        sa.Column("with_upload", sa.Boolean, nullable=False),
        sa.Index("former_ratings_essay_key_idx", "essay_key"),
    )
    op.create_table(
        "rating_uploads",
        _owner("administration_id", sa.Integer, "administrations.id", key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("token", sa.Text),
        _time("at"),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("ratings", sa.Integer, nullable=False),
        sa.Column("void", sa.Boolean, nullable=False, server_default="false"),
    )
    op.create_table(
        "actions",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        _owner("administration_id", sa.Integer, "administrations.id"),
        _time("at"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("action", "by", "summary")),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("earlier_run", sa.Integer),
        sa.Column("essay_keys", sa.ARRAY(sa.BigInteger)),
        sa.Index("actions_administration_id_action_idx", "administration_id", "action"),
    )
    op.create_table(
        "concerns",
        _owner("essay_key", sa.BigInteger, "essays.id", key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("administration_id", sa.Integer, nullable=False),
        _time("raised_at"),
        sa.Column("closed_at", sa.DateTime(timezone=True)),
        *(sa.Column(name, sa.Text) for name in ("raised_by", "note", "closed_by", "closing_note")),
        sa.Index(
            "concerns_open_idx", "administration_id", postgresql_where=sa.text("closed_at IS NULL")
        ),
    )
    op.create_table(
        "handouts",
        _owner("essay_key", sa.BigInteger, "essays.id", key=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("on_sheet_at", sa.DateTime(timezone=True)),
    )


def downgrade() -> None:
    op.execute("DELETE FROM ratings WHERE score IS NULL")
    op.execute("DELETE FROM changes WHERE previous_basis IS NULL OR final_basis IS NULL")
    op.execute("DELETE FROM assignments WHERE ended IS NOT NULL")
    op.alter_column("ratings", "score", nullable=False)
    for name in ("previous_basis", "final_basis"):
        op.alter_column("changes", name, nullable=False)
    for table, columns in NEW_COLUMNS.items():
        for name in columns:
            op.drop_column(table, name)
    for table in NEW_TABLES:
        op.drop_table(table)
