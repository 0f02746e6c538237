"""Erasing essays for good."""

import sys

import click

from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, printable, say
from essaymark_cli.queueing import report_affected


@click.command()
@click.argument("administration")
@click.option("--essay", metavar="ID", help="Only this essay.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--force", is_flag=True, help="Even though a welfare concern is open.")
@json_option
def delete(administration: str, essay: str | None, yes: bool, force: bool, as_json: bool) -> None:
    """Erase an administration, or one essay of it.

    Every revision, result and rating goes too. This cannot be undone. It does not reach
    backups, exported files, trained models, or what other systems have been sent.

    \b
    Examples:
      essaymark delete spring --essay A17
      essaymark delete spring --yes
    """
    if not yes and not sys.stdin.isatty():
        raise click.UsageError("Deleting cannot be undone. Add --yes to do it without being asked.")
    with connect() as client:
        if not yes:
            total = client.status(administration).total
            what = f"all {counted(total, 'essay')}" if essay is None else f"essay {essay}"
            click.confirm(printable(f"Erase {what} of {administration}?"), abort=True, err=True)
        if essay is None:
            deleted = client.delete(administration, force=force)
        else:
            deleted = client.delete_essay(essay, administration, force=force)
        report_affected("Deleted", deleted, as_json)
        say("Backups, exported files and other systems that had these results still hold them.")
