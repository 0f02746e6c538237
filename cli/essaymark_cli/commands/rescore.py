"""Starting a new run of an administration."""

from pathlib import Path

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import json_option
from essaymark_cli.queueing import follow, no_wait_option, report_affected
from essaymark_cli.scoring_options import prompts_option


@click.command()
@click.argument("administration")
@click.option("--model", metavar="NAME", help="Default: the model of the current run.")
@prompts_option
@click.option("--pairs", metavar="VERSION", help="Pair counts, from `essaymark knowledge list`.")
@click.option("--extractions", metavar="VERSION", help="Extractions, from the same list.")
@no_wait_option
@json_option
def rescore(
    administration: str,
    model: str | None,
    prompts: Path | None,
    pairs: str | None,
    extractions: str | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Score an administration again, as a new run.

    The earlier run is kept: `essaymark results NAME --run N` fetches it.

    \b
    Example:
      essaymark rescore spring --model rubric-2
    """
    with connect() as client:
        queued = client.rescore(
            administration, model=model, prompts=prompts, pairs=pairs, extractions=extractions
        )
        report_affected("Queued", queued, as_json)
        follow(client, administration, no_wait)
