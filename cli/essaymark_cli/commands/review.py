"""The `ratings` commands that run a review: its policy, its queue, who reads what, and concerns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from essaymark.errors import counted
from essaymark.service.review.policy import Policy
from essaymark_cli import options
from essaymark_cli.connection import connect
from essaymark_cli.console import print_json, print_table, say, show, show_rows, wants_json
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark.service.client import Client
    from essaymark.service.review.sheets import Sheet


def deliver_sheet(
    records: Iterable[Any], layout: "Callable[[Any], Sheet]", out: Path | None
) -> None:
    from essaymark import files

    if out:
        files.write_table(out, *layout(records))
        if not files.is_stdout(out):
            say(f"Wrote {out}")
    elif wants_json():
        for record in records:
            print_json(record)
    else:
        print_table(*layout(records))


def print_records(records: Sequence[Struct], plural: str) -> None:
    if wants_json():
        print_json(records)
    elif records:
        fields = records[0].__struct_fields__
        print_table(fields, ([getattr(record, name) for name in fields] for record in records))
    else:
        say(f"There are no {plural}.")


@click.command()
@example(
    "essaymark ratings policy spring --review-share 0.1",
    "essaymark ratings policy spring contributory --gap 1.5",
)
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
@options.json
def policy(administration: str, **settings: Any) -> None:
    """Show or change how raters and the machine make a final score.

    Settings that you leave out stay as they are. A change frees the essays that raters hold.
    """
    changes = {name: value for name, value in settings.items() if value is not None}
    with connect() as client:
        current = client.policy(administration)
        if (wanted := Policy(**asdict(current) | changes)) != current:
            current = client.set_policy(administration, wanted)
            done = [each for each in client.actions(administration) if each.action == "policy"]
            say(done[-1].summary)
    shown = asdict(current) | {"sample_share": current.sampled_share}
    show_rows(current, list(shown), [list(shown.values())])


@click.command()
@example("essaymark ratings queue spring --blind --rater Ann --out to-rate.xlsx")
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
@options.results_file
@options.json
def queue(administration: str, blind: bool, rater: str | None, out: Path | None) -> None:
    """Print or write the essays that await a person, the most urgent first."""
    from essaymark.service.review.sheets import queue_sheet

    if blind and not out:
        raise click.UsageError("--blind needs --out, since it writes whole essays.")
    if rater and not blind:
        raise click.UsageError("--rater goes with --blind.")
    with connect() as client:
        if blind and out:
            _write_sheet(client, administration, rater, out)
        else:
            deliver_sheet(client.review_queue(administration), queue_sheet, out)


def _write_sheet(client: "Client", administration: str, rater: str | None, out: Path) -> None:
    from essaymark import files
    from essaymark.service.review.sheets import BLIND_HEADER

    essays = 0

    def cells(rows: Iterable[Mapping[str, Any]]) -> Iterator[list[Any]]:
        nonlocal essays
        for row in rows:
            essays += 1
            yield list(row.values())

    rows = client.rating_sheet(administration, rater)
    first = next(rows, None)
    files.write_table(
        out, list(first or BLIND_HEADER), cells(chain([first], rows) if first else ())
    )
    say(f"Wrote {counted(essays, 'essay')} to {out}.")
    if (others := client.status(administration).review.waiting - essays) > 0:
        theirs = f", {rater} may not rate them" if rater else ""
        say(f"Left out {others:,} in the queue: others hold them{theirs}, or they await an admin.")


@click.command()
@example("essaymark ratings give spring rater-1 --count 50")
@click.argument("administration")
@click.argument("rater")
@click.argument("essay_ids", metavar="[ESSAY_ID]...", nargs=-1)
@click.option("--count", type=click.IntRange(min=1), help="This many from the head of the queue.")
@click.option("--take-back", is_flag=True, help="Return the rater's unrated essays to the queue.")
@options.json
def give(
    administration: str, rater: str, essay_ids: tuple[str, ...], count: int | None, take_back: bool
) -> None:
    """Give essays to a rater for a week. RATER is the name of their key."""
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
    show(affected)


@click.command()
@example("essaymark ratings holds spring")
@click.argument("administration")
@options.json
def holds(administration: str) -> None:
    """List the raters who hold essays that they have yet to rate."""
    with connect() as client:
        print_records(client.holders(administration), "essays held by raters")


@click.command()
@example(
    "essaymark ratings concerns spring",
    'essaymark ratings concerns spring --close A17 --note "Passed to the safeguarding lead"',
)
@click.argument("administration")
@click.option("--raise", "raised", metavar="ESSAY_ID", help="Raise a concern about this essay.")
@click.option("--close", "closed", metavar="ESSAY_ID", help="Close this essay's open concerns.")
@click.option("--note", help="What is worrying; or to close, what was done.")
@options.json
def concerns(administration: str, raised: str | None, closed: str | None, note: str | None) -> None:
    """List, raise or close concerns about writers' welfare. The open ones come first."""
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
    print_records(found, "concerns")


@click.command()
@example("essaymark ratings history spring")
@click.argument("administration")
@options.json
def history(administration: str) -> None:
    """List what has been done to the whole administration, and by which key.

    `essaymark results NAME --essay ID --history` gives one essay's history.
    """
    with connect() as client:
        print_records(client.actions(administration), "such changes")


COMMANDS = [policy, queue, give, holds, concerns, history]
