"""Ratings in and out, putting them right, and what they say of the machine."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click

from essaymark.errors import InputError, counted
from essaymark.records.results import Result
from essaymark.service.protocol import RatingReceipt
from essaymark_cli import options
from essaymark_cli.commands import review
from essaymark_cli.commands.evaluation import deliver_evaluation
from essaymark_cli.connection import connect
from essaymark_cli.console import print_json, progress_bars, say, show, show_rows, wants_json, warn
from essaymark_cli.options import example

REJECTIONS_SHOWN = 10
RELEASED = "The final scores have been released, so this moves none of them."
revision_option = click.option(
    "--revision", type=int, metavar="N", help="Refuse unless the essay is at this revision."
)


@click.group(commands=review.COMMANDS)
@example(
    "essaymark ratings queue spring --blind --out to-rate.xlsx",
    "essaymark ratings add spring to-rate.xlsx",
)
def ratings() -> None:
    """Bring in raters: their scores, the review queue, policies and overrides."""


@ratings.command()
@example("essaymark ratings add spring ratings.csv")
@click.argument("administration")
@click.option("--id", metavar="COL", multiple=True, help="Column of essay IDs, as in `submit`.")
@click.option("--rater", metavar="COL", help="Column of raters' names.")
@click.option("--rater-name", metavar="NAME", help="The rater of every row that names none.")
@click.option(
    "--score",
    metavar="COL",
    multiple=True,
    help="Column of scores. Where no rater is named, repeat it: each column is then a rater.",
)
@click.option("--trait", metavar="COL", multiple=True, help="Column of a trait's scores.")
@options.json
@options.table_file
def add(administration: str, file: Path, **reading: Any) -> None:
    """Add ratings from a file. Sending the same file again is harmless.

    FILE has a row for each rating (essay_id, rater, score) or for each essay
    (essay_id, rater1, rater2, ...). A score is a number, a level's name or `unscorable`.
    """
    with connect() as client, progress_bars() as progress:
        receipt = client.add_ratings_file(administration, file, progress, **reading)
    _report(receipt)
    show(receipt)
    if not receipt.accepted + receipt.duplicate:
        raise InputError(f"{file} holds no rating that could be used.")


def _report(receipt: RatingReceipt) -> None:
    for row in receipt.rejected[:REJECTIONS_SHOWN]:
        warn(f"Row {row.row}: {row.reason}")
    if len(receipt.rejected) > REJECTIONS_SHOWN:
        say(f"And {len(receipt.rejected) - REJECTIONS_SHOWN:,} more; --json lists them all.")
    say(
        f"Added {counted(receipt.accepted, 'rating')} to {receipt.administration} from "
        f"{counted(receipt.rows, 'row')}; {receipt.duplicate:,} already there, "
        f"{receipt.unfilled:,} unfilled, {len(receipt.rejected):,} rejected."
    )
    say(f"Scores were read from: {', '.join(receipt.score_columns)}.")
    if receipt.unused_columns:
        say(f"Columns not used: {', '.join(receipt.unused_columns)}.")
    for note in receipt.notes:
        say(note)
    if receipt.spare:
        say(f"Kept, but too late to move a score that others had settled: {receipt.spare:,}.")
    if receipt.beyond:
        say(
            f"Kept, but beyond the scale that training guessed: {receipt.beyond:,}. "
            "State the scale in a prompts file, and train again."
        )
    if receipt.released and receipt.accepted:
        say(RELEASED)
    if receipt.upload:
        undo = f"ratings void {shlex.quote(receipt.administration)} --upload {receipt.upload}"
        say(f"This is upload {receipt.upload}; `essaymark {undo} --reason WHY` undoes it.")


@ratings.command("list")
@example("essaymark ratings list spring --out ratings.csv")
@click.argument("administration")
@click.option("--former", is_flag=True, help="Also those since corrected or voided, and why.")
@options.results_file
@options.json
def list_ratings(administration: str, former: bool, out: Path | None) -> None:
    """Print or write the ratings that stand, in the order of arrival."""
    from essaymark.service.review.sheets import ratings_sheet

    with connect() as client:
        found = client.ratings(administration, former=former)
        review.deliver_sheet(found, partial(ratings_sheet, former=former), out)


@ratings.command()
@example("essaymark ratings uploads spring")
@click.argument("administration")
@options.json
def uploads(administration: str) -> None:
    """List the uploads of ratings, the newest first."""
    with connect() as client:
        review.print_records(client.rating_uploads(administration), "uploads of ratings")


@ratings.command()
@example('essaymark ratings correct spring A17 4 --rater Ann --reason "Typed in the wrong row"')
@click.argument("administration")
@click.argument("essay_id")
@click.argument("score", required=False)
@click.option("--rater", metavar="NAME", help="Whose rating. Default: this key's own.")
@click.option(
    "--trait", "traits", type=(str, float), metavar="NAME N", multiple=True, help="A trait's score."
)
@click.option("--reason", help="Why; needed for another rater's. It is kept in the history.")
@revision_option
@options.json
def correct(
    administration: str,
    essay_id: str,
    score: str | None,
    traits: tuple[tuple[str, float], ...],
    **details: Any,
) -> None:
    """Change a rating. SCORE is a number, a level's name or `unscorable`."""
    from essaymark.files import parse_number

    number = parse_number(score or "")
    given = score if number is None else number
    with connect() as client:
        saved = client.correct_rating(
            administration, essay_id, given, traits=dict(traits), **details
        )
    say("The rating was that already." if saved.outcome == "unchanged" else "Corrected the rating.")
    if saved.released:
        say(RELEASED)
    show(saved)


