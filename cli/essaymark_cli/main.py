"""The `essaymark` command. Each module in `commands` holds the command of the same name."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from essaymark import __version__
from essaymark.errors import EssaymarkError
from essaymark_cli import commands


class Commands(click.Group):
    """Imports only the command that is asked for, and turns our errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EssaymarkError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="essaymark")
def main() -> None:
    """Score essays in bulk, with every score explained.

    \b
    Example:
      essaymark submit examples/essays.csv
    """
