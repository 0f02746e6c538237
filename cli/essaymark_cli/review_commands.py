"""The `ratings` commands that run a review: its policy, its queue, and who reads what."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, say
from essaymark_cli.options import results_file

if TYPE_CHECKING:
    from essaymark.review.sheets import Sheet


def deliver_sheet(
    records: Iterable[Any], layout: "Callable[[Any], Sheet]", out: Path | None, as_json: bool
) -> None:
    from essaymark import files

    if out:
        files.write_table(out, *layout(records))
        if str(out) != "-":
            say(f"Wrote {out}")
    elif as_json:
        for record in records:
            print_json(record)
    else:
        print_table(*layout(records))


@click.command()
@click.argument("administration")
@click.argument(
    "kind", required=False, type=click.Choice(["machine", "confirmatory", "contributory"])
)
@click.option(
    "--gap",
    type=float,
    metavar="POINTS",
    help="Call another rater when rater and machine differ by more. "
    "Default: half a step of the scale if confirmatory, one and a half if contributory.",
)
@click.option(
    "--review-share",
    type=float,
    metavar="SHARE",
    help="From 0 to 1: how much of the administration goes to a person besides flagged essays.",
)
@click.option(
    "--sample-share",
    type=float,
    metavar="SHARE",
    help="How much of the administration is sampled at random. Default: half the review share.",
)
@click.option("--seed", type=int, metavar="N", help="Seed of the random sample.")
@click.option(
    "--self-serve/--no-self-serve",
    default=None,
    help="Whether raters may take essays from the queue, or only read what they are given.",
)
@json_option
def policy(administration: str, as_json: bool, **settings: Any) -> None:
    """Show or change how raters and the machine make a final score.

    Settings that you leave out stay as they are.

    \b
    Examples:
      essaymark ratings policy spring --review-share 0.1
      essaymark ratings policy spring contributory --gap 1.5
    """
    from msgspec.structs import asdict

    from essaymark.review.policy import Policy

    changes = {name: value for name, value in settings.items() if value is not None}
    with connect() as client:
        current = client.policy(administration)
        if changes:
            current = client.set_policy(administration, Policy(**asdict(current) | changes))
    if as_json:
        print_json(current)
    else:
        shown = asdict(current) | {"sample_share": current.sampled_share}
        print_table(list(shown), [list(shown.values())])


@click.command()
@click.argument("administration")
@click.option(
    "--blind",
    is_flag=True,
    help="Write a sheet for raters: the texts, no machine scores, and columns to fill in.",
)
@results_file
@json_option
def queue(administration: str, blind: bool, out: Path | None, as_json: bool) -> None:
    """Print or write the essays that await a person, the most urgent first.

    \b
    Example:
      essaymark ratings queue spring --blind --out to-rate.xlsx
    """
    from essaymark.review.sheets import blind_sheet, queue_sheet

    if blind and not out:
        raise click.UsageError("--blind needs --out, since it writes whole essays.")
    with connect() as client:
        entries = client.review_queue(administration, text=blind)
        deliver_sheet(entries, blind_sheet if blind else queue_sheet, out, as_json)


@click.command()
@click.argument("administration")
@click.argument("rater")
@click.argument("essay_ids", metavar="[ESSAY_ID]...", nargs=-1)
@click.option("--count", type=click.IntRange(min=1), help="This many from the head of the queue.")
@click.option("--take-back", is_flag=True, help="Return the rater's unrated essays to the queue.")
@json_option
def give(
    administration: str,
    rater: str,
    essay_ids: tuple[str, ...],
    count: int | None,
    take_back: bool,
    as_json: bool,
) -> None:
    """Give essays to a rater for a week. RATER is the name of their key.

    \b
    Example:
      essaymark ratings give spring rater-1 --count 50
    """
    if sum(map(bool, (essay_ids, count, take_back))) != 1:
        raise click.UsageError("Give essay IDs, --count or --take-back: just one of them.")
    with connect() as client:
        if take_back:
            affected = client.take_back(administration, rater)
            say(f"Took back {counted(affected.essays, 'essay')} from {rater}.")
        else:
            affected = client.give(administration, rater, count or essay_ids)
            say(f"Gave {counted(affected.essays, 'essay')} to {rater}.")
    if as_json:
        print_json(affected)


@click.command()
@click.argument("administration")
@click.argument("essay_id")
@click.argument("score", type=float, required=False)
@click.option("--withdraw", is_flag=True, help="Withdraw the override, and let the policy decide.")
@click.option("--reason", required=True, help="Why. It is kept in the essay's history.")
@json_option
def override(
    administration: str,
    essay_id: str,
    score: float | None,
    withdraw: bool,
    reason: str,
    as_json: bool,
) -> None:
    """Set an essay's final score. The machine's score and the ratings are kept.

    \b
    Example:
      essaymark ratings override spring A17 5 --reason "Appeal upheld"
    """
    if withdraw == (score is not None):
        raise click.UsageError("Give either a SCORE or --withdraw.")
    with connect() as client:
        result = client.override(essay_id, score, reason, administration)
    if as_json:
        print_json(result)
    else:
        fields = ("essay_id", "score", "final_score", "final_basis")
        print_table(fields, [[getattr(result, name) for name in fields]])


COMMANDS = [policy, queue, give, override]
