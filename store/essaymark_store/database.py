"""Connecting to Postgres."""

import selectors
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec
import psycopg
import sqlalchemy
from sqlalchemy import ARRAY, ColumnElement, Connection, Engine, Row, Select, Table, Text, text
from sqlalchemy.pool import ConnectionPoolEntry

from essaymark.errors import InputError, UnavailableError

Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]

OLDEST_POSTGRES = 14
PING_SECONDS = 3

# Without these, a server that vanishes holds its clients for a quarter of an hour.
CONNECTION_DEFAULTS = {
    "application_name": "essaymark",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}

WORKER_SESSION: dict[str, Any] = {
    # A worker that freezes in mid-transaction must not keep its locks from the others.
    "idle_in_transaction_session_timeout": "15s",
    "lock_timeout": "10s",
    # However stale its statistics, Postgres must read a queue in the order of its index.
    "enable_sort": "off",
}
"""Postgres settings for a worker's connections."""

OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.UndefinedTable,
    psycopg.errors.InsufficientPrivilege,
    sqlalchemy.exc.TimeoutError,
)
"""Postgres is down, full, busy, failing over or not set up yet: the same call may work later."""

_GRANT = (
    "Make the role the database's owner, or have the owner run "
    "`GRANT USAGE, CREATE ON SCHEMA public TO` the role. Use one role for every part of essaymark."
)
_REMEDIES: dict[type, str] = {
    psycopg.errors.InsufficientPrivilege: _GRANT,
    psycopg.errors.InvalidSchemaName: _GRANT,
    psycopg.errors.DuplicateTable: "Give essaymark an empty database of its own.",
}

# With so little memory, these rows go through a temporary file of about 400 kB.
_USE_DISK = "SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 30000)"


def connection_parameters(database_url: str) -> dict[str, Any]:
    try:
        given = psycopg.conninfo.conninfo_to_dict(database_url.replace("+psycopg://", "://", 1))
    except psycopg.ProgrammingError:
        # The driver's own message would repeat the URL, password and all.
        raise InputError(
            "The database URL is not of the form postgresql://user:password@host:port/database."
        ) from None
    return {**CONNECTION_DEFAULTS, **given}


def create_engine(database_url: str, *, connections: int = 2, **session: str) -> Engine:
    """A pool of up to `connections`, each with the Postgres settings in `session`.

    Create it after any fork.
    """
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://",
        connect_args=connection_parameters(database_url),
        pool_size=connections,
        max_overflow=0,
        pool_timeout=10,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    # Compiling a plan costs more than any of our queries, and the best plan for the queue changes
    # by the second, so none is kept.
    settings = {"jit": "off", "plan_cache_mode": "force_custom_plan", "timezone": "UTC", **session}

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection, record: ConnectionPoolEntry) -> None:
        for setting in settings.items():
            connection.execute("SELECT set_config(%s, %s, false)", setting)
        connection.commit()
        record.info["is_new"] = True

    @sqlalchemy.event.listens_for(engine, "checkout")
    def ping(connection: psycopg.Connection, record: ConnectionPoolEntry, proxy: object) -> None:
        if not record.info.pop("is_new", False) and not _answers(connection):
            raise sqlalchemy.exc.InvalidatePoolError

    return engine


def _answers(connection: psycopg.Connection) -> bool:
    """As SQLAlchemy's own ping, which would wait for ever on a server that is frozen."""
    libpq, statuses = connection.pgconn, []
    with suppress(psycopg.OperationalError), selectors.DefaultSelector() as selector:
        libpq.send_query(b"")
        selector.register(libpq.socket, selectors.EVENT_READ)
        while not libpq.is_busy() or selector.select(PING_SECONDS):
            if libpq.is_busy():
                libpq.consume_input()
            elif result := libpq.get_result():
                statuses.append(result.status)
            else:
                return statuses == [psycopg.pq.ExecStatus.EMPTY_QUERY]
    return False


def server_version(database_url: str) -> int:
    """Postgres's major version. Raises if the server cannot be reached, or is too old."""
    with transaction(database_url) as connection:
        major = driver(connection).info.server_version // 10_000
    if major < OLDEST_POSTGRES:
        raise InputError(f"The server runs Postgres {major}; {OLDEST_POSTGRES} or later is needed.")
    return major


def check_writable(connection: Connection) -> None:
    """Raises if the server is read-only or its disk is full. It stores nothing."""
    if connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on":
        raise UnavailableError("Postgres is read-only: it is a standby, or has been set so.")
    connection.exec_driver_sql(_USE_DISK)


def among(column: ColumnElement[Any], values: Iterable[object]) -> ColumnElement[bool]:
    """Like `in_`, but the values travel as one array, which is far quicker for thousands."""
    element = Text() if isinstance(column.type, Text) else column.type
    return column == sqlalchemy.any_(sqlalchemy.literal(list(values), ARRAY(element)))


def driver(connection: Connection) -> psycopg.Connection:
    """The psycopg connection underneath, for COPY. It shares the transaction."""
    underneath = connection.connection.driver_connection
    assert underneath is not None
    return underneath


def outage(error: BaseException) -> BaseException | None:
    """The driver's error if `error` is one of the `OUTAGES`."""
    cause = error.orig if isinstance(error, sqlalchemy.exc.DBAPIError) else error
    return cause if isinstance(cause, OUTAGES) else None


def first_line(error: BaseException) -> str:
    """A database error without the lines of detail, which can quote a row."""
    return str(error).partition("\n")[0]


@contextmanager
def transaction(database_url: str) -> Iterator[Connection]:
    """One transaction on a connection of its own, for commands."""
    engine = create_engine(database_url)
    try:
        with engine.begin() as connection:
            yield connection
    except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
        refusal = getattr(error, "orig", error)
        if remedy := _REMEDIES.get(type(refusal)):
            raise InputError(f"Postgres refused: {first_line(refusal)}. {remedy}") from error
        if cause := outage(error):
            raise UnavailableError(f"Postgres cannot be used: {first_line(cause)}") from error
        raise
    finally:
        engine.dispose()


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, object]], suffix: str = ""
) -> None:
    """Insert in order with one statement, several times as fast as a statement for each row."""
    if not rows:
        return
    names = ", ".join(f'"{table.c[name].name}"' for name in rows[0])
    source = f"json_populate_recordset(NULL::{table.name}, CAST(:rows AS json))"
    statement = f"INSERT INTO {table.name} ({names}) SELECT {names} FROM {source} {suffix}"
    connection.execute(text(statement), {"rows": encoded(rows)})


def on_conflict_update(table: Table, columns: Iterable[str]) -> str:
    """A `suffix` by which a row that is already there takes these columns' new values."""
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
    return f"ON CONFLICT ({', '.join(table.primary_key.columns.keys())}) DO UPDATE SET {updates}"


def paged(connection: Connection, query: AnySelect, limit: int) -> tuple[Sequence[AnyRow], bool]:
    """The first `limit` rows, and whether more follow."""
    rows = connection.execute(query.limit(limit + 1)).all()
    return rows[:limit], len(rows) > limit


def slices(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def encoded(record: object) -> str:
    return msgspec.json.encode(record).decode()
