"""Who may use the service."""

from typing import TYPE_CHECKING

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, print_json, print_table, say

if TYPE_CHECKING:
    from essaymark.service.protocol import Role

tenant_option = click.option(
    "--tenant", metavar="T", help="Default: your key's. Admins of `default` may name another."
)


@click.group()
def keys() -> None:
    """Add, list and revoke API keys.

    \b
    Example:
      essaymark keys add portal --role client
    """


@keys.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["admin", "client", "rater"]),
    default="client",
    show_default=True,
    help="A client submits and reads; a rater sees only the essays given to them.",
)
@tenant_option
@json_option
def add(name: str, role: "Role", tenant: str | None, as_json: bool) -> None:
    """Make a key and print it.

    A key sees only its own tenant, which is made when it is first named.

    \b
    Examples:
      essaymark keys add rater-1 --role rater
      essaymark keys add office --role admin --tenant north
    """
    with connect() as client:
        key = client.add_key(name, role, tenant=tenant)
    new = "the new " if key.first_of_tenant else ""
    where = f" to {new}tenant {key.tenant}" if tenant or key.tenant != "default" else ""
    say(f"Added {key.role} key {key.name}{where}. Only its hash is stored, so keep it now.")
    if as_json:
        print_json(key)
    else:
        click.echo(key.secret)


@keys.command("list")
@tenant_option
@json_option
def list_keys(tenant: str | None, as_json: bool) -> None:
    """List a tenant's keys, without their secrets.

    \b
    Example:
      essaymark keys list
    """
    with connect() as client:
        listed = client.keys(tenant=tenant)
    if as_json:
        print_json(listed)
    else:
        rows = ((k.name, k.role, k.created_at, k.revoked_at, k.tenant) for k in listed)
        print_table(("name", "role", "created", "revoked", "tenant"), rows)


@keys.command()
@click.argument("name")
@tenant_option
@json_option
def revoke(name: str, tenant: str | None, as_json: bool) -> None:
    """Refuse a key from now on.

    \b
    Example:
      essaymark keys revoke rater-1
    """
    with connect() as client:
        key = client.revoke_key(name, tenant=tenant)
    say(f"Revoked {key.name} of tenant {key.tenant}." if tenant else f"Revoked {key.name}.")
    if as_json:
        print_json(key)
