"""The `essaymark` command."""

from typing import Any, NoReturn

import click

from essaymark import __version__
from essaymark.errors import EssaymarkError, UnavailableError
from essaymark.system.processes import collect_rarely
from essaymark_cli.commands import (
    administrations,
    doctor,
    evaluation,
    events,
    knowledge,
    models,
    ratings,
    results,
    scoring,
    servers,
    tenants,
)
from essaymark_cli.console import INTERRUPTED, UNAVAILABLE, UNUSABLE_INPUT, say

COMMANDS = [
    *(scoring.submit, scoring.score, results.results, ratings.ratings),
    *administrations.COMMANDS,
    *(models.train, models.models, models.encoders, evaluation.evaluate, evaluation.study),
    *(knowledge.knowledge, tenants.keys, tenants.tenants, events.events, events.webhooks),
    *(servers.up, servers.migrate, servers.backup, servers.restore, doctor.doctor),
]


class MainGroup(click.Group):
    """Turns our errors into messages and exit codes."""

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


@click.group(
    cls=MainGroup, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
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
