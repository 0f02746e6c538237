"""What a rescore changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark_cli.commands.ratings.review import deliver_sheet
from essaymark_cli.connection import connect
from essaymark_cli.console import counted, json_option, print_json, print_table, printable, say
from essaymark_cli.options import results_file

if TYPE_CHECKING:
    from essaymark.service.review.documents import Comparison, Movement, Moves

ESSAYS_SHOWN = 100


@click.command()
@click.argument("administration")
@click.option(
    "--runs",
    type=(int, int),
    metavar="A B",
    help="The earlier run and the later. Default: before and after the latest rescore.",
)
@click.option("--by", metavar="COL", multiple=True, help="A column of subgroups in the essay file.")
@results_file
@json_option
def compare(
    administration: str,
    runs: tuple[int, int] | None,
    by: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Show how many scores, final scores and levels differ between two runs, and which.

    \b
    Example:
      essaymark compare spring --runs 1 2 --by gender --out moved.xlsx
    """
    from msgspec.structs import replace

    from essaymark.service.review.sheets import moved_sheet

    with connect() as client:
        comparison = client.compare(administration, runs or (), by=by)
        moved = client.moved_essays(administration, comparison.runs)
        if out:
            deliver_sheet(moved, moved_sheet, out, as_json)
        if out and str(out) == "-":
            return
        if as_json:
            print_json(comparison if out else replace(comparison, essays=tuple(moved)))
            return
    click.echo(summary(comparison))
    for note in comparison.notes:
        click.echo(printable(note))
    for heading, groups in [("prompt", comparison.prompts), *comparison.subgroups.items()]:
        _print_groups(heading, groups)
    if comparison.moved and not out:
        click.echo()
        print_table(*moved_sheet(comparison.essays[:ESSAYS_SHOWN]))
        if comparison.moved > ESSAYS_SHOWN:
            say(f"And {comparison.moved - ESSAYS_SHOWN:,} more; --out FILE writes them all.")


def summary(comparison: "Comparison") -> str:
    total, (before, after) = comparison.total, comparison.runs
    return (
        f"From run {before} to run {after}, of {counted(total.essays, 'essay')}: "
        f"{counted(total.scores.moved, 'machine score')}, "
        f"{counted(total.final_scores.moved, 'final score')} and "
        f"{counted(total.levels.moved, 'level')} moved."
    )


def _print_groups(heading: str, groups: Sequence["Movement"]) -> None:
    def shown(moves: "Moves") -> str:
        return f"{moves.moved:,} ({moves.up:,} up, {moves.down:,} down)" if moves.moved else "0"

    click.echo()
    print_table(
        (heading, "essays", "scores moved", "final scores moved", "levels moved"),
        ([g.name, g.essays, *map(shown, (g.scores, g.final_scores, g.levels))] for g in groups),
    )
