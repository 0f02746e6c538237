"""Saving the database to a file."""

from pathlib import Path

import click

from essaymark_cli.connection import server_url
from essaymark_cli.console import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save all that the service holds to one file.

    Scoring may go on meanwhile. The file is a pg_dump archive, and holds the essays' text.

    \b
    Example:
      essaymark backup essaymark.dump
    """
    from essaymark_cli.dumps import dump

    with server_url("database_url") as database_url:
        dump(database_url, file)
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")
