"""Filling a new database from a backup."""

import shutil
import tempfile
from pathlib import Path

import click

from essaymark.errors import ConflictError
from essaymark_cli.connection import require_local_platform
from essaymark_cli.console import say


@click.command()
@click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def restore(file: Path) -> None:
    """Restore a backup into a new home or an empty database.

    FILE may be - for standard input. Keys work as before, and essays that were waiting are scored
    at the next start.

    \b
    Example:
      ESSAYMARK_HOME=restored essaymark restore essaymark.dump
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
    from essaymark.system.settings import read_settings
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
