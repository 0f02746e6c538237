"""The schools or programmes that share the service."""

import sys
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from essaymark.errors import AccessError, NotFoundError
from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, printable, say

if TYPE_CHECKING:
    from essaymark.service.client import Client
    from essaymark.service.protocol import Tenant

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.group()
def tenants() -> None:
    """List tenants, set their retention, and erase them.

    A tenant is made when `keys add --tenant` first names it.

    \b
    Example:
      essaymark tenants list
    """


@tenants.command("list")
@json_option
def list_tenants(as_json: bool) -> None:
    """List every tenant; with a key of any but `default`, its own.

    \b
    Example:
      essaymark tenants list --json
    """
    with connect() as client:
        listed = client.tenants()
    if as_json:
        print_json(listed)
        return
    print_table(
        ("tenant", "created", "keys", "administrations", "essays", "retention"),
        ((t.name, t.created_at, t.keys, t.administrations, t.essays, _kept(t)) for t in listed),
    )


@tenants.command("set")
@click.argument("name")
@click.option("--retention-days", type=float, metavar="DAYS", help="Delete essays after so long.")
@click.option("--usual-retention", is_flag=True, help="Follow ESSAYMARK_RETENTION_DAYS again.")
@yes_option
@json_option
def set_tenant(
    name: str, retention_days: float | None, usual_retention: bool, yes: bool, as_json: bool
) -> None:
    """Set how long a tenant's essays are kept.

    Older essays are deleted for good, with their results and ratings.

    \b
    Example:
      essaymark tenants set north --retention-days 365
    """
    from essaymark.service.protocol import MAX_RETENTION_DAYS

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
    if as_json:
        print_json(tenant)


@tenants.command()
@click.argument("name")
@yes_option
@click.option("--force", is_flag=True, help="Even though a welfare concern is open.")
@json_option
def delete(name: str, yes: bool, force: bool, as_json: bool) -> None:
    """Erase a tenant whole: its keys, essays, results, ratings, models and events.

    \b
    Example:
      essaymark tenants delete north --yes
    """
    with connect() as client:
        if not yes:
            held = _find(client, name)
            _confirm(f"This erases tenant {name}, with {_size(held.essays, held.administrations)}.")
        erased = client.delete_tenant(name, force=force)
    say(
        f"Erased tenant {name}, with {_size(erased.essays, erased.administrations)}. "
        "Backups, logs and files exported earlier are not touched."
    )
    if as_json:
        print_json(erased)


def _confirm(consequence: str) -> None:
    if not sys.stdin.isatty():
        raise click.UsageError(printable(f"{consequence} Add --yes to do it without being asked."))
    click.confirm(printable(f"{consequence} Go on?"), abort=True, err=True)


def _find(client: "Client", name: str) -> "Tenant":
    visible = {tenant.name: tenant for tenant in client.tenants()}
    if name in visible:
        return visible[name]
    if "default" not in visible:
        raise AccessError("Only an admin of 'default' may name another tenant.")
    raise NotFoundError(f"There is no tenant named {name!r}; see `essaymark tenants list`.")


def _may_lose_essays(tenant: "Tenant", days: float | None) -> bool:
    if not (tenant.essays and tenant.oldest_administration_at):
        return False
    if days is None:  # Only the workers know the installation's setting, which may be shorter.
        return tenant.retention_days is not None
    return tenant.oldest_administration_at < datetime.now(UTC) - timedelta(days=days)


def _kept(tenant: "Tenant") -> str:
    days = tenant.retention_days
    return "the installation's" if days is None else f"{days:g} day{'s' * (days != 1)}"


def _size(essays: int, administrations: int) -> str:
    return f"{counted(essays, 'essay')} in {counted(administrations, 'administration')}"
