"""Who may use the service."""

from typing import TYPE_CHECKING

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, print_json, print_table, say

if TYPE_CHECKING:
    from essaymark.protocol import Role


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
@json_option
def add(name: str, role: "Role", as_json: bool) -> None:
    """Make a key and print it.

    \b
    Example:
      essaymark keys add rater-1 --role rater
    """
    with connect() as client:
        key = client.add_key(name, role)
    say(f"Added {key.role} key {key.name}. Only its hash is stored, so keep it now.")
    if as_json:
        print_json(key)
    else:
        click.echo(key.secret)


@keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys, without their secrets.

    \b
    Example:
      essaymark keys list
    """
    with connect() as client:
        listed = client.keys()
    if as_json:
        print_json(listed)
    else:
        rows = ((key.name, key.role, key.created_at, key.revoked_at) for key in listed)
        print_table(("name", "role", "created", "revoked"), rows)


@keys.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Refuse a key from now on.

    \b
    Example:
      essaymark keys revoke rater-1
    """
    with connect() as client:
        key = client.revoke_key(name)
    say(f"Revoked {key.name}.")
    if as_json:
        print_json(key)
