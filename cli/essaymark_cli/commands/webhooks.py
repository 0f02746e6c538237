"""Posting events to other systems."""

from typing import TYPE_CHECKING

import click

from essaymark.errors import NotFoundError
from essaymark.service.protocol import EVENT_TYPES, EventType
from essaymark_cli.commands.keys import tenant_option
from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, say, warn

if TYPE_CHECKING:
    from essaymark.service.client import Client


@click.group()
def webhooks() -> None:
    """Have events posted to another system.

    \b
    Example:
      essaymark webhooks add https://sis.example.org/essaymark
    """


@webhooks.command()
@click.argument("url")
@tenant_option
@click.option(
    "--event",
    "types",
    type=click.Choice(EVENT_TYPES),
    multiple=True,
    help="Only events of this type; it can be repeated.",
)
@json_option
def add(url: str, tenant: str | None, types: tuple[EventType, ...], as_json: bool) -> None:
    """Post events to URL from now on, and print the secret that signs them.

    \b
    Example:
      essaymark webhooks add https://sis.example.org/essaymark --event essay.welfare
    """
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
    if as_json:
        print_json(webhook)
    else:
        click.echo(webhook.secret)


@webhooks.command("list")
@tenant_option
@json_option
def list_webhooks(tenant: str | None, as_json: bool) -> None:
    """List the webhooks, with what each is owed and its last failure.

    \b
    Example:
      essaymark webhooks list
    """
    with connect() as client:
        listed = client.webhooks(tenant=tenant)
    if as_json:
        print_json(listed)
        return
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
    print_table((*headings, "failed posts", "last failure", "cause"), rows)


@webhooks.command()
@click.argument("which", metavar="ID|URL")
@tenant_option
@json_option
def retry(which: str, tenant: str | None, as_json: bool) -> None:
    """Send again, now, what has failed or been given up.

    \b
    Example:
      essaymark webhooks retry 1
    """
    with connect() as client:
        webhook = client.retry_webhook(_id_of(client, which, tenant), tenant=tenant)
    say(f"{counted(webhook.waiting, 'event')} will be sent to webhook {webhook.id}.")
    if as_json:
        print_json(webhook)


@webhooks.command()
@click.argument("which", metavar="ID|URL")
@tenant_option
@json_option
def remove(which: str, tenant: str | None, as_json: bool) -> None:
    """Stop posting to a webhook.

    \b
    Example:
      essaymark webhooks remove https://sis.example.org/essaymark
    """
    with connect() as client:
        webhook = client.remove_webhook(_id_of(client, which, tenant), tenant=tenant)
    say(f"Removed webhook {webhook.id}.")
    if owed := webhook.waiting + webhook.given_up:
        say(f"It was still owed {counted(owed, 'event')}, which `essaymark events` has.")
    if as_json:
        print_json(webhook)


def _id_of(client: "Client", which: str, tenant: str | None) -> int:
    for webhook in client.webhooks(tenant=tenant):
        if which in (str(webhook.id), webhook.url):
            return webhook.id
    raise NotFoundError(f"There is no webhook {which!r}; see `essaymark webhooks list`.")
