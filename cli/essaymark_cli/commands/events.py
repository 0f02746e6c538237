"""Reading the feed of events."""

from itertools import islice

import click

from essaymark.service.protocol import EVENT_TYPES, MAX_PAGE, Event, EventType
from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, say

HEADINGS = ("time", "type", "administration", "essay_id", "status", "final_score", "final_basis")


@click.command()
@click.option("--cursor", help="Only the events after the one with this cursor.")
@click.option(
    "--event",
    "types",
    type=click.Choice(EVENT_TYPES),
    multiple=True,
    help="Only events of this type; it can be repeated.",
)
@json_option
def events(cursor: str | None, types: tuple[EventType, ...], as_json: bool) -> None:
    """Print what has happened, in order: results, changed final scores and concerns.

    \b
    Example:
      essaymark events --event essay.final_score_changed --json
    """
    count = 0
    with connect() as client:
        feed = client.events(cursor, types=types)
        while block := list(islice(feed, MAX_PAGE)):
            if as_json:
                for event in block:
                    print_json(event)
            else:
                print_table(HEADINGS, map(_row, block), show_headings=not count)
            count, cursor = count + len(block), block[-1].cursor
    say(f"{counted(count, 'event')}." + (f" Go on with --cursor {cursor}" if cursor else ""))


def _row(event: Event) -> tuple[object, ...]:
    data = event.data
    score = (data.status, data.final_score, data.final_basis)
    return event.timestamp, event.type, data.administration, data.essay_id, *score
