"""What several commands share: options, kinds of path, and examples in help."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark.system.processes import available_cores
from essaymark_cli.console import JSON_KEY, say

if TYPE_CHECKING:
    from essaymark.service.protocol import FileReport

Command = Callable[..., Any]

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def example(*lines: str) -> Callable[[Command], Command]:
    """Ends a command's help with these lines, which click is told not to rewrap."""

    def add(command: Command) -> Command:
        heading = "Examples:" if len(lines) > 1 else "Example:"
        command.__doc__ = f"{inspect.getdoc(command)}\n\n\b\n" + "\n  ".join([heading, *lines])
        return command

    return add


def table_file(command: Command, required: bool = True) -> Command:
    """The FILE argument, with --sheet and --encoding."""
    return decorated(
        command,
        click.argument(
            "file", required=required, type=click.Path(exists=True, allow_dash=True, path_type=Path)
        ),
        click.option("--sheet", metavar="NAME", help="The worksheet, if several hold tables."),
        click.option(
            "--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."
        ),
    )


def essay_file(command: Command, required: bool = True) -> Command:
    """The FILE argument and the options that name its columns, passed as `file` and `reading`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **options: Any) -> Any:
        from essaymark.files import Reading

        out, file = options.get("out"), options["file"]
        if out and file and out.is_file() and file.exists() and out.samefile(file):
            raise click.UsageError(f"--out would overwrite the essays in {out}; name another file.")
        reading = Reading(**{name: options.pop(name) for name in Reading.__struct_fields__})
        return command(*args, reading=reading, **options)

    return decorated(
        with_reading,
        click.option(
            "--id",
            metavar="COL",
            multiple=True,
            help="Column of essay IDs. Repeat it to join several, such as student and prompt.",
        ),
        click.option(
            "--text",
            metavar="COL",
            help="Column of essay texts: its name, the start of it, or its number.",
        ),
        click.option("--prompt", metavar="COL", help="Column of prompt IDs."),
        click.option("--prompt-id", metavar="ID", help="The prompt that every essay answers."),
        click.option("--base-score", metavar="COL", help="Column of another engine's scores."),
        functools.partial(table_file, required=required),
    )


def say_how_read(report: "FileReport") -> None:
    say(report.summary())
    for note in report.notes:
        say(f"  {note}")


def report_folder(*, required: bool = False) -> Callable[[Command], Command]:
    return click.option(
        "--out",
        metavar="DIR",
        required=required,
        type=FOLDER,
        help="Folder for the HTML report and its tables as CSV.",
    )


def _writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Checked before any work is done."""
    if path is not None:
        from essaymark.files import check_output

        check_output(path)
    return path


def _note_json(context: click.Context, option: click.Parameter, given: bool) -> None:
    context.meta[JSON_KEY] = given


def decorated(command: Command, *decorators: Callable[[Command], Command]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


json = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_note_json,
    help="Print JSON instead of text.",
)
results_file = click.option(
    "--out",
    metavar="FILE",
    type=click.Path(allow_dash=True, path_type=Path),
    callback=_writable,
    help="Where to write results: .csv or .xlsx for a row per essay, .jsonl for everything.",
)
writer_pages = click.option(
    "--writer-pages",
    metavar="DIR",
    type=FOLDER,
    help="Also write a page for each writer: the score, feedback and marks, and no advisories.",
)
prompts = click.option(
    "--prompts",
    metavar="FILE",
    type=EXISTING_FILE,
    help="A JSON list of prompts, with their texts, passages and scales.",
)
knowledge = click.option(
    "--knowledge",
    metavar="PACK",
    type=click.Path(path_type=Path),
    help="Pair counts and extractions.  [default: the model's own, or the starter's]",
)
jobs = click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 256),
    default=available_cores,
    help="Processes to run.  [default: one for each core]",
)
pack = click.option(
    "--knowledge",
    "pack",
    metavar="PACK",
    type=EXISTING_PATH,
    help="A knowledge pack's folder.  [default: the starter]",
)
tenant = click.option(
    "--tenant", metavar="T", help="Default: your key's. Admins of `default` may name another."
)
subgroups = click.option(
    "--by", metavar="COL", multiple=True, help="A column of subgroups in the essay file."
)
no_wait = click.option("--no-wait", is_flag=True, help="Return as soon as the essays are queued.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
force = click.option("--force", is_flag=True, help="Even though a welfare concern is open.")
