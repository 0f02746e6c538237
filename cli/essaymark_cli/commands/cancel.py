"""Taking an administration's waiting essays out of the queue."""

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option
from essaymark_cli.queueing import report_affected


@click.command()
@click.argument("administration")
@json_option
def cancel(administration: str, as_json: bool) -> None:
    """Stop scoring an administration.

    Finished results are kept. `essaymark retry` queues the cancelled essays again.
    Cancelling an unfinished rescore makes the earlier run the current one again.

    \b
    Example:
      essaymark cancel spring
    """
    with connect() as client:
        report_affected("Cancelled", client.cancel(administration), as_json)
