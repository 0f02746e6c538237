"""Finding what is wrong with an installation."""

import click

from essaymark.errors import UnavailableError
from essaymark_cli.console import counted, json_option, print_json, print_table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the downloads, the disk and each server.

    It starts and changes nothing, and says what to do about each problem.

    \b
    Example:
      essaymark doctor
    """
    from essaymark_cli.checks import findings

    found = list(findings())
    if as_json:
        print_json(found)
    else:
        rows = ((f.check, "ok" if f.ok else "PROBLEM", f.detail) for f in found)
        print_table(("check", "state", "detail"), rows)
    if problems := sum(not finding.ok for finding in found):
        raise UnavailableError(f"{counted(problems, 'problem')} found.")
