"""API keys. Only a hash of each secret is stored."""

import hashlib
import secrets

from sqlalchemy import Connection, bindparam, func, select, update
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import ConflictError, NotFoundError
from essaymark.service.protocol import Key, NewKey, Role
from essaymark_store.names import check_name, folded
from essaymark_store.review.ledger import end_holds
from essaymark_store.tables import assignments, essays, keys, tenants
from essaymark_store.tenants import Caller, chosen, hold, owns

SECRET_PREFIX = "emk_"

_LIVE = keys.c.revoked_at.is_(None)
_KEYS = select(
    *keys.c["id", "name", "role", "created_at", "revoked_at"], tenants.c.name.label("tenant")
).join_from(keys, tenants)
_CALLERS = _KEYS.add_columns(keys.c.tenant_id).where(_LIVE)
_BY_DIGEST = _CALLERS.where(keys.c.digest == bindparam("digest"))


def digest(secret: str) -> bytes:
    # A secret is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def create(connection: Connection, tenant_id: int, name: str, role: Role) -> str:
    """Add a key and return its secret."""
    check_name("key", name)
    hold(connection, tenant_id)
    secret = SECRET_PREFIX + secrets.token_urlsafe(32)
    added = insert(keys).values(tenant_id=tenant_id, name=name, role=role, digest=digest(secret))
    # `Ann` and `ann` would be one rater.
    alike = by_name(connection, tenant_id, name)
    if alike or connection.scalar(added.on_conflict_do_nothing().returning(keys.c.id)) is None:
        name = alike.name if alike else name
        raise ConflictError(f"There is already a key named {name!r}; revoke it or choose another.")
    return secret


def create_as(
    connection: Connection, caller: Caller, tenant: str | None, name: str, role: Role
) -> NewKey:
    """In the tenant that the caller names, which is made if need be."""
    tenant_id = chosen(connection, caller, tenant, create=True)
    is_first = not list_all(connection, tenant_id)
    secret = create(connection, tenant_id, name, role)
    return NewKey(name, role, secret, tenant or caller.tenant, is_first)


def authenticate(connection: Connection, secret: str) -> Caller | None:
    row = connection.execute(_BY_DIGEST, {"digest": digest(secret)}).first()
    return Caller(**row._mapping) if row else None


def by_id(connection: Connection, key_id: int) -> Caller | None:
    row = connection.execute(_CALLERS.where(keys.c.id == key_id)).first()
    return Caller(**row._mapping) if row else None


def by_name(connection: Connection, tenant_id: int, name: str) -> Caller | None:
    """The key of exactly this name, else one whose name differs in case or spacing."""
    rows = connection.execute(_CALLERS.where(keys.c.tenant_id == tenant_id).order_by(keys.c.id))
    alike = [Caller(**row._mapping) for row in rows if folded(row.name) == folded(name)]
    return min(alike, key=lambda key: key.name != name, default=None)


def list_all(connection: Connection, tenant_id: int) -> list[Key]:
    its_own = _KEYS.where(keys.c.tenant_id == tenant_id).order_by(keys.c.id)
    return [Key(**row._mapping) for row in connection.execute(its_own)]


def revoke_as(connection: Connection, caller: Caller, tenant: str | None, name: str) -> Key:
    tenant_id = chosen(connection, caller, tenant)
    # Whoever acts from outside the tenant can also give it a new admin.
    return revoke(connection, tenant_id, name, even_last=tenant_id != caller.tenant_id)


def revoke(connection: Connection, tenant_id: int, name: str, *, even_last: bool = False) -> Key:
    """Also frees the essays that it holds. `even_last` allows a tenant to be left with no admin."""
    live = _LIVE & (keys.c.tenant_id == tenant_id)
    admins = select(keys.c.name).where(live, keys.c.role == "admin").order_by(keys.c.id)
    if not even_last and connection.scalars(admins.with_for_update()).all() == [name]:
        raise ConflictError(f"{name!r} is the only admin key; add another before revoking it.")
    revoked = update(keys).where(live, keys.c.name == name).values(revoked_at=func.now())
    if (key_id := connection.scalar(revoked.returning(keys.c.id))) is None:
        raise NotFoundError(f"There is no key in use named {name!r}.")
    end_holds(connection, "taken_back", assignments.c.rater == name, owns(tenant_id, essays))
    return Key(**connection.execute(_KEYS.where(keys.c.id == key_id)).one()._mapping)
