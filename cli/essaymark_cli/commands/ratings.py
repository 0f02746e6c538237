"""Ratings in and out, and what they say of the machine."""

from pathlib import Path
from typing import Any

import click

from essaymark_cli import review_commands
from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, progress_bars, say, warn
from essaymark_cli.options import report_folder, results_file, table_file

REJECTIONS_SHOWN = 10


@click.group(commands=review_commands.COMMANDS)
def ratings() -> None:
    """Bring in raters: their scores, the review queue, policies and overrides.

    \b
    Examples:
      essaymark ratings queue spring --blind --out to-rate.xlsx
      essaymark ratings add spring to-rate.xlsx
    """


@ratings.command()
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
@json_option
@table_file
def add(administration: str, file: Path, as_json: bool, **reading: Any) -> None:
    """Add ratings from a file. Sending the same file again is harmless.

    FILE has a row for each rating (essay_id, rater, score) or for each essay
    (essay_id, rater1, rater2, ...).

    \b
    Example:
      essaymark ratings add spring ratings.csv
    """
    from essaymark import files
    from essaymark.errors import InputError
    from essaymark.review.rating_file import RatingReading, read_ratings

    # Read to the end first, so that a file which breaks halfway stores nothing.
    with files.open_source(file) as source:
        entries = list(read_ratings(source, RatingReading(**reading)))
    with connect() as client, progress_bars() as progress:
        receipt = client.add_ratings(administration, entries, progress)

    for row in receipt.rejected[:REJECTIONS_SHOWN]:
        warn(f"Row {row.row}: {row.reason}")
    if len(receipt.rejected) > REJECTIONS_SHOWN:
        say(f"And {len(receipt.rejected) - REJECTIONS_SHOWN:,} more; --json lists them all.")
    say(
        f"Added {counted(receipt.accepted, 'rating')} to {administration}; "
        f"{receipt.duplicate:,} already there, {len(receipt.rejected):,} rejected."
    )
    if as_json:
        print_json(receipt)
    if not receipt.accepted + receipt.duplicate:
        raise InputError(f"{file} holds no rating that could be used.")


@ratings.command("list")
@click.argument("administration")
@results_file
@json_option
def list_ratings(administration: str, out: Path | None, as_json: bool) -> None:
    """Print or write every rating, in the order of arrival.

    \b
    Example:
      essaymark ratings list spring --out ratings.csv
    """
    from essaymark.review.sheets import ratings_sheet

    with connect() as client:
        review_commands.deliver_sheet(client.ratings(administration), ratings_sheet, out, as_json)


@ratings.command()
@click.argument("administration")
@click.option("--by", metavar="COL", multiple=True, help="A column of subgroups in the essay file.")
@click.option("--trait", metavar="NAME", help="This trait, rather than the overall score.")
@click.option("--sample", is_flag=True, help="Use the random sample alone.")
@report_folder()
@json_option
def evaluate(
    administration: str,
    by: tuple[str, ...],
    trait: str | None,
    sample: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Report how well the machine agrees with an administration's raters, and how fairly.

    \b
    Example:
      essaymark ratings evaluate spring --by gender --out report
    """
    from essaymark_cli.evaluation_summary import print_evaluation

    with connect() as client:
        evaluation = client.evaluation(administration, by=by, trait=trait, sample=sample)
    if as_json:
        print_json(evaluation)
    else:
        print_evaluation(evaluation)
    if out:
        from essaymark.reports import write_evaluation

        say(f"Wrote the report to {write_evaluation(out, evaluation, administration)}")
