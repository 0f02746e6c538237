"""Files held between the two steps of an upload, and what the essay list sorts and searches by."""

import re

import sqlalchemy as sa
from alembic import op
from anyascii import anyascii

revision = "0011"
down_revision = "0010"

SORTED_BY = ("raw_score", "final_score", "uncertainty", "words")
UNLIST = """
CREATE FUNCTION unlist_essay() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM listed_essays
    WHERE administration_id = OLD.administration_id AND essay_key = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER unlist AFTER DELETE OR UPDATE OF superseded ON essays FOR EACH ROW
EXECUTE FUNCTION unlist_essay();
"""


def upgrade() -> None:
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column(
            "tenant_id", sa.Integer, sa.ForeignKey("tenants.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("preview", sa.Text, nullable=False),
    )
    op.create_table(
        "upload_parts",
        sa.Column(
            "upload_id", sa.Text, sa.ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("place", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.execute("ALTER TABLE upload_parts ALTER content SET STORAGE EXTERNAL")

    listed = op.create_table(
        "listed_essays",
        sa.Column("administration_id", sa.Integer, primary_key=True),
        sa.Column("essay_key", sa.BigInteger, primary_key=True),
        sa.Column("id_order", sa.Text(collation="C"), nullable=False),
        sa.Column("prompt_order", sa.Text(collation="C"), nullable=False),
        sa.Column("search", sa.Text(collation="C"), nullable=False),
    )
    _list_stored_essays(listed)
    op.execute(UNLIST)
    for column in ("id_order", "prompt_order"):
        columns = ["administration_id", column, "essay_key"]
        op.create_index(f"listed_essays_{column}_idx", "listed_essays", columns)
    for column in SORTED_BY:
        columns = ["administration_id", column, "essay_key"]
        op.create_index(
            f"standings_{column}_idx", "standings", columns, postgresql_include=["run_id"]
        )
    cancelled = sa.text("status = 'cancelled' AND NOT superseded")
    op.create_index(
        "results_cancelled_idx", "results", ["run_id", "essay_key"], postgresql_where=cancelled
    )


def _list_stored_essays(listed: sa.Table) -> None:
    def plain(words: str) -> str:
        return anyascii(words.casefold()).lower()

    def order(name: str) -> str:
        return re.sub("0*([0-9]+)", lambda n: f"{len(n[1]):03}{n[1]}", plain(name))[:800]

    stored = sa.text(
        "SELECT administration_id, id, essay_id, prompt_id, columns FROM essays "
        "WHERE id > :last AND NOT superseded ORDER BY id LIMIT 5000"
    )
    connection, last = op.get_bind(), 0
    while essays := connection.execute(stored, {"last": last}).all():
        rows = []
        for administration_id, last, essay_id, prompt_id, columns in essays:
            cells = [cell for cell in (columns or {}).values() if len(cell) <= 200]
            prompt = f"{order(prompt_id)}\x01{prompt_id}" if prompt_id else ""
            row = (
                administration_id,
                last,
                order(essay_id),
                prompt,
                plain(" ".join([essay_id, *cells])),
            )
            rows.append(dict(zip(listed.c.keys(), row, strict=True)))
        connection.execute(listed.insert(), rows)


def downgrade() -> None:
    op.drop_index("results_cancelled_idx")
    for column in SORTED_BY:
        op.drop_index(f"standings_{column}_idx")
    op.execute("DROP FUNCTION unlist_essay CASCADE")
    op.execute("DROP TABLE listed_essays, upload_parts, uploads")