@ratings.command()
@example(
    'essaymark ratings void spring A17 --rater Ann --reason "Ann teaches this student"',
    'essaymark ratings void spring --upload 3 --reason "Last year\'s file"',
)
@click.argument("administration")
@click.argument("essay_id", required=False)
@click.option("--rater", metavar="NAME", help="Whose rating of that essay.")
@click.option("--upload", type=int, metavar="N", help="Every rating of this upload instead.")
@click.option("--reason", required=True, help="Why. It is kept in the history.")
@options.json
def void(
    administration: str, essay_id: str | None, rater: str | None, upload: int | None, reason: str
) -> None:
    """Withdraw a rating, or a whole upload. The history keeps it, but it no longer counts."""
    with connect() as client:
        if upload is not None and essay_id is None and rater is None:
            action = client.void_upload(administration, upload, reason)
            say(action.summary)
            if wants_json():
                print_json(action)
        elif upload is None and essay_id is not None and rater is not None:
            _print_final(client.void_rating(administration, essay_id, rater, reason))
        else:
            raise click.UsageError("Give either an ESSAY_ID with --rater, or --upload.")


@ratings.command()
@example('essaymark ratings override spring A17 5 --reason "Appeal upheld"')
@click.argument("administration")
@click.argument("essay_id")
@click.argument("score", type=float, required=False)
@click.option("--withdraw", is_flag=True, help="Withdraw the override, and let the policy decide.")
@click.option("--reason", required=True, help="Why. It is kept in the essay's history.")
@revision_option
@options.json
def override(
    administration: str,
    essay_id: str,
    score: float | None,
    withdraw: bool,
    reason: str,
    revision: int | None,
) -> None:
    """Set an essay's final score. The machine's score and the ratings are kept."""
    if withdraw == (score is not None):
        raise click.UsageError("Give either a SCORE or --withdraw.")
    with connect() as client:
        result = client.override(essay_id, score, reason, administration, revision=revision)
    _print_final(result)


def _print_final(result: Result) -> None:
    fields = ["essay_id", "revision", "score", "final_score", "final_basis"]
    fields += ["level"] if result.level else []
    show_rows(result, fields, [[getattr(result, name) for name in fields]])


@ratings.command()
@example("essaymark ratings evaluate spring --by gender --out report")
@click.argument("administration")
@options.subgroups
@click.option("--trait", metavar="NAME", help="This trait, rather than the overall score.")
@click.option("--sample", is_flag=True, help="Use the random sample alone.")
@options.report_folder()
@options.json
def evaluate(
    administration: str, by: tuple[str, ...], trait: str | None, sample: bool, out: Path | None
) -> None:
    """Report how well the machine agrees with an administration's raters, and how fairly."""
    with connect() as client:
        evaluation = client.evaluation(administration, by=by, trait=trait, sample=sample)
    deliver_evaluation(evaluation, out, administration)
