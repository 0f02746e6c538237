"""The schools or programmes that share the service, and their keys."""

import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from essaymark.errors import AccessError, NotFoundError, counted
from essaymark.service.protocol import MAX_RETENTION_DAYS, Role, Tenant
from essaymark_cli import options
from essaymark_cli.connection import connect
from essaymark_cli.console import printable, say, show, show_rows
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark.service.client import Client


@click.group()
@example("essaymark keys add portal --role client")
def keys() -> None:
    """Add, list and revoke API keys."""


@keys.command()
@example(
    "essaymark keys add rater-1 --role rater",
    "essaymark keys add office --role admin --tenant north",
)
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["admin", "client", "rater"]),
    default="client",
    show_default=True,
    help="A client submits and reads; a rater sees only the essays given to them.",
)
@options.tenant
@options.json
def add(name: str, role: Role, tenant: str | None) -> None:
    """Make a key and print it.

    A key sees only its own tenant, which is made when it is first named.
    """
    with connect() as client:
        key = client.add_key(name, role, tenant=tenant)
    new = "the new " if key.first_of_tenant else ""
    where = f" to {new}tenant {key.tenant}" if tenant or key.tenant != "default" else ""
    say(f"Added {key.role} key {key.name}{where}. Only its hash is stored, so keep it now.")
    show(key, lambda key: click.echo(key.secret))


@keys.command("list")
@example("essaymark keys list")
@options.tenant
@options.json
def list_keys(tenant: str | None) -> None:
    """List a tenant's keys, without their secrets."""
    with connect() as client:
        listed = client.keys(tenant=tenant)
    rows = ((k.name, k.role, k.created_at, k.revoked_at, k.tenant) for k in listed)
    show_rows(listed, ("name", "role", "created", "revoked", "tenant"), rows)


@keys.command()
@example("essaymark keys revoke rater-1")
@click.argument("name")
@options.tenant
@options.json
def revoke(name: str, tenant: str | None) -> None:
    """Refuse a key from now on."""
    with connect() as client:
        key = client.revoke_key(name, tenant=tenant)
    say(f"Revoked {key.name} of tenant {key.tenant}." if tenant else f"Revoked {key.name}.")
    show(key)


@click.group()
@example("essaymark tenants list")
def tenants() -> None:
    """List tenants, set their retention, and erase them.

    A tenant is made when `keys add --tenant` first names it.
    """


@tenants.command("list")
@example("essaymark tenants list --json")
@options.json
def list_tenants() -> None:
    """List every tenant; with a key of any but `default`, its own."""
    with connect() as client:
        listed = client.tenants()
    rows = ((t.name, t.created_at, t.keys, t.administrations, t.essays, _kept(t)) for t in listed)
    show_rows(listed, ("tenant", "created", "keys", "administrations", "essays", "retention"), rows)


@tenants.command("set")
@example("essaymark tenants set north --retention-days 365")
@click.argument("name")
@click.option("--retention-days", type=float, metavar="DAYS", help="Delete essays after so long.")
@click.option("--usual-retention", is_flag=True, help="Follow ESSAYMARK_RETENTION_DAYS again.")
@options.yes
@options.json
def set_tenant(name: str, retention_days: float | None, usual_retention: bool, yes: bool) -> None:
    """Set how long a tenant's essays are kept.

    Older essays are deleted for good, with their results and ratings.
    """
    if (retention_days is None) != usual_retention:
        raise click.UsageError("Give either --retention-days or --usual-retention.")
    if retention_days is not None and not 0 < retention_days <= MAX_RETENTION_DAYS:
        raise click.UsageError(
            f"--retention-days must be above 0 and up to {MAX_RETENTION_DAYS:,}."
        )
    with connect() as client:
        before = _find(client, name)
        if not yes and _may_lose_essays(before, retention_days):
            _confirm(
                f"Tenant {name} has essays from {before.oldest_administration_at:%Y-%m-%d} on, "
                "and any past the new retention will be deleted within a minute."
            )
        tenant = client.set_retention(name, retention_days)
    say(f"The retention of tenant {tenant.name} is now {_kept(tenant)}.")
    show(tenant)


@tenants.command()
@example("essaymark tenants delete north --yes")
@click.argument("name")
@options.yes
@options.force
@options.json
def delete(name: str, yes: bool, force: bool) -> None:
    """Erase a tenant whole: its keys, essays, results, ratings, models and events."""
    with connect() as client:
        if not yes:
            held = _find(client, name)
            _confirm(f"This erases tenant {name}, with {_size(held.essays, held.administrations)}.")
        erased = client.delete_tenant(name, force=force)
    say(
        f"Erased tenant {name}, with {_size(erased.essays, erased.administrations)}. "
        "Backups, logs and files exported earlier are not touched."
    )
    show(erased)


def _confirm(consequence: str) -> None:
    if not sys.stdin.isatty():
        raise click.UsageError(printable(f"{consequence} Add --yes to do it without being asked."))
    click.confirm(printable(f"{consequence} Go on?"), abort=True, err=True)


def _find(client: "Client", name: str) -> Tenant:
    visible = {tenant.name: tenant for tenant in client.tenants()}
    if name in visible:
        return visible[name]
    if "default" not in visible:
        raise AccessError("Only an admin of 'default' may name another tenant.")
    raise NotFoundError(f"There is no tenant named {name!r}; see `essaymark tenants list`.")


def _may_lose_essays(tenant: Tenant, days: float | None) -> bool:
    if not (tenant.essays and tenant.oldest_administration_at):
        return False
    if days is None:  # Only the workers know the installation's setting, which may be shorter.
        return tenant.retention_days is not None
    return tenant.oldest_administration_at < datetime.now(UTC) - timedelta(days=days)


def _kept(tenant: Tenant) -> str:
    days = tenant.retention_days
    return "the installation's" if days is None else f"{days:g} day{'s' * (days != 1)}"


def _size(essays: int, administrations: int) -> str:
    return f"{counted(essays, 'essay')} in {counted(administrations, 'administration')}"
