"""Scoring a file of essays: through the service, or here with no servers."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import InputError, counted
from essaymark.records.prompts import read_prompts
from essaymark.records.results import Result
from essaymark.service.protocol import RejectedRow
from essaymark.system.processes import map_batches
from essaymark_cli import options
from essaymark_cli.commands.administrations import follow, prepare_if_deep
from essaymark_cli.connection import connect
from essaymark_cli.console import SOME_NOT_SCORED, print_json, progress_bars, say, wants_json
from essaymark_cli.options import FOLDER, example

if TYPE_CHECKING:
    from essaymark.files import EssayFile, EssayRow, Reading, Rejection
    from essaymark.files.layout import Record
    from essaymark.scorer import Scorer
    from essaymark_cli.submission import Submission

DUPLICATES_SHOWN = 10


@click.command()
@example(
    "essaymark submit examples/essays.csv",
    "essaymark submit spring.xlsx --administration spring --model rubric --out scores.xlsx",
)
@click.option(
    "--administration",
    metavar="NAME",
    help="The administration that the essays join. Default: the file's name and a hash of it.",
)
@click.option(
    "--model", metavar="NAME", help="A starter, or a model registered with `essaymark models add`."
)
@options.prompts
@click.option(
    "--replace",
    is_flag=True,
    help="Store a known essay's new text as a new revision, and update its other columns.",
)
@options.results_file
@options.no_wait
@options.json
@options.essay_file
def submit(
    file: Path,
    reading: "Reading",
    administration: str | None,
    model: str | None,
    prompts: Path | None,
    replace: bool,
    out: Path | None,
    no_wait: bool,
) -> None:
    """Score a file of essays through the service.

    With no service configured or running, the local stack runs for the length of the job. Sending
    a file again scores nothing twice, so the same command resumes an interrupted one.
    """
    from essaymark import files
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
            options.say_how_read(report := essays.report())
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
                _report_receipt(submission, **details)
            else:
                deliver(submission.collect(wait=not no_wait), out, **details)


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


def _report_receipt(submission: "Submission", **receipt: object) -> None:
    if wants_json():
        rows = [RejectedRow(row.row, row.reason, row.essay_id) for row in submission.rejections()]
        print_json({**receipt, "rejected": rows, "duplicates": list(submission.duplicates())})
    else:
        for rejection in submission.rejections():
            say(f"  row {rejection.row} ({rejection.essay_id}) rejected: {rejection.reason}")
        if submission.kept:
            click.echo(receipt["administration"])
    if not submission.accepted + submission.duplicate:
        raise click.exceptions.Exit(SOME_NOT_SCORED)


@click.command()
@example("essaymark score examples/essays.csv --out scores.csv --pages pages")
@click.option(
    "--model",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A model made by `train`, or a starter by name.  [default: starter]",
)
@options.prompts
@options.knowledge
@options.jobs
@options.results_file
@click.option(
    "--pages", metavar="DIR", type=FOLDER, help="Also write a standalone HTML page for each essay."
)
@options.writer_pages
@options.json
@options.essay_file
def score(
    file: Path,
    reading: "Reading",
    model: Path | None,
    prompts: Path | None,
    knowledge: Path | None,
    jobs: int,
    out: Path | None,
    pages: Path | None,
    writer_pages: Path | None,
) -> None:
    """Score a file of essays here, with no servers.

    The results are the same as those of `submit`.
    """
    if pages and writer_pages and pages.resolve() == writer_pages.resolve():
        raise click.UsageError("--pages and --writer-pages need different folders.")
    from essaymark import files
    from essaymark.scorer import Scorer
    from essaymark_cli.outcomes import deliver

    with files.open_source(file) as source:
        essays = files.read_essays(source, reading)
        scorer = Scorer(model, knowledge, prompts)
        for folder in filter(None, (pages, writer_pages)):
            folder.mkdir(parents=True, exist_ok=True)
        with progress_bars() as progress:

            def records() -> "Iterator[Record]":
                done = 0
                scored = _scored(essays, scorer, jobs, pages, writer_pages)
                for done, record in enumerate(scored, 1):
                    progress("Scoring essays", done, None)
                    yield record
                if not done:
                    raise InputError(f"{source.name} holds no essays.")
                options.say_how_read(essays.report())

            deliver(records(), out)
    if pages:
        say(f"Wrote the essays' pages in {pages}")
    if writer_pages:
        say(
            f"Wrote the writers' pages in {writer_pages}. They show no advisories: "
            "read any essay that needs review before handing it back."
        )


def _scored(
    essays: "EssayFile", scorer: "Scorer", jobs: int, pages: Path | None, writers: Path | None
) -> "Iterator[Record]":
    from essaymark import files

    def work(rows: "list[EssayRow | Rejection]") -> list[Result]:
        accepted = [row.essay for row in rows if isinstance(row, files.EssayRow)]
        results = iter(scorer.score(accepted))
        return [
            finish(row, next(results)) if isinstance(row, files.EssayRow) else row.result()
            for row in rows
        ]

    def finish(row: "EssayRow", result: Result) -> Result:
        if result.status == "rejected":
            essay, reason = row.essay, result.reason or ""
            return files.Rejection(row.row, reason, essay.essay_id, essay.prompt_id, {}).result()
        if pages or writers:
            _write_pages(pages, writers, scorer, result, row.essay.text)
        return result

    for row, result in map_batches(work, files.reject_reused_ids(essays), jobs, scorer.model.deep):
        yield result, row.columns


def _write_pages(
    pages: Path | None, writers: Path | None, scorer: "Scorer", result: Result, text: str
) -> None:
    from essaymark import reports

    training, prompt = scorer.model.card.summary(result.prompt_id), scorer.prompt(result.prompt_id)
    name = reports.page_name(result.essay_id)
    if pages:
        (pages / name).write_text(reports.essay_page(result, text, training, prompt), "utf-8")
    if writers:
        (writers / name).write_text(reports.writer_page(result, text, prompt), "utf-8")
