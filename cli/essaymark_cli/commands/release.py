"""Locking an administration's final scores."""

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, print_json, say


@click.command()
@click.argument("administration")
@click.option(
    "--force", is_flag=True, help="Even though a final score is missing or a concern is open."
)
@click.option("--note", help="Kept in the history.")
@json_option
def release(administration: str, force: bool, note: str | None, as_json: bool) -> None:
    """Lock the final scores, for good. From then on only an override moves one.

    \b
    Example:
      essaymark release spring
    """
    with connect() as client:
        action = client.release(administration, force=force, note=note)
    say(action.summary)
    if as_json:
        print_json(action)
