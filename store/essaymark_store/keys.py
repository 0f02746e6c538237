"""API keys. Only a hash of each secret is stored."""

import hashlib
import secrets

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, NotFoundError
from essaymark.protocol import Key, Role
from essaymark_store.names import check_name
from essaymark_store.tables import keys

SECRET_PREFIX = "emk_"

_KEYS = select(*(keys.c[name] for name in Key.__struct_fields__))
_LIVE = keys.c.revoked_at.is_(None)
_BY_DIGEST = _KEYS.where(_LIVE, keys.c.digest == bindparam("digest"))


def digest(secret: str) -> bytes:
    # A secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def create(connection: Connection, name: str, role: Role) -> str:
    """Add a key and return its secret."""
    check_name("key", name)
    secret = SECRET_PREFIX + secrets.token_urlsafe(32)
    added = insert(keys).values(name=name, role=role, digest=digest(secret))
    if connection.scalar(added.on_conflict_do_nothing().returning(keys.c.id)) is None:
        raise ConflictError(f"There is already a key named {name!r}; revoke it or choose another.")
    return secret


def authenticate(connection: Connection, secret: str) -> Key | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest(secret)}).first()
    return Key(*row) if row else None


def _live(connection: Connection, condition: ColumnElement[bool]) -> Key | None:
    row = connection.execute(_KEYS.where(_LIVE, condition)).first()
    return Key(*row) if row else None


def by_id(connection: Connection, key_id: int) -> Key | None:
    return _live(connection, keys.c.id == key_id)


def by_name(connection: Connection, name: str) -> Key | None:
    return _live(connection, keys.c.name == name)


def list_all(connection: Connection) -> list[Key]:
    return [Key(*row) for row in connection.execute(_KEYS.order_by(keys.c.id))]


def revoke(connection: Connection, name: str) -> Key:
    admins = select(keys.c.name).where(_LIVE, keys.c.role == "admin").order_by(keys.c.id)
    if connection.scalars(admins.with_for_update()).all() == [name]:
        raise ConflictError(f"{name!r} is the only admin key; add another before revoking it.")
    revoked = update(keys).where(_LIVE, keys.c.name == name).values(revoked_at=func.now())
    row = connection.execute(revoked.returning(*_KEYS.selected_columns)).first()
    if row is None:
        raise NotFoundError(f"There is no key in use named {name!r}.")
    return Key(*row)
