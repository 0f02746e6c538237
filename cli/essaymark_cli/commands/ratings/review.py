"""The `ratings` commands that run a review: its policy, its queue, who reads what, and concerns."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, say
from essaymark_cli.options import results_file

if TYPE_CHECKING:
    from msgspec import Struct

    from essaymark.service.client import Client
    from essaymark.service.review.sheets import Sheet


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


def print_records(records: Sequence["Struct"], as_json: bool, plural: str) -> None:
    if as_json:
        print_json(records)
    elif records:
        fields = records[0].__struct_fields__
        print_table(fields, ([getattr(record, name) for name in fields] for record in records))
    else:
        say(f"There are no {plural}.")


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

    Settings that you leave out stay as they are. A change frees the essays that raters hold.

    \b
    Examples:
      essaymark ratings policy spring --review-share 0.1
      essaymark ratings policy spring contributory --gap 1.5
    """
    from msgspec.structs import asdict

    from essaymark.service.review.policy import Policy

    changes = {name: value for name, value in settings.items() if value is not None}
    with connect() as client:
        current = client.policy(administration)
        if (wanted := Policy(**asdict(current) | changes)) != current:
            current = client.set_policy(administration, wanted)
            done = [each for each in client.actions(administration) if each.action == "policy"]
            say(done[-1].summary)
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
@click.option(
    "--rater",
    metavar="NAME",
    help="With --blind: this rater's sheet, with what they hold and without what they have rated.",
)
@results_file
@json_option
def queue(
    administration: str, blind: bool, rater: str | None, out: Path | None, as_json: bool
) -> None:
    """Print or write the essays that await a person, the most urgent first.

    \b
    Example:
      essaymark ratings queue spring --blind --rater Ann --out to-rate.xlsx
    """
    from essaymark.service.review.sheets import queue_sheet

    if blind and not out:
        raise click.UsageError("--blind needs --out, since it writes whole essays.")
    if rater and not blind:
        raise click.UsageError("--rater goes with --blind.")
    with connect() as client:
        if blind and out:
            _write_sheet(client, administration, rater, out)
        else:
            deliver_sheet(client.review_queue(administration), queue_sheet, out, as_json)


def _write_sheet(client: "Client", administration: str, rater: str | None, out: Path) -> None:
    from itertools import chain, count

    from essaymark import files
    from essaymark.service.review.sheets import BLIND_HEADER

    rows, written = client.rating_sheet(administration, rater), count()
    first = next(rows, None)
    cells = (
        list(row.values()) for row, _ in zip(chain([first], rows), written, strict=False) if row
    )
    files.write_table(out, list(first or BLIND_HEADER), cells if first else [])
    essays = next(written)
    say(f"Wrote {counted(essays, 'essay')} to {out}.")
    if (others := client.status(administration).review.waiting - essays) > 0:
        theirs = f", {rater} may not rate them" if rater else ""
        say(f"Left out {others:,} in the queue: others hold them{theirs}, or they await an admin.")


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
            if count and affected.essays < count:
                say("No more are free: others hold them, or they need a different rater.")
    if as_json:
        print_json(affected)


@click.command()
@click.argument("administration")
@json_option
def holds(administration: str, as_json: bool) -> None:
    """List the raters who hold essays that they have yet to rate.

    \b
    Example:
      essaymark ratings holds spring
    """
    with connect() as client:
        print_records(client.holders(administration), as_json, "essays held by raters")


@click.command()
@click.argument("administration")
@click.option("--raise", "raised", metavar="ESSAY_ID", help="Raise a concern about this essay.")
@click.option("--close", "closed", metavar="ESSAY_ID", help="Close this essay's open concerns.")
@click.option("--note", help="What is worrying; or to close, what was done.")
@json_option
def concerns(
    administration: str, raised: str | None, closed: str | None, note: str | None, as_json: bool
) -> None:
    """List, raise or close concerns about writers' welfare. The open ones come first.

    \b
    Examples:
      essaymark ratings concerns spring
      essaymark ratings concerns spring --close A17 --note "Passed to the safeguarding lead"
    """
    if (raised and closed) or (note and not (raised or closed)):
        raise click.UsageError("--note goes with either --raise or --close.")
    if closed and not note:
        raise click.UsageError("--close needs a --note that says what was done.")
    with connect() as client:
        if raised:
            found = [client.raise_concern(administration, raised, note)]
        elif closed and note:
            found = client.close_concerns(administration, closed, note)
        else:
            found = client.concerns(administration)
    print_records(found, as_json, "concerns")


@click.command()
@click.argument("administration")
@json_option
def history(administration: str, as_json: bool) -> None:
    """List what has been done to the whole administration, and by which key.

    `essaymark results NAME --essay ID --history` gives one essay's history.

    \b
    Example:
      essaymark ratings history spring
    """
    with connect() as client:
        print_records(client.actions(administration), as_json, "such changes")


COMMANDS = [policy, queue, give, holds, concerns, history]
