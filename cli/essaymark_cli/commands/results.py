"""Fetching stored results."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import counted
from essaymark.records.prompts import Prompt
from essaymark.records.results import (
    LEFT_OUT_REASONS,
    Comment,
    Evidence,
    Feedback,
    Result,
    Status,
    glossary,
)
from essaymark_cli import options
from essaymark_cli.connection import connect
from essaymark_cli.console import print_json, printable, progress_bars, say, wants_json
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark.files.layout import Record
    from essaymark.service.client import Client

STORED_STATUSES = ("queued", "scoring", "scored", "unscorable", "failed", "cancelled")
WIDEST_LINE = 100
QUOTED_CHARACTERS = 80


@click.command()
@example(
    "essaymark results spring --wait --out scores.xlsx",
    "essaymark results spring --columns essay_id=Student,final_score=Grade --out grades.csv",
    "essaymark results spring --essay A17",
    "essaymark results spring --writer-pages feedback",
)
@click.argument("administration")
@click.option(
    "--essay", metavar="ID", help="Only this essay, with its text and all that was found."
)
@click.option("--history", is_flag=True, help="With --essay: every revision, result and rating.")
@click.option("--status", type=click.Choice(STORED_STATUSES), help="Only essays with this status.")
@click.option("--prompt-id", "--prompt", metavar="ID", help="Only the essays on this prompt.")
@click.option("--run", type=click.IntRange(min=1), metavar="N", help="An earlier run's results.")
@click.option(
    "--columns",
    metavar="NAME[=HEADING],...",
    multiple=True,
    help="Only these columns, in this order, under these headings.",
)
@click.option("--text", is_flag=True, help="Add each essay's text.")
@click.option("--bom", is_flag=True, help="Start a CSV with the mark that Excel needs for accents.")
@click.option("--wait", is_flag=True, help="First wait until every essay has an outcome.")
@options.results_file
@options.writer_pages
@options.json
def results(
    administration: str,
    essay: str | None,
    history: bool,
    status: Status | None,
    prompt_id: str | None,
    run: int | None,
    columns: tuple[str, ...],
    text: bool,
    bom: bool,
    wait: bool,
    out: Path | None,
    writer_pages: Path | None,
) -> None:
    """Print or write an administration's results as they stand."""
    from essaymark.files import Selection
    from essaymark_cli.outcomes import deliver, summarise

    if history and (essay is None or out or columns or writer_pages):
        raise click.UsageError("--history needs --essay, and prints JSON rather than use --out.")
    if essay is not None and (status or run or prompt_id):
        raise click.UsageError("--essay goes with none of --status, --prompt-id and --run.")
    if bom and (out is None or out.suffix.lower() in (".xlsx", ".jsonl")):
        raise click.UsageError("--bom is for a CSV file; name one with --out.")
    if text and not (out or wants_json() or columns or essay):
        raise click.UsageError("--text needs --out or --json. To read one essay, use --essay.")
    with connect() as client, progress_bars() as progress:
        available = client.columns(administration, run=run) if columns else ()
        selection = Selection.of(columns, available, text=text)
        if wait:
            client.wait(administration, progress=progress)
        if essay is not None and history:
            print_json(client.history(essay, administration))
            return
        if essay is not None and not (out or wants_json() or columns or writer_pages):
            record = _one(client, essay, administration)
            click.echo("\n".join(_readable(*record)))
            summarise([record])
            return

        def fetched() -> Iterator["Record"]:
            if essay is not None:
                yield _one(client, essay, administration)
                return
            total = None if status or run or prompt_id else client.status(administration).total
            export = client.export_with_text if selection.text or writer_pages else client.export
            exported: Iterator[Record] = export(
                administration, status=status, prompt_id=prompt_id, run=run
            )
            for done, each in enumerate(exported, 1):
                if done % 1000 == 0:
                    progress("Fetching", done, total)
                yield each

        records = fetched()
        if writer_pages:
            # An earlier run may have had another scale, which today's rubric would not describe.
            records = _with_pages(
                records, writer_pages, {} if run else client.prompts(administration)
            )
        records = (record if selection.text else record[:2] for record in records)
        deliver(records, out, selection, bom, administration=administration)


