"""How commands talk: data on stdout, messages and progress on stderr.

Nothing here reads markup, so that users' names and IDs are shown as they are.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

import click
import msgspec

from essaymark.system.processes import Progress

# Exit codes. click gives 2 for wrong usage.
UNUSABLE_INPUT = 1
SOME_NOT_SCORED = 3
"""An essay failed or was cancelled, or every row was rejected."""
UNAVAILABLE = 4
INTERRUPTED = 130

SECONDS_BETWEEN_PLAIN_LINES = 10
JSON_KEY = "essaymark.json"

Shown = TypeVar("Shown")

_open_bars: list[Any] = []
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that none can steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    _clear_bars()
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


def wants_json() -> bool:
    """Whether the running command was given --json."""
    return click.get_current_context().meta.get(JSON_KEY, False)


def show(outcome: Shown, print_text: Callable[[Shown], object] | None = None) -> None:
    """A command's outcome: as JSON under --json, and otherwise as text, if it has any."""
    if wants_json():
        print_json(outcome)
    elif print_text:
        print_text(outcome)


def show_rows(records: object, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show(records, lambda _: print_table(headings, rows))


def print_json(value: object) -> None:
    """One line of JSON on stdout; records and paths are welcome."""
    if sys.stdout.isatty():
        _clear_bars()
    click.echo(msgspec.json.encode(value, enc_hook=str))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, show_headings: bool = True
) -> None:
    """Aligned columns, a row a line, never cut short. Columns of numbers align right."""
    values = list(rows)
    columns = [
        _column(heading, [row[index] for row in values]) for index, heading in enumerate(headings)
    ]
    heading, *lines = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    _clear_bars()
    if show_headings:
        click.secho(heading, bold=True)
    if lines:
        click.echo("\n".join(lines))


def _column(heading: str, values: list[object]) -> list[str]:
    cells = [printable(heading), *map(_cell, values)]
    if any(isinstance(value, float) and not value.is_integer() for value in values):
        decimals = max(len(cell.partition(".")[2]) for cell in cells[1:])
        cells[1:] = (f"{v:.{decimals}f}" if _is_number(v) else _cell(v) for v in values)
    numeric = any(map(_is_number, values)) and all(v is None or _is_number(v) for v in values)
    width = max(map(len, cells))
    return [cell.rjust(width) if numeric else cell.ljust(width) for cell in cells]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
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

    def advance(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(printable(stage), total=total, count="")
        bars.update(tasks[stage], completed=done, total=total, count=_count(done, total))
        bars.start()

    _open_bars.append(bars)
    try:
        yield advance
    finally:
        _open_bars.remove(bars)
        bars.stop()


def _clear_bars() -> None:
    """Takes the bars off the screen, so that they cannot draw over what is printed next."""
    for bars in _open_bars:
        if bars.live.is_started:
            bars.stop()


def _plain_lines() -> Progress:
    last_line = time.monotonic()

    def advance(stage: str, done: int, total: int | None) -> None:
        nonlocal last_line
        if done != total and time.monotonic() - last_line >= SECONDS_BETWEEN_PLAIN_LINES:
            last_line = time.monotonic()
            say(f"{stage}: {_count(done, total)}")

    return advance


def _count(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,} of {total:,}"
