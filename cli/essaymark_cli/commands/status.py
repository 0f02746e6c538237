"""How far administrations have got."""

from typing import TYPE_CHECKING

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import (
    counted,
    json_option,
    print_json,
    print_table,
    printable,
    progress_bars,
    say,
)
from essaymark_cli.queueing import described_counts

if TYPE_CHECKING:
    from essaymark.service.protocol import AdministrationStatus, AdministrationSummary

IDS_SHOWN = 10


@click.command()
@click.argument("administration", required=False)
@click.option("--wait", is_flag=True, help="Return only when every essay has an outcome.")
@json_option
def status(administration: str | None, wait: bool, as_json: bool) -> None:
    """List the administrations, or show how far one has got.

    \b
    Examples:
      essaymark status
      essaymark status spring --wait
    """
    if wait and not administration:
        raise click.UsageError("--wait needs the name of an administration.")
    with connect() as client, progress_bars() as progress:
        if administration is None:
            summaries = list(client.administrations())
            (print_json if as_json else _print_list)(summaries)
            return
        if wait:
            client.wait(administration, progress=progress)
        (print_json if as_json else _print_one)(client.status(administration))


def _print_list(summaries: list["AdministrationSummary"]) -> None:
    if not summaries:
        say("There are no administrations yet; `essaymark submit FILE` starts one.")
        return
    print_table(
        ("administration", "created", "model", "essays", "review", "progress"),
        (
            (s.name, s.created_at, s.model, s.total, s.needs_review, described_counts(s))
            for s in summaries
        ),
    )


def _print_one(status: "AdministrationStatus") -> None:
    lines = {
        "Administration": status.name,
        "Model": f"{status.model} (version {status.versions.model}), run {status.run}",
        "Engine": status.versions.engine,
        "Essays": f"{status.total:,}: {described_counts(status)}",
        "Review queue": f"{status.review.waiting:,} waiting",
    }
    if concerns := status.review.queue["welfare"]:
        lines["Welfare"] = f"{counted(concerns, 'essay')} with an open concern"
    if released := status.review.released_at:
        lines["Released"] = f"{released.astimezone():%Y-%m-%d %H:%M}"
    if status.near_duplicates:
        over = "over " if status.more_near_duplicates else ""
        lines["Near-duplicates"] = over + counted(len(status.near_duplicates), "group")
    if far := status.far_from_cohort:
        over = "over " if status.more_far_from_cohort else ""
        first = ", ".join(far[:IDS_SHOWN]) + ", …" * (len(far) > IDS_SHOWN)
        lines["Far from cohort"] = f"{over}{counted(len(far), 'essay')}: {first}"
    if not status.done and status.essays_per_second and status.seconds_left is not None:
        minutes, seconds = divmod(round(status.seconds_left), 60)
        rate = f"{status.essays_per_second:,.0f} essays a second"
        lines["Time left"] = f"{minutes:,} min {seconds} s, at {rate}"
    for name, value in lines.items():
        click.echo(printable(f"{name:<17}{value}"))
    for drift in status.drift:
        for warning in drift.warnings:
            prompt = f"{drift.prompt_id}: " if drift.prompt_id else ""
            click.echo(printable(f"{'Drift':<17}{prompt}{warning}"))
