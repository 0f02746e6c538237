"""`python -m essaymark_worker`: score essays until stopped."""

import os
import sys
from pathlib import Path

import click

from essaymark.errors import EssaymarkError
from essaymark.system import logs
from essaymark.system.processes import available_cores, collect_rarely
from essaymark.system.settings import read_settings
from essaymark_worker.app import ScoringWorker


@click.command()
@click.option("--processes", type=click.IntRange(min=1), help="[default: one for each core]")
@click.option(
    "--ready-file",
    type=click.Path(path_type=Path),
    help="Touched once it can score, and then every second while it responds.",
)
def main(processes: int | None, ready_file: Path | None) -> None:
    """Score the essays queued in ESSAYMARK_DATABASE_URL, woken through ESSAYMARK_REDIS_URL."""
    collect_rarely()
    logs.configure()
    # Celery announces a shutdown on stdout, in plain text that would spoil a log of JSON lines.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    try:
        sys.exit(ScoringWorker(read_settings()).run(processes or available_cores(), ready_file))
    except EssaymarkError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
