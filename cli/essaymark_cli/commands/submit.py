"""The main job: a file goes in, scores come out."""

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
from essaymark_cli.options import essay_file, results_file
from essaymark_cli.queueing import follow, no_wait_option
from essaymark_cli.scoring_options import prompts_option

if TYPE_CHECKING:
    from essaymark.files import Reading
    from essaymark_cli.submission import Submission


@click.command()
@click.option(
    "--administration",
    metavar="NAME",
    help="The administration that the essays join. Default: the file's name and a hash of it.",
)
@click.option("--model", metavar="NAME", help="A model registered with `essaymark models add`.")
@prompts_option
@click.option("--replace", is_flag=True, help="Store a known ID's new text as a new revision.")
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
    from essaymark.prompts import read_prompts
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
            rows = files.read_essays(source, reading)
            # A row must not replace an earlier row of its own file.
            submission.send(
                files.reject_reused_ids(rows) if replace else rows, model, listed_prompts, replace
            )
            counts = {"accepted": submission.accepted, "duplicate": submission.duplicate}
            say(
                f"Administration {name}: {counted(submission.accepted, 'essay')} accepted, "
                f"{submission.duplicate:,} already there, {submission.rejected:,} rejected."
            )
            if no_wait:
                follow(client, name, no_wait)
            if no_wait and not out:
                _report_receipt(submission, as_json, administration=name, **counts)
            else:
                records = submission.collect(wait=not no_wait)
                deliver(records, out, as_json, administration=name, **counts)


def _report_receipt(submission: "Submission", as_json: bool, **receipt: object) -> None:
    from essaymark.protocol import RejectedRow

    if as_json:
        rows = [RejectedRow(row.row, row.reason, row.essay_id) for row in submission.rejections()]
        print_json({**receipt, "rejected": rows})
    else:
        for rejection in submission.rejections():
            say(f"  row {rejection.row} ({rejection.essay_id}) rejected: {rejection.reason}")
        click.echo(receipt["administration"])
    if not submission.accepted + submission.duplicate:
        raise click.exceptions.Exit(SOME_NOT_SCORED)
