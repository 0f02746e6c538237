"""Connecting to Postgres."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy
from sqlalchemy import ARRAY, ColumnElement, Connection, Engine, Text

from essaymark.errors import InputError, UnavailableError

# Without these, a server that vanishes holds its clients for a quarter of an hour.
CONNECTION_DEFAULTS = {
    "application_name": "essaymark",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}

OUTAGES = (
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.UndefinedTable,
    sqlalchemy.exc.TimeoutError,
)
"""Postgres is down, full, busy, failing over or not migrated yet: the same call may work later."""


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
        pool_pre_ping=True,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    # Compiling a plan costs more than any of our queries, and the best plan for the queue changes
    # by the second, so none is kept.
    settings = {"jit": "off", "plan_cache_mode": "force_custom_plan", "timezone": "UTC", **session}

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection, record: object) -> None:
        for setting in settings.items():
            connection.execute("SELECT set_config(%s, %s, false)", setting)
        connection.commit()

    return engine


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
        if cause := outage(error):
            raise UnavailableError(f"Postgres cannot be used: {first_line(cause)}") from error
        raise
    finally:
        engine.dispose()
