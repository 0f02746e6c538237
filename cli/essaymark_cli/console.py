"""How commands talk: data on stdout, messages and progress on stderr.

Nothing here reads markup, so that users' names and IDs are shown as they are.
"""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from essaymark.progress import Progress

SECONDS_BETWEEN_PLAIN_LINES = 10

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that none can steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def counted(number: int, noun: str) -> str:
    """Such as `1 essay` or `2,500 essays`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_json(value: object) -> None:
    """One line of JSON on stdout; records and paths are welcome."""
    import msgspec

    click.echo(msgspec.json.encode(value, enc_hook=str))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, err: bool = False
) -> None:
    """Aligned columns, a row a line, never cut short. Columns of numbers align right."""
    values = list(rows)
    numeric = [
        all(row[column] is None or isinstance(row[column], int | float) for row in values)
        for column in range(len(headings))
    ]
    lines = [list(headings), *([_cell(value) for value in row] for row in values)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None, err=err)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").removesuffix(".")
    return printable(" ".join(str(value).splitlines()))


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar per stage on a terminal; elsewhere a plain line now and then."""
    if not sys.stderr.isatty():
        yield _plain_lines()
        return

    from rich import progress as rich
    from rich.console import Console

    bars = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[count]}"),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
        transient=True,
    )
    tasks: dict[str, rich.TaskID] = {}

    def show(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(printable(stage), total=total, count="")
        bars.update(tasks[stage], completed=done, total=total, count=_count(done, total))

    with bars:
        yield show


def _plain_lines() -> Progress:
    last_line = time.monotonic()

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_PLAIN_LINES:
            last_line = time.monotonic()
            say(f"{stage}: {_count(done, total)}")

    return show


def _count(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,} of {total:,}"
