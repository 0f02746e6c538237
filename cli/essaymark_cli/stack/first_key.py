"""The admin key that a local stack keeps for the commands of its own user."""

import secrets

from essaymark_store import keys
from essaymark_store.database import transaction
from essaymark_store.tenants import DEFAULT


def working_key(database_url: str, kept: str | None) -> str:
    """The kept key, or a new one if the database does not accept it."""
    with transaction(database_url) as connection:
        if kept and keys.authenticate(connection, kept):
            return kept
        # Several homes may share one database, and each needs a name of its own.
        taken = any(key.name == "local" for key in keys.list_all(connection, DEFAULT))
        name = f"local-{secrets.token_hex(4)}" if taken else "local"
        return keys.create(connection, DEFAULT, name, "admin")
