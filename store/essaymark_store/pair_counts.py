"""Pair counts in Postgres: a row per word, holding its counts with every commoner word."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Identity,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import insert

from essaymark.association import PairCounts, Summary, read_summary
from essaymark.association.mapped_copy import mapped_copy
from essaymark.association.pair_file import StoredCounts, Vocabulary, check_format, read_counts
from essaymark.association.triangle import Block, split_rows
from essaymark.errors import KnowledgeError
from essaymark.system.processes import Progress, silent
from essaymark_store.database import driver
from essaymark_store.tables import metadata

BLOCK_BYTES = 500_000

pair_counts = Table(
    "pair_counts",
    metadata,
    Column("version", Text, primary_key=True),
    Column("id", Integer, Identity(), nullable=False),
    Column("format", Integer, nullable=False),
    Column("paragraphs", BigInteger, nullable=False),
    Column("words", Integer, nullable=False),
    Column("pairs", BigInteger, nullable=False),
    Column("pruned", Boolean, nullable=False),
    Column("loaded_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# No foreign key, which would be checked for each of millions of rows; only `load` writes here.
pair_rows = Table(
    "pair_rows",
    metadata,
    Column("counts_id", Integer, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("paragraphs", Integer, nullable=False),
    Column("word", Text(collation="C"), nullable=False),
    Column("partners", LargeBinary, nullable=False),
    PrimaryKeyConstraint("counts_id", "word"),
)


class Loaded(Summary, frozen=True, kw_only=True):
    loaded_at: datetime


def load(connection: Connection, path: Path, progress: Progress = silent) -> str:
    """Stores a pack's counts unless their version is already there. The caller commits."""
    summary = read_summary(path)
    added = insert(pair_counts).values(msgspec.structs.asdict(summary)).on_conflict_do_nothing()
    counts_id = connection.scalar(added.returning(pair_counts.c.id))
    if counts_id is None:
        return summary.version
    stored = read_counts(path)
    words, counts = stored.vocabulary.words, stored.vocabulary.counts
    statement = "COPY pair_rows (counts_id, rank, paragraphs, word, partners) FROM STDIN BINARY"
    with driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(["int4", "int4", "int4", "text", "bytea"])
        for block in stored.blocks():
            for rank, partners in enumerate(split_rows(block), block.start):
                copy.write_row((counts_id, rank, counts[rank], words[rank], partners))
            progress("Loading pair counts", block.stop, len(words))
    return summary.version


def versions(connection: Connection) -> list[Loaded]:
    """Oldest first."""
    rows = connection.execute(select(pair_counts).order_by(pair_counts.c.id))
    return [msgspec.convert(row, Loaded, from_attributes=True) for row in rows]


def local_copy(connection: Connection, version: str, cache_dir: Path) -> PairCounts:
    """Maps this machine's copy, first making it from Postgres if it is missing or damaged."""
    # A COPY left half read, as on a full disk, would block the connection's rollback for ever.
    with ExitStack() as readers:
        fetch = partial(_fetch, connection, version, readers)
        return PairCounts(mapped_copy(version, cache_dir, fetch, verify=True))


def _fetch(connection: Connection, version: str, readers: ExitStack) -> StoredCounts:
    row = connection.execute(select(pair_counts).where(pair_counts.c.version == version)).first()
    if row is None:
        raise KnowledgeError(
            f"Pair counts {version} are not in the database. Load the pack that holds them with "
            "`essaymark knowledge load`."
        )
    check_format(row.format, "the database")
    words, counts = [], []
    for word, count in _copy_out(connection, row.id, word="text", paragraphs="int4"):
        words.append(word)
        counts.append(count)
    return StoredCounts(
        msgspec.convert(row, Summary, from_attributes=True),
        Vocabulary(words, counts, row.paragraphs, row.pruned),
        readers.enter_context(closing(_blocks(connection, row.id))),
        "the database",
    )


def _blocks(connection: Connection, counts_id: int) -> Generator[Block, None, None]:
    start, stop, data = 0, 0, bytearray()
    for (partners,) in _copy_out(connection, counts_id, partners="bytea"):
        data += partners
        stop += 1
        if len(data) >= BLOCK_BYTES:
            yield Block(start, stop, bytes(data))
            start, data = stop, bytearray()
    if data:
        yield Block(start, stop, bytes(data))


def _copy_out(connection: Connection, counts_id: int, **column_types: str) -> Iterator[tuple]:
    rows = f"SELECT {', '.join(column_types)} FROM pair_rows WHERE counts_id = %s ORDER BY rank"
    with (
        driver(connection).cursor() as cursor,
        cursor.copy(f"COPY ({rows}) TO STDOUT BINARY", [counts_id]) as copy,
    ):
        copy.set_types(list(column_types.values()))
        yield from copy.rows()
