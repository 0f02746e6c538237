"""Options shared by the commands that read essay files and write results."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from essaymark_cli.console import say

if TYPE_CHECKING:
    from essaymark.service.protocol import FileReport

Command = Callable[..., Any]


def table_file(command: Command, required: bool = True) -> Command:
    """The FILE argument, with --sheet and --encoding."""
    return decorated(
        command,
        click.argument(
            "file", required=required, type=click.Path(exists=True, allow_dash=True, path_type=Path)
        ),
        click.option("--sheet", metavar="NAME", help="The worksheet, if several hold tables."),
        click.option(
            "--encoding",
            metavar="NAME",
            help="For text that is not UTF-8, UTF-16 or Windows-1252.",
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


def results_file(command: Command) -> Command:
    """--out, checked before any work is done."""
    return click.option(
        "--out",
        metavar="FILE",
        type=click.Path(allow_dash=True, path_type=Path),
        callback=_writable,
        help="Where to write results: .csv or .xlsx for a row per essay, .jsonl for everything.",
    )(command)


def writer_pages_folder(command: Command) -> Command:
    return click.option(
        "--writer-pages",
        metavar="DIR",
        type=click.Path(file_okay=False, path_type=Path),
        help="Also write a page for each writer: the score, feedback and marks, and no advisories.",
    )(command)


def report_folder(*, required: bool = False) -> Callable[[Command], Command]:
    return click.option(
        "--out",
        metavar="DIR",
        required=required,
        type=click.Path(file_okay=False, path_type=Path),
        help="Folder for the HTML report and its tables as CSV.",
    )


def _writable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        from essaymark.files import check_output

        check_output(path)
    return path


def decorated(command: Command, *decorators: Callable[[Command], Command]) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
