"""Starting a new run of an administration."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import ConflictError
from essaymark_cli.commands.compare import summary
from essaymark_cli.connection import connect
from essaymark_cli.console import json_option, say
from essaymark_cli.queueing import follow, no_wait_option, prepare_if_deep, report_affected
from essaymark_cli.scoring_options import prompts_option

if TYPE_CHECKING:
    from essaymark.service.client import Client


@click.command()
@click.argument("administration")
@click.option(
    "--model", metavar="NAME", help="Default: the current run's, even if its name has moved."
)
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
        prepare_if_deep(client, model)
        queued = client.rescore(
            administration, model=model, prompts=prompts, pairs=pairs, extractions=extractions
        )
        report_affected("Queued", queued, as_json)
        if model is None:
            _say_if_name_moved(client, administration)
        run = client.status(administration).run
        follow(client, administration, no_wait)
        if no_wait:
            return
        if (now := client.status(administration).run) != run:
            raise ConflictError(f"This rescore was cut short, and run {now} is the current one.")
        say(summary(client.compare(administration)))
        say(f"`essaymark compare {shlex.quote(administration)}` shows which.")


def _say_if_name_moved(client: "Client", administration: str) -> None:
    status = client.status(administration)
    for model in client.models():
        if model.name == status.model and model.version != status.versions.model:
            say(
                f"The model is still version {status.versions.model}. The name {model.name} has "
                f"moved to version {model.version}; to use that, add --model {model.name}."
            )
