"""What the commands that change the queue have in common."""

import shlex
from typing import TYPE_CHECKING

import click

from essaymark.errors import UnavailableError
from essaymark_cli.connection import running_locally
from essaymark_cli.console import SOME_NOT_SCORED, counted, print_json, progress_bars, say, warn

if TYPE_CHECKING:
    from essaymark.service.client import Client
    from essaymark.service.protocol import AdministrationSummary, Affected

no_wait_option = click.option(
    "--no-wait", is_flag=True, help="Return as soon as the essays are queued."
)


def report_affected(verb: str, affected: "Affected", as_json: bool) -> None:
    say(f"{verb} {counted(affected.essays, 'essay')} of {affected.administration}.")
    if affected.note:
        say(affected.note)
    if as_json:
        print_json(affected)


def prepare_if_deep(client: "Client", model: str | None) -> None:
    """The local stack's workers would download a deep model's weights too, but out of sight."""
    local = running_locally()
    if not (model and local and local.url == client.url):
        return
    if any(each.name == model and each.description.get("deep") for each in client.models()):
        from essaymark.analysis.pretrained.__main__ import prepare

        try:
            prepare()
        except UnavailableError:
            if local.on_demand:  # Under `up`, the workers may have been given other settings.
                raise


def follow(client: "Client", administration: str, no_wait: bool) -> None:
    """Wait for the queued essays, or say how they will get scored."""
    if no_wait:
        if (local := running_locally()) and local.on_demand and local.url == client.url:
            warn("The local stack stops with this command, and scores only while it runs.")
        say(f"Fetch the scores with `essaymark results {shlex.quote(administration)} --wait`.")
        return
    with progress_bars() as progress:
        status = client.wait(administration, progress=progress)
    say(f"{counted(status.total, 'essay')}: {described_counts(status)}.")
    if status.counts["failed"]:
        name = shlex.quote(administration)
        say(
            f"Failed essays are kept. `essaymark results {name} --status failed --json` gives each "
            f"cause in `notes`, and `essaymark retry {name}` scores them again."
        )
    if status.counts["failed"] or status.counts["cancelled"]:
        raise click.exceptions.Exit(SOME_NOT_SCORED)


def described_counts(summary: "AdministrationSummary") -> str:
    return ", ".join(f"{n:,} {status}" for status, n in summary.counts.items() if n) or "none"
