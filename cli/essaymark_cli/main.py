"""The `essaymark` command."""

from importlib import import_module
from typing import Any, NoReturn

import click

from essaymark import __version__
from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.system.processes import collect_rarely
from essaymark_cli.console import INTERRUPTED, UNAVAILABLE, UNUSABLE_INPUT, say

COMMANDS_BY_MODULE = {
    "administrations": "status receipts cancel retry rescore compare release delete",
    "doctor": "doctor",
    "evaluation": "evaluate study",
    "events": "events webhooks",
    "knowledge": "knowledge",
    "models": "train models encoders",
    "ratings": "ratings",
    "results": "results",
    "scoring": "submit score",
    "servers": "up migrate backup restore",
    "tenants": "keys tenants",
}
_MODULE_OF = {
    name: module for module, names in COMMANDS_BY_MODULE.items() for name in names.split()
}


class MainGroup(click.Group):
    """Imports only the module of the command that is asked for, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        return getattr(import_module(f"essaymark_cli.commands.{_MODULE_OF[cmd_name]}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnavailableError as error:
            _fail(str(error), UNAVAILABLE)
        except EssaymarkError as error:
            _fail(str(error), UNUSABLE_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            _fail(f"{where}{error.strerror or error}", UNUSABLE_INPUT)
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(INTERRUPTED)


def _fail(message: str, code: int) -> NoReturn:
    say(f"Error: {message}")
    raise click.exceptions.Exit(code)


@click.group(cls=MainGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="essaymark")
def main() -> None:
    """Score essays in bulk, with every score explained.

    \b
    Example:
      essaymark submit examples/essays.csv

    \b
    Exit codes:
      0 done  1 unusable input  2 wrong usage  3 some essays failed
      4 a server or download is unavailable  130 interrupted
    """
    collect_rarely()
