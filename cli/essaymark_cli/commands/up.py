"""Running the local stack in the foreground."""

import sys
import time
from typing import TYPE_CHECKING

import click

from essaymark.errors import ConflictError
from essaymark_cli.connection import require_local_platform
from essaymark_cli.console import json_option, print_json, say, warn

if TYPE_CHECKING:
    from essaymark_cli.stack.home import Home, Service

DEFAULT_PORT = 8000


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65534),
    metavar="N",
    help=f"The API's port; 0 picks a free one. Default: {DEFAULT_PORT}, if that is free.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    metavar="N",
    help="Scoring processes. Default: one per core.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Where the API listens.")
@json_option
def up(port: int | None, workers: int | None, host: str, as_json: bool) -> None:
    """Run Postgres, Redis, the API, workers and Flower until stopped.

    What is missing is installed on first use, and whatever dies is restarted. Data is kept in
    ESSAYMARK_HOME. Given ESSAYMARK_DATABASE_URL or ESSAYMARK_REDIS_URL, it uses that server.

    \b
    Example:
      essaymark up --port 8000 --workers 4
    """
    require_local_platform()
    from essaymark.system.processes import available_cores
    from essaymark.system.settings import read_settings
    from essaymark_cli.stack.child import POLL_SECONDS
    from essaymark_cli.stack.home import Home
    from essaymark_cli.stack.ports import free_port
    from essaymark_cli.stack.supervisor import Options, supervised

    home = Home(read_settings())
    home.create()
    has_explained = False
    while not (lock := home.claim()):
        if running := home.running_service():
            if not running.on_demand:
                return _defer_to(running, home, port, as_json)
            if not has_explained:
                say("Another command is running the stack for its own job; waiting for it to end.")
                has_explained = True
        time.sleep(POLL_SECONDS)

    if host not in ("127.0.0.1", "::1", "localhost"):
        warn(f"On {host}, keys and essays cross the network unencrypted unless a proxy adds TLS.")
    options = Options(
        host=host,
        port=free_port(host, prefer=DEFAULT_PORT) if port is None else port,
        workers=available_cores() if workers is None else workers,
    )
    with lock, supervised(home, options) as stack:
        say(f"Starting essaymark in {home.path}")
        stack.start()
        _print_addresses(stack.service, home, as_json)
        say("Ready. Ctrl-C stops it.")
        stack.watch()
    say("Stopped.")
    return None


def _defer_to(running: "Service", home: "Home", port: int | None, as_json: bool) -> None:
    message = f"essaymark is already running in {home.path}, at {running.url}."
    if port and not running.url.endswith(f":{port}"):
        raise ConflictError(f"{message} For a second one, set another ESSAYMARK_HOME.")
    say(message)
    _print_addresses(running, home, as_json)


def _print_addresses(service: "Service", home: "Home", as_json: bool) -> None:
    sign_in, _, flower = service.flower_url.removeprefix("http://").partition("@")
    if as_json:
        print_json(
            {"url": service.url, "flower_url": f"http://{flower}", "file": home.service_file}
        )
        return
    # Secrets are for a person at a terminal, and not for a log.
    shown = sys.stdout.isatty()
    user, _, password = sign_in.partition(":")
    lines = {
        "Pages": service.url,
        "API": f"{service.url}/docs",
        "Key": service.api_key if shown else f"in {home.service_file}",
        "Flower": f"http://{flower} (user {user}, password {password if shown else 'there too'})",
        "Logs": home.logs,
    }
    for name, value in lines.items():
        click.echo(f"{name:<8}{value}")
