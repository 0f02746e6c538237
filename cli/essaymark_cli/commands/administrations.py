"""Following an administration, and changing what is queued, released and kept."""

import shlex
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import astuple, replace

from essaymark.errors import ConflictError, UnavailableError, counted
from essaymark.service import protocol
from essaymark.service.review.documents import Comparison, Movement, Moves
from essaymark_cli import options
from essaymark_cli.commands.review import deliver_sheet
from essaymark_cli.connection import connect, running_locally
from essaymark_cli.console import (
    SOME_NOT_SCORED,
    print_json,
    print_table,
    printable,
    progress_bars,
    say,
    show,
    wants_json,
    warn,
)
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark.service.client import Client

IDS_SHOWN = 10
RECEIPTS_SHOWN = 20
ESSAYS_SHOWN = 100


@click.command()
@example("essaymark status", "essaymark status spring --wait")
@click.argument("administration", required=False)
@click.option("--wait", is_flag=True, help="Return only when every essay has an outcome.")
@options.json
def status(administration: str | None, wait: bool) -> None:
    """List the administrations, or show how far one has got."""
    if wait and not administration:
        raise click.UsageError("--wait needs the name of an administration.")
    with connect() as client, progress_bars() as progress:
        if administration is None:
            show(list(client.administrations()), _print_list)
            return
        if wait:
            client.wait(administration, progress=progress)
        show(client.status(administration), _print_one)


def _print_list(summaries: list[protocol.AdministrationSummary]) -> None:
    if not summaries:
        say("There are no administrations yet; `essaymark submit FILE` starts one.")
        return
    print_table(
        ("administration", "created", "model", "essays", "review", "progress"),
        (
            (s.name, s.created_at, s.model, s.total, s.needs_review, _described_counts(s))
            for s in summaries
        ),
    )


