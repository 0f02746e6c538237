"""Giving failed and cancelled essays another try."""

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option
from essaymark_cli.queueing import follow, no_wait_option, report_affected


@click.command()
@click.argument("administration")
@no_wait_option
@json_option
def retry(administration: str, no_wait: bool, as_json: bool) -> None:
    """Score an administration's failed and cancelled essays.

    \b
    Example:
      essaymark retry spring
    """
    with connect() as client:
        report_affected("Queued", client.retry(administration), as_json)
        follow(client, administration, no_wait)
