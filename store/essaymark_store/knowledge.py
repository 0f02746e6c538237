"""Packs in Postgres, and each machine's mapped copy of them.

Pair counts are a row per word, holding its counts with every commoner word. Extractions are a row
per triple, with its sentence, indexed by either argument.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from essaymark.association import PairCounts, PairSummary, read_summary
from essaymark.association.mapped_copy import mapped_copy
from essaymark.association.pair_file import PairVocabulary, StoredCounts, check_format, read_counts
from essaymark.association.triangle import RowBlock, split_rows
from essaymark.errors import KnowledgeError
from essaymark.facts import Extractions
from essaymark.facts.repository.merging import indexed_copy
from essaymark.facts.repository.rows import TripleRow
from essaymark.knowledge.pack import KnowledgeVersion
from essaymark.measure.frozen import current_extractions
from essaymark.system.processes import Progress, silent
from essaymark_store.database import driver
from essaymark_store.tables import extraction_sets, pair_counts

BLOCK_BYTES = 500_000
ROWS_PER_WRITE = 8192

_COLUMNS = "subject, predicate, value, count, source, sentence"


def versions(connection: Connection) -> list[KnowledgeVersion]:
    """Those of pair counts and then those of extractions, each the oldest first."""
    pairs, facts = (
        connection.execute(select(table).order_by(table.c.id)).all()
        for table in (pair_counts, extraction_sets)
    )
    return [
        *(KnowledgeVersion.of_pairs(_summary(row), row.loaded_at) for row in pairs),
        *(KnowledgeVersion("facts", r.version, r.size, loaded_at=r.loaded_at) for r in facts),
    ]


def missing(connection: Connection, pairs: str | None, facts: str | None) -> str | None:
    """Which of these versions workers would look for in vain, in words."""
    for kind, version, table in (
        ("pairs", pairs, pair_counts),
        ("extractions", current_extractions(facts), extraction_sets),
    ):
        loaded = select(table.c.version).order_by(table.c.id)
        if version and version not in (held := connection.scalars(loaded).all()):
            listed = ", ".join(held) or "none"
            return f"the {kind} of version {version}, and the database holds only: {listed}"
    return None


def load_pairs(connection: Connection, path: Path, progress: Progress = silent) -> str:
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


def load_extractions(connection: Connection, path: Path, progress: Progress = silent) -> str:
    """Stores a pack's extractions unless their version is already there. The caller commits."""
    file = Extractions.open(path)
    added = insert(extraction_sets).values(version=file.version, size=len(file))
    set_id = connection.scalar(added.on_conflict_do_nothing().returning(extraction_sets.c.id))
    if set_id is None:
        return file.version
    file.verify()
    statement = f"COPY extractions ({_COLUMNS}, set_id) FROM STDIN (ENCODING 'UTF8')"
    with driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
        lines, ending = file.lines(), f"\t{set_id}\n"
        for done in range(0, len(file), ROWS_PER_WRITE):
            progress("Loading extractions", done, len(file))
            copy.write((ending.join(islice(lines, ROWS_PER_WRITE)) + ending).encode())
    progress("Loading extractions", len(file), len(file))
    return file.version


def local_pairs(connection: Connection, version: str, cache_dir: Path) -> PairCounts:
    """Maps this machine's copy, first making it from Postgres if it is missing or damaged."""
    # A COPY left half read, as on a full disk, would block the connection's rollback for ever.
    with ExitStack() as readers:
        fetch = partial(_fetch, connection, version, readers)
        return PairCounts(mapped_copy(version, cache_dir, fetch, verify=True))


def local_extractions(connection: Connection, version: str, cache_dir: Path) -> Extractions:
    """Maps this machine's copy, first making it from Postgres if need be."""
    return indexed_copy(version, cache_dir, lambda: _rows(connection, version), "the database")


def _fetch(connection: Connection, version: str, readers: ExitStack) -> StoredCounts:
    row = connection.execute(select(pair_counts).where(pair_counts.c.version == version)).first()
    if row is None:
        raise _not_loaded(f"Pair counts {version}")
    check_format(row.format, "the database")
    words, counts = [], []
    for word, count in _copy_out(connection, row.id, word="text", paragraphs="int4"):
        words.append(word)
        counts.append(count)
    return StoredCounts(
        _summary(row),
        PairVocabulary(words, counts, row.paragraphs, row.pruned),
        readers.enter_context(closing(_blocks(connection, row.id))),
        "the database",
    )


def _blocks(connection: Connection, counts_id: int) -> Generator[RowBlock, None, None]:
    start, stop, data = 0, 0, bytearray()
    for (partners,) in _copy_out(connection, counts_id, partners="bytea"):
        data += partners
        stop += 1
        if len(data) >= BLOCK_BYTES:
            yield RowBlock(start, stop, bytes(data))
            start, data = stop, bytearray()
    if data:
        yield RowBlock(start, stop, bytes(data))


def _copy_out(connection: Connection, counts_id: int, **column_types: str) -> Iterator[tuple]:
    rows = f"SELECT {', '.join(column_types)} FROM pair_rows WHERE counts_id = %s ORDER BY rank"
    with (
        driver(connection).cursor() as cursor,
        cursor.copy(f"COPY ({rows}) TO STDOUT BINARY", [counts_id]) as copy,
    ):
        copy.set_types(list(column_types.values()))
        yield from copy.rows()


def _rows(connection: Connection, version: str) -> Generator[TripleRow, None, None]:
    set_id = connection.scalar(select(extraction_sets.c.id).filter_by(version=version))
    if set_id is None:
        raise _not_loaded(f"Extractions {version}")
    rows = f"SELECT {_COLUMNS} FROM extractions WHERE set_id = %s ORDER BY 1, 2, 3"
    with (
        driver(connection).cursor() as cursor,
        cursor.copy(f"COPY ({rows}) TO STDOUT (ENCODING 'UTF8')", [set_id]) as copy,
    ):
        for line in copy:
            yield TripleRow.parse(str(line[:-1], "utf-8"))


def _summary(row: object) -> PairSummary:
    return msgspec.convert(row, PairSummary, from_attributes=True)


def _not_loaded(what: str) -> KnowledgeError:
    return KnowledgeError(
        f"{what} are not in the database. Load the pack that holds them with "
        "`essaymark knowledge load`."
    )
