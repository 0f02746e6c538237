"""Extractions in Postgres: a row per triple, with its sentence, indexed by either argument."""

from collections.abc import Generator
from datetime import datetime
from itertools import islice
from pathlib import Path

import msgspec
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    DateTime,
    Identity,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Table,
    Text,
    func,
    select,
)
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import KnowledgeError
from essaymark.facts import Extractions
from essaymark.facts.repository.merging import indexed_copy
from essaymark.facts.repository.rows import Row
from essaymark.system.processes import Progress, silent
from essaymark_store.database import driver
from essaymark_store.tables import metadata

ROWS_PER_WRITE = 8192

_COLUMNS = "subject, predicate, value, count, source, sentence"

extraction_sets = Table(
    "extraction_sets",
    metadata,
    Column("version", Text, primary_key=True),
    Column("id", Integer, Identity(), nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("loaded_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# No foreign key, which would be checked for each of millions of rows; only `load` writes here.
# The C collation sorts as Python does, so the primary key gives the rows in the file's order.
extractions = Table(
    "extractions",
    metadata,
    Column("set_id", Integer, nullable=False),
    Column("subject", Text(collation="C"), nullable=False),
    Column("predicate", Text(collation="C"), nullable=False),
    Column("value", Text(collation="C"), nullable=False),
    Column("count", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("sentence", Text, nullable=False, server_default=""),
    PrimaryKeyConstraint("set_id", "subject", "predicate", "value"),
    Index("extractions_by_value", "set_id", "value"),
)


class Loaded(msgspec.Struct, frozen=True):
    version: str
    size: int
    loaded_at: datetime


def load(connection: Connection, path: Path, progress: Progress = silent) -> str:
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


def versions(connection: Connection) -> list[Loaded]:
    """Oldest first."""
    rows = connection.execute(select(extraction_sets).order_by(extraction_sets.c.id))
    return [msgspec.convert(row, Loaded, from_attributes=True) for row in rows]


def local_copy(connection: Connection, version: str, cache_dir: Path) -> Extractions:
    """Maps this machine's copy, first making it from Postgres if need be."""
    return indexed_copy(version, cache_dir, lambda: _rows(connection, version), "the database")


def _rows(connection: Connection, version: str) -> Generator[Row, None, None]:
    set_id = connection.scalar(select(extraction_sets.c.id).filter_by(version=version))
    if set_id is None:
        raise KnowledgeError(
            f"Extractions {version} are not in the database. Load the pack that holds them with "
            "`essaymark knowledge load`."
        )
    rows = f"SELECT {_COLUMNS} FROM extractions WHERE set_id = %s ORDER BY 1, 2, 3"
    with (
        driver(connection).cursor() as cursor,
        cursor.copy(f"COPY ({rows}) TO STDOUT (ENCODING 'UTF8')", [set_id]) as copy,
    ):
        for line in copy:
            yield Row.parse(str(line[:-1], "utf-8"))
