"""Runs the migrations, for `essaymark_store.schema.migrate` and for the `alembic` command."""

from alembic import context
from sqlalchemy import Connection

from essaymark.system.settings import read_settings
from essaymark_store.database import create_engine
from essaymark_store.tables import metadata

# A migration that waited for a table's lock would hold up every request queued behind it.
LOCK_TIMEOUT = "10s"
STATEMENT_TIMEOUT = "1h"


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata)
    with context.begin_transaction():
        context.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
        context.execute(f"SET LOCAL statement_timeout = '{STATEMENT_TIMEOUT}'")
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with create_engine(read_settings().require("database_url")).begin() as own:
        run(own)
