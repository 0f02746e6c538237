"""`essaymark score`: the service's scoring, with no servers."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import InputError
from essaymark_cli.console import json_option, progress_bars, say
from essaymark_cli.options import essay_file, results_file, say_how_read, writer_pages_folder
from essaymark_cli.scoring_options import jobs_option, knowledge_option, prompts_option

if TYPE_CHECKING:
    from essaymark.files import EssayFile, EssayRow, Reading, Rejection
    from essaymark.records.results import Result
    from essaymark.scorer import Scorer
    from essaymark_cli.outcomes import Record


@click.command()
@click.option(
    "--model",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A model made by `train`, or a starter by name.  [default: starter]",
)
@prompts_option
@knowledge_option
@jobs_option
@results_file
@click.option(
    "--pages",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write a standalone HTML page for each essay.",
)
@writer_pages_folder
@json_option
@essay_file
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
    as_json: bool,
) -> None:
    """Score a file of essays here, with no servers.

    The results are the same as those of `submit`.

    \b
    Example:
      essaymark score examples/essays.csv --out scores.csv --pages pages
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
                say_how_read(essays.report())

            deliver(records(), out, as_json)
    if pages:
        say(f"Wrote the essays' pages in {pages}")
    if writer_pages:
        caution = (
            "They show no advisories: read any essay that needs review before handing it back."
        )
        say(f"Wrote the writers' pages in {writer_pages}. {caution}")


def _scored(
    essays: "EssayFile", scorer: "Scorer", jobs: int, pages: Path | None, writers: Path | None
) -> "Iterator[Record]":
    from essaymark import files
    from essaymark.system.processes import map_batches

    def work(rows: "list[EssayRow | Rejection]") -> "list[Result]":
        accepted = [row.essay for row in rows if isinstance(row, files.EssayRow)]
        results = iter(scorer.score(accepted))
        return [
            finish(row, next(results)) if isinstance(row, files.EssayRow) else row.result()
            for row in rows
        ]

    def finish(row: "EssayRow", result: "Result") -> "Result":
        if result.status == "rejected":
            essay, reason = row.essay, result.reason or ""
            return files.Rejection(row.row, reason, essay.essay_id, essay.prompt_id, {}).result()
        if pages or writers:
            _write_pages(pages, writers, scorer, result, row.essay.text)
        return result

    for row, result in map_batches(work, files.reject_reused_ids(essays), jobs):
        yield result, row.columns


def _write_pages(
    pages: Path | None, writers: Path | None, scorer: "Scorer", result: "Result", text: str
) -> None:
    from essaymark import reports

    training, prompt = scorer.model.card.summary(result.prompt_id), scorer.prompt(result.prompt_id)
    name = reports.page_name(result.essay_id)
    if pages:
        (pages / name).write_text(reports.essay_page(result, text, training, prompt), "utf-8")
    if writers:
        (writers / name).write_text(reports.writer_page(result, text, prompt), "utf-8")
