"""Fetching stored results."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, print_json, progress_bars
from essaymark_cli.options import results_file

if TYPE_CHECKING:
    from essaymark.results import Status
    from essaymark_cli.outcomes import Record

STORED_STATUSES = ("queued", "scoring", "scored", "unscorable", "failed", "cancelled")


@click.command()
@click.argument("administration")
@click.option("--essay", metavar="ID", help="Only this essay.")
@click.option("--history", is_flag=True, help="With --essay: every revision, result and rating.")
@click.option("--status", type=click.Choice(STORED_STATUSES), help="Only essays with this status.")
@click.option("--run", type=click.IntRange(min=1), metavar="N", help="An earlier run's results.")
@click.option("--wait", is_flag=True, help="First wait until every essay has an outcome.")
@results_file
@json_option
def results(
    administration: str,
    essay: str | None,
    history: bool,
    status: "Status | None",
    run: int | None,
    wait: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Print or write an administration's results as they stand.

    \b
    Examples:
      essaymark results spring --wait --out scores.xlsx
      essaymark results spring --essay A17 --json
    """
    from essaymark_cli.outcomes import deliver

    if history and (essay is None or out):
        raise click.UsageError("--history needs --essay, and prints JSON rather than use --out.")
    if essay is not None and (status or run):
        raise click.UsageError("--essay goes with neither --status nor --run; try --history.")
    with connect() as client, progress_bars() as progress:
        if wait:
            client.wait(administration, progress=progress)
        if essay is not None and history:
            print_json(client.history(essay, administration))
            return

        def records() -> Iterator["Record"]:
            if essay is not None:
                yield client.result(essay, administration), {}
                return
            total = None if status or run else client.status(administration).total
            for done, record in enumerate(client.export(administration, status=status, run=run)):
                if done % 1000 == 999:
                    progress("Fetching", done + 1, total)
                yield record

        deliver(records(), out, as_json, administration=administration)
