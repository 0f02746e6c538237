"""How a command reaches the service: the configured one, else the local stack."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Literal

import click

from essaymark.errors import AccessError, ConflictError, UnavailableError, counted
from essaymark.system.settings import read_settings
from essaymark_cli.console import warn

if TYPE_CHECKING:
    from essaymark.service.client import Client
    from essaymark_cli.stack.home import Service

WEBHOOK_SECONDS = 15


@contextmanager
def connect() -> Iterator["Client"]:
    """A client. With no service configured or running, the local stack runs for the block."""
    from essaymark.service.client import Client

    settings = read_settings()
    if settings.url:
        with Client() as client:
            yield client
        return
    with _local() as service, Client(service.url, settings.api_key or service.api_key) as client:
        try:
            yield client
        finally:
            if service.on_demand and isinstance(sys.exception(), click.exceptions.Exit | None):
                with suppress(AccessError, UnavailableError):
                    _let_webhooks_finish(client)


def _let_webhooks_finish(client: "Client") -> None:
    """The stack is about to stop, and with it the posting of events."""
    deadline = time.monotonic() + WEBHOOK_SECONDS
    while owed := [webhook for webhook in client.webhooks() if webhook.waiting]:
        if time.monotonic() > deadline or all(webhook.state != "ok" for webhook in owed):
            events = counted(sum(webhook.waiting for webhook in owed), "event")
            warn(f"Webhooks are still owed {events}. Keep `essaymark up` running to post them.")
            return
        time.sleep(0.5)


@contextmanager
def server_url(setting: Literal["database_url", "redis_url"]) -> Iterator[str]:
    """Postgres or Redis, for a command that works on it directly: as set, or the local stack's."""
    settings = read_settings()
    if configured := getattr(settings, setting):
        yield configured
        return
    running = running_locally()
    if settings.url and not (running and running.url == settings.url.rstrip("/")):
        raise ConflictError(
            f"This command works on the servers behind {settings.url}, not through its API. "
            "Set ESSAYMARK_DATABASE_URL and ESSAYMARK_REDIS_URL."
        )
    with _local() as service:
        yield getattr(service, setting)


def require_local_platform() -> None:
    if sys.platform == "win32":
        raise UnavailableError(
            "The local stack does not run on Windows. Use WSL or Docker, set ESSAYMARK_URL to a "
            "service elsewhere, or use `essaymark score`, which needs no servers."
        )


@contextmanager
def _local() -> Iterator["Service"]:
    require_local_platform()
    from essaymark_cli.stack.home import Home
    from essaymark_cli.stack.on_demand import local_service

    settings = read_settings()
    with local_service(Home(settings)) as service:
        if settings.database_url not in (None, service.database_url):
            raise ConflictError(
                f"The stack running in {settings.home} uses another database than "
                "ESSAYMARK_DATABASE_URL names. Stop it, or set another ESSAYMARK_HOME."
            )
        yield service


def running_locally() -> "Service | None":
    settings = read_settings()
    if not settings.service_file.exists():
        return None
    from essaymark_cli.stack.home import Home

    return Home(settings).running_service()
