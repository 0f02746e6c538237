"""Pair counts, and the functions that look one pair up."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# Walks the rarer word's row; essaymark.association.triangle describes the encoding.
PAIR_COUNT = """
CREATE FUNCTION pair_count(counts_version text, one text, other text) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    encoded bytea;
    wanted integer;
    reached bigint := -1;
    code bigint := 0;
    shift integer := 0;
    octet integer;
BEGIN
    SELECT rarer.partners || ''::bytea, commoner.rank INTO encoded, wanted
    FROM pair_counts c
    JOIN pair_rows rarer ON rarer.counts_id = c.id AND rarer.word IN (one, other)
    JOIN pair_rows commoner ON commoner.counts_id = c.id AND commoner.word IN (one, other)
    WHERE c.version = counts_version AND (rarer.rank > commoner.rank OR one = other);

    FOR place IN 0 .. coalesce(length(encoded), 0) - 1 LOOP
        octet := get_byte(encoded, place);
        code := code + ((octet & 127)::bigint << shift);
        shift := shift + 7;
        CONTINUE WHEN octet >= 128;
        reached := reached + 1 + CASE code & 3 WHEN 3 THEN 0 ELSE code >> 2 END;
        EXIT WHEN reached > wanted;
        IF reached = wanted THEN
            RETURN CASE code & 3 WHEN 0 THEN 1 WHEN 1 THEN 2 WHEN 2 THEN 0 ELSE (code >> 2) + 3 END;
        END IF;
        code := 0;
        shift := 0;
    END LOOP;
    RETURN 0;
END $$
"""

PAIR_PMI = """
CREATE FUNCTION pair_pmi(counts_version text, one text, other text) RETURNS double precision
LANGUAGE sql STABLE STRICT AS $$
    SELECT ln(
        nullif(pair_count(counts_version, one, other), 0)::double precision * c.paragraphs
        / x.paragraphs / y.paragraphs
    ) / ln(2::double precision)
    FROM pair_counts c
    JOIN pair_rows x ON x.counts_id = c.id AND x.word = one
    JOIN pair_rows y ON y.counts_id = c.id AND y.word = other
    WHERE c.version = counts_version
$$
"""


def upgrade() -> None:
    op.create_table(
        "pair_counts",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("id", sa.Integer, sa.Identity(), nullable=False),
        sa.Column("format", sa.Integer, nullable=False),
        sa.Column("paragraphs", sa.BigInteger, nullable=False),
        sa.Column("words", sa.Integer, nullable=False),
        sa.Column("pairs", sa.BigInteger, nullable=False),
        sa.Column("pruned", sa.Boolean, nullable=False),
        sa.Column(
            "loaded_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()
        ),
    )
    op.create_table(
        "pair_rows",
        sa.Column("counts_id", sa.Integer, nullable=False),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("paragraphs", sa.Integer, nullable=False),
        sa.Column("word", sa.Text(collation="C"), nullable=False),
        sa.Column("partners", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("counts_id", "word", name="pair_rows_pkey"),
    )
    # Postgres's compression finds nothing in these bytes, and trying slows loading.
    op.execute("ALTER TABLE pair_rows ALTER partners SET STORAGE EXTERNAL")
    op.execute(PAIR_COUNT)
    op.execute(PAIR_PMI)


def downgrade() -> None:
    op.execute("DROP FUNCTION pair_pmi, pair_count")
    op.drop_table("pair_rows")
    op.drop_table("pair_counts")
