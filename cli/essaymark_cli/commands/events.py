"""The feed of events, and the webhooks that post it to other systems."""

from itertools import islice
from typing import TYPE_CHECKING

import click

from essaymark.errors import NotFoundError, counted
from essaymark.service.protocol import EVENT_TYPES, MAX_PAGE, Event, EventType
from essaymark_cli import options
from essaymark_cli.connection import connect
from essaymark_cli.console import print_json, print_table, say, show, show_rows, wants_json, warn
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark.service.client import Client

HEADINGS = ("time", "type", "administration", "essay_id", "status", "final_score", "final_basis")

types_option = click.option(
    "--event",
    "types",
    type=click.Choice(EVENT_TYPES),
    multiple=True,
    help="Only events of this type; it can be repeated.",
)


@click.command()
@example("essaymark events --event essay.final_score_changed --json")
@click.option("--cursor", help="Only the events after the one with this cursor.")
@types_option
@options.json
def events(cursor: str | None, types: tuple[EventType, ...]) -> None:
    """Print what has happened, in order: results, changed final scores and concerns."""
    count = 0
    with connect() as client:
        feed = client.events(cursor, types=types)
        while block := list(islice(feed, MAX_PAGE)):
            if wants_json():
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


@click.group()
@example("essaymark webhooks add https://sis.example.org/essaymark")
def webhooks() -> None:
    """Have events posted to another system."""


@webhooks.command()
@example("essaymark webhooks add https://sis.example.org/essaymark --event essay.welfare")
@click.argument("url")
@options.tenant
@types_option
@options.json
def add(url: str, tenant: str | None, types: tuple[EventType, ...]) -> None:
    """Post events to URL from now on, and print the secret that signs them."""
    with connect() as client:
        webhook = client.add_webhook(url, events=types, tenant=tenant)
        is_unused = tenant is not None and not client.keys(tenant=tenant)
    say(f"Added webhook {webhook.id} to {webhook.tenant}, for {', '.join(webhook.events)}.")
    if is_unused:
        warn(
            f"Tenant {tenant} is new and has no keys, so it has no events. "
            "If the name was a slip, see `essaymark tenants list`."
        )
    if not webhook.public:
        say("Its address is not public HTTPS, or was not found, so it may lead into your network.")
    say("Its secret is not shown again, so keep it now.")
    show(webhook, lambda webhook: click.echo(webhook.secret))


@webhooks.command("list")
@example("essaymark webhooks list")
@options.tenant
@options.json
def list_webhooks(tenant: str | None) -> None:
    """List the webhooks, with what each is owed and its last failure."""
    with connect() as client:
        listed = client.webhooks(tenant=tenant)
    headings = ("id", "url", "events", "state", "delivered", "waiting", "given up")
    rows = (
        (
            *(each.id, each.url),
            "all" if len(each.events) == len(EVENT_TYPES) else ",".join(each.events),
            *(each.state, each.delivered, each.waiting, each.given_up),
            *(each.failed_attempts, each.last_failed_at, each.last_error),
        )
        for each in listed
    )
    show_rows(listed, (*headings, "failed posts", "last failure", "cause"), rows)


@webhooks.command()
@example("essaymark webhooks retry 1")
@click.argument("which", metavar="ID|URL")
@options.tenant
@options.json
def retry(which: str, tenant: str | None) -> None:
    """Send again, now, what has failed or been given up."""
    with connect() as client:
        webhook = client.retry_webhook(_id_of(client, which, tenant), tenant=tenant)
    say(f"{counted(webhook.waiting, 'event')} will be sent to webhook {webhook.id}.")
    show(webhook)


@webhooks.command()
@example("essaymark webhooks remove https://sis.example.org/essaymark")
@click.argument("which", metavar="ID|URL")
@options.tenant
@options.json
def remove(which: str, tenant: str | None) -> None:
    """Stop posting to a webhook."""
    with connect() as client:
        webhook = client.remove_webhook(_id_of(client, which, tenant), tenant=tenant)
    say(f"Removed webhook {webhook.id}.")
    if owed := webhook.waiting + webhook.given_up:
        say(f"It was still owed {counted(owed, 'event')}, which `essaymark events` has.")
    show(webhook)


def _id_of(client: "Client", which: str, tenant: str | None) -> int:
    for webhook in client.webhooks(tenant=tenant):
        if which in (str(webhook.id), webhook.url):
            return webhook.id
    raise NotFoundError(f"There is no webhook {which!r}; see `essaymark webhooks list`.")
