"""Bringing a database up to this version's schema."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select, text

from essaymark.errors import InputError, UnavailableError
from essaymark_store.database import transaction

if TYPE_CHECKING:
    from alembic.config import Config

SCHEMA_LOCK = 0x65737361796D6B

# A wheel carries the migrations inside this package; a checkout has them at its root.
_PACKAGE = Path(__file__).parent
MIGRATIONS = next(
    folder
    for folder in (_PACKAGE / "migrations", _PACKAGE.parents[1] / "migrations")
    if folder.is_dir()
)


@cache
def revisions() -> tuple[str, ...]:
    """In order. A migration's file name starts with its number, so Alembic need not be loaded."""
    return tuple(sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py")))


def stored_revision(connection: Connection) -> str | None:
    if connection.scalar(select(func.to_regclass("alembic_version"))) is None:
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def check_current(connection: Connection) -> None:
    if (stored := _known_revision(connection)) != revisions()[-1]:
        raise UnavailableError(
            f"The database's schema is {stored or 'missing'}, not {revisions()[-1]}; "
            "run `essaymark migrate`."
        )


def _known_revision(connection: Connection) -> str | None:
    if (stored := stored_revision(connection)) not in (None, *revisions()):
        raise InputError(
            f"The database has schema {stored}, and this essaymark knows only up to "
            f"{revisions()[-1]}. Upgrade essaymark, or name another database."
        )
    return stored


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(database_url: str) -> None:
    """Apply the missing migrations, all or none. Safe to run from several hosts at once."""
    with transaction(database_url) as connection:
        connection.execute(select(func.pg_advisory_xact_lock(SCHEMA_LOCK)))
        if _known_revision(connection) == revisions()[-1]:
            return
        if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
            raise InputError(
                f"The database is encoded in {encoding}, which cannot hold every essay. "
                "Create it with ENCODING 'UTF8'."
            )

        from alembic import command

        command.upgrade(alembic_config(connection), "head")
