"""Saving the database to a file."""

import sys
from pathlib import Path

import click

from essaymark.errors import InputError
from essaymark_cli.connection import server_url
from essaymark_cli.console import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
def backup(file: Path) -> None:
    """Save all that the service holds to one file, or with - to standard output.

    Scoring may go on meanwhile. The file is a pg_dump archive, and holds the essays' text.

    \b
    Example:
      essaymark backup essaymark.dump
    """
    from essaymark.system.atomic import replacing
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
