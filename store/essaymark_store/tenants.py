"""Tenants: the schools or programmes that share an installation and see nothing of each other."""

from sqlalchemy import ColumnElement, Connection, FromClause, func, select, update
from sqlalchemy.dialects.postgresql import insert

from essaymark.errors import AccessError, ConflictError, NotFoundError
from essaymark.service.protocol import Key, Tenant
from essaymark_store.database import AnySelect
from essaymark_store.names import check_name
from essaymark_store.tables import TOTAL, administrations, keys, runs, tenants

EVERYONE = 0
"""The owner of the built-in models. It has no name and no keys."""
DEFAULT = 1

_REAL = tenants.c.id != EVERYONE


class Caller(Key, frozen=True, kw_only=True):
    """The key that made a request."""

    tenant_id: int

    @property
    def is_operator(self) -> bool:
        """The admins of `default` run the installation."""
        return self.tenant_id == DEFAULT and self.role == "admin"


def chosen(
    connection: Connection, caller: Caller, name: str | None, *, create: bool = False
) -> int:
    """The ID of the tenant that the caller names; by default, of their own."""
    if name is None or name == caller.tenant:
        return caller.tenant_id
    if not caller.is_operator:
        # The same words whether or not it exists.
        raise AccessError(
            f"Key {caller.name!r} belongs to tenant {caller.tenant!r}. "
            "Only an admin of 'default' may name another."
        )
    named = select(tenants.c.id).where(_REAL, tenants.c.name == name)
    while (found := connection.scalar(named.with_for_update(read=True, key_share=True))) is None:
        if not create:
            raise NotFoundError(f"There is no tenant named {name!r}; see `essaymark tenants list`.")
        _check_new_name(connection, name)
        connection.execute(insert(tenants).values(name=name).on_conflict_do_nothing())
    return found


def name_of(connection: Connection, tenant_id: int) -> str | None:
    """None if it has been erased."""
    return connection.scalar(select(tenants.c.name).where(tenants.c.id == tenant_id))


def hold(connection: Connection, tenant_id: int) -> None:
    """Keep the tenant from being erased until the transaction ends."""
    ours = select(tenants.c.id).where(tenants.c.id == tenant_id)
    if connection.scalar(ours.with_for_update(read=True, key_share=True)) is None:
        raise NotFoundError("The tenant has been erased.")


def lock(connection: Connection, tenant_id: int) -> None:
    """Wait for others who are adding something of which a tenant may have only so many."""
    ours = select(tenants.c.id).where(tenants.c.id == tenant_id)
    connection.execute(ours.with_for_update(key_share=True))


def owns(tenant_id: int, table: FromClause) -> ColumnElement[bool]:
    """The table's rows that belong to the tenant's administrations."""
    its_own = select(administrations.c.id).where(administrations.c.tenant_id == tenant_id)
    return table.c.administration_id.in_(its_own.correlate(None))


def visible_to(connection: Connection, caller: Caller) -> list[Tenant]:
    return _described(connection, _REAL if caller.is_operator else tenants.c.id == caller.tenant_id)


def set_retention(connection: Connection, tenant_id: int, days: float | None) -> Tenant:
    hold(connection, tenant_id)
    connection.execute(update(tenants).filter_by(id=tenant_id).values(retention_days=days))
    return described(connection, tenant_id)


def described(connection: Connection, tenant_id: int) -> Tenant:
    return _described(connection, tenants.c.id == tenant_id)[0]


def _described(connection: Connection, which: ColumnElement[bool]) -> list[Tenant]:
    its_keys = select(func.count()).where(
        keys.c.tenant_id == tenants.c.id, keys.c.revoked_at.is_(None)
    )
    its_runs = (
        select()
        .select_from(runs.join(administrations))
        .where(administrations.c.tenant_id == tenants.c.id, runs.c.current)
    )
    totals = (
        func.count(),
        func.coalesce(func.sum(TOTAL), 0),
        func.min(administrations.c.created_at),
    )
    query: AnySelect = select(
        *tenants.c["name", "created_at", "retention_days"],
        its_keys.scalar_subquery(),
        *(its_runs.add_columns(total).scalar_subquery() for total in totals),
    )
    return [Tenant(*row) for row in connection.execute(query.where(which).order_by(tenants.c.id))]


def _check_new_name(connection: Connection, name: str) -> None:
    check_name("tenant", name)
    # A slip of the keyboard would put a school's keys in a tenant that holds none of its essays.
    alike = func.lower(func.trim(tenants.c.name)) == func.lower(func.trim(name))
    if other := connection.scalar(select(tenants.c.name).where(alike, tenants.c.name != name)):
        raise ConflictError(
            f"There is a tenant named {other!r}. Write it just so, or choose a name that differs "
            "by more than capitals and spaces."
        )
