"""Running the local stack, and preparing, saving and restoring a database."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import ConflictError, InputError
from essaymark.system.atomic import replacing
from essaymark.system.processes import available_cores
from essaymark.system.settings import read_settings
from essaymark_cli import options
from essaymark_cli.connection import require_local_platform, server_url
from essaymark_cli.console import print_json, progress_bars, say, wants_json, warn
from essaymark_cli.options import example

if TYPE_CHECKING:
    from essaymark_cli.stack.home import Home, Service

DEFAULT_PORT = 8000


@click.command()
@example("essaymark up --port 8000 --workers 4")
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
@options.json
def up(port: int | None, workers: int | None, host: str) -> None:
    """Run Postgres, Redis, the API, workers and Flower until stopped.

    What is missing is installed on first use, and whatever dies is restarted. Data is kept in
    ESSAYMARK_HOME. Given ESSAYMARK_DATABASE_URL or ESSAYMARK_REDIS_URL, it uses that server.
    """
    require_local_platform()
    from essaymark_cli.stack.child import POLL_SECONDS
    from essaymark_cli.stack.home import Home
    from essaymark_cli.stack.ports import free_port
    from essaymark_cli.stack.supervisor import StackOptions, supervised

    home = Home(read_settings())
    home.create()
    has_explained = False
    while not (lock := home.claim()):
        if running := home.running_service():
            if not running.on_demand:
                return _defer_to(running, home, port)
            if not has_explained:
                say("Another command is running the stack for its own job; waiting for it to end.")
                has_explained = True
        time.sleep(POLL_SECONDS)

    if host not in ("127.0.0.1", "::1", "localhost"):
        warn(f"On {host}, keys and essays cross the network unencrypted unless a proxy adds TLS.")
    wanted = StackOptions(
        host=host,
        port=free_port(host, prefer=DEFAULT_PORT) if port is None else port,
        workers=available_cores() if workers is None else workers,
    )
    with lock, supervised(home, wanted) as stack:
        say(f"Starting essaymark in {home.path}")
        stack.start()
        _print_addresses(stack.service, home)
        say("Ready. Ctrl-C stops it.")
        stack.watch()
    say("Stopped.")
    return None


def _defer_to(running: "Service", home: "Home", port: int | None) -> None:
    message = f"essaymark is already running in {home.path}, at {running.url}."
    if port and not running.url.endswith(f":{port}"):
        raise ConflictError(f"{message} For a second one, set another ESSAYMARK_HOME.")
    say(message)
    _print_addresses(running, home)


def _print_addresses(service: "Service", home: "Home") -> None:
    sign_in, _, flower = service.flower_url.removeprefix("http://").partition("@")
    if wants_json():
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


@click.command()
@example("essaymark migrate --admin-key first")
@click.option("--admin-key", metavar="NAME", help="Also make an admin key, and print it.")
def migrate(admin_key: str | None) -> None:
    """Prepare the database at ESSAYMARK_DATABASE_URL.

    Creates or upgrades its tables, and loads the starter model and knowledge. Running it again
    does no harm. `up` and `submit` do this by themselves.
    """
    from essaymark_store import keys, tenants
    from essaymark_store.bootstrap import prepare
    from essaymark_store.database import transaction

    database_url = read_settings().require("database_url")
    with progress_bars() as progress:
        prepare(database_url, progress)
    say("The database is ready.")
    if admin_key:
        with transaction(database_url) as connection:
            secret = keys.create(connection, tenants.DEFAULT, admin_key, "admin")
        click.echo(secret)


@click.command()
@example("essaymark backup essaymark.dump")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def backup(file: Path) -> None:
    """Save all that the service holds to one file, or with - to standard output.

    Scoring may go on meanwhile. The file is a pg_dump archive, and holds the essays' text.
    """
    from essaymark_cli.dumps import dump

    if str(file) == "-":
        if sys.stdout.isatty():
            raise click.UsageError("A terminal would spoil the backup. Redirect it to a file.")
        with server_url("database_url") as database_url:
            dump(database_url, sys.stdout.buffer)
        return
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    with server_url("database_url") as database_url, replacing(file) as draft:
        draft.touch(mode=0o600)
        with draft.open("wb") as archive:
            dump(database_url, archive)
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")


@click.command()
@example("ESSAYMARK_HOME=restored essaymark restore essaymark.dump")
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def restore(file: Path) -> None:
    """Restore a backup into a new home or an empty database.

    FILE may be - for standard input. Keys work as before, and essays that were waiting are scored
    at the next start.
    """
    if file.is_file() and str(file) != "-":
        _restore(file)
        return
    # A pipe can be read only once, and an archive is read several times.
    with tempfile.NamedTemporaryFile() as copy, click.open_file(file, "rb") as source:
        shutil.copyfileobj(source, copy)
        copy.flush()
        _restore(Path(copy.name))


def _restore(file: Path) -> None:
    from essaymark_cli.dumps import load

    settings = read_settings()
    if settings.database_url:
        load(settings.database_url, file)
        say("Restored.")
        return

    require_local_platform()
    from essaymark_cli.stack.home import Home
    from essaymark_cli.stack.postgres import Postgres

    home = Home(settings)
    home.create()
    if not (lock := home.claim()):
        raise ConflictError(f"A stack is running in {home.path}. Set a new ESSAYMARK_HOME.")
    with lock:
        postgres = Postgres(home.path, home.secrets().postgres)
        postgres.start()
        try:
            postgres.wait_until_ready()
            load(postgres.url, file)
        finally:
            postgres.stop()
    say(f"Restored into {home.path}.")
