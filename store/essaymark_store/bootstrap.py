"""Making a database ready for use: the schema, the starter's knowledge and the starter models."""

from sqlalchemy import Connection, func, select

from essaymark.association import PAIRS_FILE
from essaymark.errors import UnavailableError
from essaymark.facts import EXTRACTIONS_FILE
from essaymark.knowledge import STARTER
from essaymark.model import STARTERS
from essaymark.system.processes import Progress, silent
from essaymark_store import knowledge, models, schema, tenants
from essaymark_store.database import transaction
from essaymark_store.tables import model_names


def prepare(database_url: str, progress: Progress = silent) -> None:
    """Safe to run at every start, from several hosts at once; quick when nothing is missing."""
    schema.migrate(database_url)
    with transaction(database_url) as connection:
        connection.execute(select(func.pg_advisory_xact_lock(schema.SCHEMA_LOCK)))
        knowledge.load_pairs(connection, STARTER / PAIRS_FILE, progress)
        knowledge.load_extractions(connection, STARTER / EXTRACTIONS_FILE, progress)
        for name, path in STARTERS.items():
            models.register(connection, tenants.EVERYONE, name, path.read_bytes(), replace=True)


def check_prepared(connection: Connection) -> None:
    """Raises `UnavailableError` if `prepare` has yet to finish."""
    schema.check_current(connection)
    starter = select(model_names.c.name).where(model_names.c.name == models.STARTER)
    if connection.scalar(starter) is None:
        raise UnavailableError("The database has no starter model yet; run `essaymark migrate`.")