def _with_pages(
    records: Iterator["Record"], folder: Path, prompts: Mapping[str, Prompt]
) -> Iterator["Record"]:
    from essaymark import reports

    folder.mkdir(parents=True, exist_ok=True)
    waiting = 0
    for record in records:
        result, _, *text = record
        page = reports.writer_page(result, "".join(text), prompts.get(result.prompt_id or ""))
        (folder / reports.page_name(result.essay_id)).write_text(page, "utf-8")
        waiting += result.final_score is None
        yield record
    say(f"Wrote the writers' pages in {folder}" + f"; {waiting:,} show no score" * bool(waiting))


def _one(
    client: "Client", essay_id: str, administration: str
) -> tuple[Result, dict[str, str], str]:
    result = client.result(essay_id, administration)
    revisions = client.history(essay_id, administration).revisions
    revision = next(each for each in revisions if each.revision == result.revision)
    return result, revision.columns, revision.text


def _readable(result: Result, columns: dict[str, str], text: str) -> Iterator[str]:
    wrapped, width = sys.stdout.isatty(), min(shutil.get_terminal_size().columns, WIDEST_LINE) - 2
    for title, lines in _sections(result, columns, text).items():
        if lines:
            yield click.style(printable(title), bold=True)
            for line in lines:
                shown = printable(line.expandtabs())
                yield textwrap.indent(textwrap.fill(shown, width) if wrapped else shown, "  ")
            yield ""


def _sections(result: Result, columns: dict[str, str], text: str) -> dict[str, list[str]]:
    from essaymark.analysis.reading import read_markup

    seen = read_markup(text).text

    def quoted(start: int, end: int) -> str:
        passage = seen.text[slice(*seen.place_of(start, end))] or text[start:end]
        words = " ".join(passage.split())
        return f'"{words[:QUOTED_CHARACTERS]}{"..." if words[QUOTED_CHARACTERS:] else ""}"'

    def commented(comments: tuple[Comment, ...]) -> list[str]:
        return [
            f"{each.message} ({', '.join(quoted(span.start, span.end) for span in each.spans)})"
            for each in comments
        ]

    feedback = result.feedback or Feedback()
    claims = [c for c in (result.facts.claims if result.facts else ()) if c.verdict != "unverified"]
    return {
        f"Essay {result.essay_id} in {result.administration}": _aligned(_outcome(result)),
        "Traits": _aligned({name: f"{score:g}" for name, score in result.traits.items()}),
        "Other columns": _aligned(columns),
        "Advisories": [f"{each.code}: {each.message}" for each in result.advisories],
        "Text": seen.text.strip().splitlines() or ["(empty)"],
        "Left out": [
            f"{quoted(part.start, part.end)}: {part.reason}, {counted(part.words, 'word')}. "
            + LEFT_OUT_REASONS.get(part.reason, "")
            for part in result.left_out
        ],
        counted(len(result.errors), "error"): [
            f"{quoted(error.start, error.end)}: {error.message}" for error in result.errors
        ],
        "Facts": [
            f"{quoted(claim.start, claim.end)}: {claim.verdict}"
            + "".join(f" ({each.source}: {_stated(each)})" for each in claim.evidence[:1])
            for claim in claims
        ],
        "Points from": _aligned(dict(_points(result))),
        "Strengths": commented(feedback.strengths),
        "Next steps": commented(feedback.next_steps),
    }


def _points(result: Result) -> Iterator[tuple[str, str]]:
    measures = glossary().measures
    for group, points in result.contributions.items():
        yield group, f"{points:+.3f}"
        for key, part in result.explanation.get(group, {}).items():
            name = measures[key].name if key in measures else f"The rest of {group}"
            yield f"  {name}", f"  {part:+.3f}"


def _stated(evidence: Evidence) -> str:
    return evidence.sentence or f"{evidence.subject} {evidence.predicate} {evidence.value}"


def _outcome(result: Result) -> dict[str, object]:
    score = final = None
    if result.score is not None:
        score = f"{result.score:g} on {result.scale}; {result.raw_score:.2f} before rounding"
    if result.final_basis:
        final = "none yet" if result.final_score is None else f"{result.final_score:g}"
    return {
        "Status": result.status + (f" ({result.reason})" if result.reason else ""),
        "Final score": final and f"{final} ({result.final_basis})",
        "Level": result.level,
        "Machine's score": score,
        "Likely range": result.interval and "{:g} to {:g}".format(*result.interval),
        "Prompt": result.prompt_id,
        "Revision": result.revision,
        "Words": result.words,
    }


def _aligned(values: Mapping[str, object]) -> list[str]:
    given = {name: value for name, value in values.items() if value is not None}
    width = max(map(len, given), default=0)
    return [f"{name:{width}}  {value}" for name, value in given.items()]