def _print_one(status: protocol.AdministrationStatus) -> None:
    lines = {
        "Administration": status.name,
        "Model": f"{status.model} (version {status.versions.model}), run {status.run}",
        "Engine": status.versions.engine,
        "Essays": f"{status.total:,}: {_described_counts(status)}",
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


@click.command()
@example("essaymark receipts spring", "essaymark receipts spring --rejected --out rejected.csv")
@click.argument("administration")
@click.option("--rejected", is_flag=True, help="List the rejected rows, with their reasons.")
@click.option("--number", type=click.IntRange(1), help="With --rejected: only this receipt's.")
@options.results_file
@options.json
def receipts(administration: str, rejected: bool, number: int | None, out: Path | None) -> None:
    """List an administration's submissions, or the rows that were rejected."""
    from essaymark.files import write_table

    listing_rows = bool(rejected or number or out)
    with connect() as client:
        rows = client.rejected(administration, receipt=number)
        kept = client.receipts(administration)
        if out:
            write_table(out, protocol.KeptRejection.__struct_fields__, map(astuple, rows))
            say(f"Wrote the rejected rows to {out}")
        elif wants_json():
            for record in rows if listing_rows else kept:
                print_json(record)
        elif listing_rows:
            listed = list(map(astuple, rows))
            print_table(protocol.KeptRejection.__struct_fields__, listed)
            say(f"{counted(len(listed), 'row')} rejected.")
        else:
            for receipt in islice(kept, RECEIPTS_SHOWN):
                moment = f"{receipt.received_at:%Y-%m-%d %H:%M %Z}"
                click.echo(f"Receipt {receipt.number}, {moment}: {receipt.summary()}")
                read = [receipt.file.summary(), *receipt.file.notes] if receipt.file else []
                for line in (*read, *receipt.notes):
                    click.echo(f"  {printable(line)}")
            if next(kept, None):
                say(f"These are the newest {RECEIPTS_SHOWN}; --json lists them all.")


@click.command()
@example("essaymark cancel spring")
@click.argument("administration")
@options.json
def cancel(administration: str) -> None:
    """Stop scoring an administration.

    Finished results are kept. `essaymark retry` queues the cancelled essays again.
    Cancelling an unfinished rescore makes the earlier run the current one again.
    """
    with connect() as client:
        _report_affected("Cancelled", client.cancel(administration))


@click.command()
@example("essaymark retry spring")
@click.argument("administration")
@options.no_wait
@options.json
def retry(administration: str, no_wait: bool) -> None:
    """Score an administration's failed and cancelled essays."""
    with connect() as client:
        _report_affected("Queued", client.retry(administration))
        follow(client, administration, no_wait)


@click.command()
@example("essaymark rescore spring --model rubric-2")
@click.argument("administration")
@click.option(
    "--model", metavar="NAME", help="Default: the current run's, even if its name has moved."
)
@options.prompts
@click.option("--pairs", metavar="VERSION", help="Pair counts, from `essaymark knowledge list`.")
@click.option("--extractions", metavar="VERSION", help="Extractions, from the same list.")
@options.no_wait
@options.json
def rescore(
    administration: str,
    model: str | None,
    prompts: Path | None,
    pairs: str | None,
    extractions: str | None,
    no_wait: bool,
) -> None:
    """Score an administration again, as a new run.

    The earlier run is kept: `essaymark results NAME --run N` fetches it.
    """
    with connect() as client:
        prepare_if_deep(client, model)
        queued = client.rescore(
            administration, model=model, prompts=prompts, pairs=pairs, extractions=extractions
        )
        _report_affected("Queued", queued)
        if model is None:
            _say_if_name_moved(client, administration)
        run = client.status(administration).run
        follow(client, administration, no_wait)
        if no_wait:
            return
        if (now := client.status(administration).run) != run:
            raise ConflictError(f"This rescore was cut short, and run {now} is the current one.")
        say(_moves(client.compare(administration)))
        say(f"`essaymark compare {shlex.quote(administration)}` shows which.")


def _say_if_name_moved(client: "Client", administration: str) -> None:
    status = client.status(administration)
    for model in client.models():
        if model.name == status.model and model.version != status.versions.model:
            say(
                f"The model is still version {status.versions.model}. The name {model.name} has "
                f"moved to version {model.version}; to use that, add --model {model.name}."
            )


@click.command()
@example("essaymark compare spring --runs 1 2 --by gender --out moved.xlsx")
@click.argument("administration")
@click.option(
    "--runs",
    type=(int, int),
    metavar="A B",
    help="The earlier run and the later. Default: before and after the latest rescore.",
)
@options.subgroups
@options.results_file
@options.json
def compare(
    administration: str, runs: tuple[int, int] | None, by: tuple[str, ...], out: Path | None
) -> None:
    """Show how many scores, final scores and levels differ between two runs, and which."""
    from essaymark.files import is_stdout
    from essaymark.service.review.sheets import moved_sheet

    with connect() as client:
        comparison = client.compare(administration, runs or (), by=by)
        moved = client.moved_essays(administration, comparison.runs)
        if out:
            deliver_sheet(moved, moved_sheet, out)
        if out and is_stdout(out):
            return
        if wants_json():
            print_json(comparison if out else replace(comparison, essays=tuple(moved)))
            return
    click.echo(_moves(comparison))
    for note in comparison.notes:
        click.echo(printable(note))
    for heading, groups in [("prompt", comparison.prompts), *comparison.subgroups.items()]:
        _print_groups(heading, groups)
    if comparison.moved and not out:
        click.echo()
        print_table(*moved_sheet(comparison.essays[:ESSAYS_SHOWN]))
        if comparison.moved > ESSAYS_SHOWN:
            say(f"And {comparison.moved - ESSAYS_SHOWN:,} more; --out FILE writes them all.")


def _moves(comparison: Comparison) -> str:
    total, (before, after) = comparison.total, comparison.runs
    return (
        f"From run {before} to run {after}, of {counted(total.essays, 'essay')}: "
        f"{counted(total.scores.moved, 'machine score')}, "
        f"{counted(total.final_scores.moved, 'final score')} and "
        f"{counted(total.levels.moved, 'level')} moved."
    )


def _print_groups(heading: str, groups: Sequence[Movement]) -> None:
    def shown(moves: Moves) -> str:
        return f"{moves.moved:,} ({moves.up:,} up, {moves.down:,} down)" if moves.moved else "0"

    click.echo()
    print_table(
        (heading, "essays", "scores moved", "final scores moved", "levels moved"),
        ([g.name, g.essays, *map(shown, (g.scores, g.final_scores, g.levels))] for g in groups),
    )


@click.command()
@example("essaymark release spring")
@click.argument("administration")
@click.option(
    "--force", is_flag=True, help="Even though a final score is missing or a concern is open."
)
@click.option("--note", help="Kept in the history.")
@options.json
def release(administration: str, force: bool, note: str | None) -> None:
    """Lock the final scores, for good. From then on only an override moves one."""
    with connect() as client:
        action = client.release(administration, force=force, note=note)
    say(action.summary)
    show(action)


@click.command()
@example("essaymark delete spring --essay A17", "essaymark delete spring --yes")
@click.argument("administration")
@click.option("--essay", metavar="ID", help="Only this essay.")
@options.yes
@options.force
@options.json
def delete(administration: str, essay: str | None, yes: bool, force: bool) -> None:
    """Erase an administration, or one essay of it.

    Every revision, result and rating goes too. This cannot be undone. It does not reach
    backups, exported files, trained models, or what other systems have been sent.
    """
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("Deleting cannot be undone. Add --yes to do it without being asked.")
    with connect() as client:
        if not yes:
            total = client.status(administration).total
            what = f"all {counted(total, 'essay')}" if essay is None else f"essay {essay}"
            click.confirm(printable(f"Erase {what} of {administration}?"), abort=True, err=True)
        if essay is None:
            deleted = client.delete(administration, force=force)
        else:
            deleted = client.delete_essay(essay, administration, force=force)
        _report_affected("Deleted", deleted)
        say("Backups, exported files and other systems that had these results still hold them.")


def _report_affected(verb: str, affected: protocol.Affected) -> None:
    say(f"{verb} {counted(affected.essays, 'essay')} of {affected.administration}.")
    if affected.note:
        say(affected.note)
    show(affected)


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
    say(f"{counted(status.total, 'essay')}: {_described_counts(status)}.")
    if status.counts["failed"]:
        name = shlex.quote(administration)
        say(
            f"Failed essays are kept. `essaymark results {name} --status failed --json` gives each "
            f"cause in `notes`, and `essaymark retry {name}` scores them again."
        )
    if status.counts["failed"] or status.counts["cancelled"]:
        raise click.exceptions.Exit(SOME_NOT_SCORED)


def _described_counts(summary: protocol.AdministrationSummary) -> str:
    return ", ".join(f"{n:,} {status}" for status, n in summary.counts.items() if n) or "none"
