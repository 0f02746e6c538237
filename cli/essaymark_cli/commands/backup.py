"""Saving the database to a file."""

from pathlib import Path

import click

from essaymark_cli.connection import server_urls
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
    from essaymark.settings import read_settings
    from essaymark_cli.dumps import dump

    if configured := read_settings().database_url:
        dump(configured, file)
    else:
        with server_urls() as (database_url, _):
            dump(database_url, file)
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB)")
