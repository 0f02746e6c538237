"""The main job: a file goes in, scores come out."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import InputError
from essaymark_cli.connection import connect
from essaymark_cli.console import (
    SOME_NOT_SCORED,
    counted,
    json_option,
    print_json,
    progress_bars,
    say,
)
from essaymark_cli.options import essay_file, results_file, say_how_read
from essaymark_cli.queueing import follow, no_wait_option, prepare_if_deep
from essaymark_cli.scoring_options import prompts_option

if TYPE_CHECKING:
    from essaymark.files import Reading
    from essaymark_cli.submission import Submission

DUPLICATES_SHOWN = 10


@click.command()
@click.option(
    "--administration",
    metavar="NAME",
    help="The administration that the essays join. Default: the file's name and a hash of it.",
)
@click.option(
    "--model", metavar="NAME", help="A starter, or a model registered with `essaymark models add`."
)
@prompts_option
@click.option(
    "--replace",
    is_flag=True,
    help="Store a known essay's new text as a new revision, and update its other columns.",
)
@results_file
@no_wait_option
@json_option
@essay_file
def submit(
    file: Path,
    reading: "Reading",
    administration: str | None,
    model: str | None,
    prompts: Path | None,
    replace: bool,
    out: Path | None,
    no_wait: bool,
    as_json: bool,
) -> None:
    """Score a file of essays through the service.

    With no service configured or running, the local stack runs for the length of the job. Sending
    a file again scores nothing twice, so the same command resumes an interrupted one.

    \b
    Examples:
      essaymark submit examples/essays.csv
      essaymark submit spring.xlsx --administration spring --model rubric --out scores.xlsx
    """
    from essaymark import files
    from essaymark.records.prompts import read_prompts
    from essaymark_cli.outcomes import deliver
    from essaymark_cli.submission import Submission

    listed_prompts = read_prompts(prompts) if prompts else None
    with files.open_source(file) as source, progress_bars() as progress:
        name = source.administration if administration is None else administration
        # Read through once first, so that nothing is stored from a file that breaks half-way.
        total = 0
        for total, _ in enumerate(files.read_essays(source, reading), 1):
            if total % 1000 == 0:
                progress("Reading", total, None)
        if total == 0:
            raise InputError(f"{source.name} holds no essays.")

        with connect() as client, Submission(client, name, total, progress) as submission:
            prepare_if_deep(client, model)
            essays = files.read_essays(source, reading)
            submission.send(essays, model, listed_prompts, replace)
            say_how_read(report := essays.report())
            _say_counts(name, submission)
            details = {
                "administration": name,
                "accepted": submission.accepted,
                "duplicate": submission.duplicate,
                "file": report,
                "notes": list(submission.notes),
            }
            if no_wait and submission.kept:
                follow(client, name, no_wait)
            if no_wait and not out:
                _report_receipt(submission, as_json, **details)
            else:
                deliver(submission.collect(wait=not no_wait), out, as_json, **details)


def _say_counts(name: str, submission: "Submission") -> None:
    if not submission.kept:
        say(f"No essay was accepted, so there is no administration {name}.")
        return
    updated = f" ({submission.updated:,} with columns updated)" if submission.updated else ""
    say(
        f"Administration {name}: {counted(submission.accepted, 'essay')} accepted, "
        f"{submission.duplicate:,} already there{updated}, {submission.rejected:,} rejected."
    )
    if submission.accepted and submission.duplicate:
        rows = [str(each.row) for each in islice(submission.duplicates(), DUPLICATES_SHOWN)]
        more = ", …" * (submission.duplicate > len(rows))
        say(f"Already there: row{'s' * (len(rows) > 1)} {', '.join(rows)}{more}")
    for note in submission.notes:
        say(f"Note: {note}")


def _report_receipt(submission: "Submission", as_json: bool, **receipt: object) -> None:
    from essaymark.service.protocol import RejectedRow

    if as_json:
        rows = [RejectedRow(row.row, row.reason, row.essay_id) for row in submission.rejections()]
        print_json({**receipt, "rejected": rows, "duplicates": list(submission.duplicates())})
    else:
        for rejection in submission.rejections():
            say(f"  row {rejection.row} ({rejection.essay_id}) rejected: {rejection.reason}")
        if submission.kept:
            click.echo(receipt["administration"])
    if not submission.accepted + submission.duplicate:
        raise click.exceptions.Exit(SOME_NOT_SCORED)
