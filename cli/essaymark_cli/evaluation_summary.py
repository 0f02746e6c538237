"""An evaluation as the terminal shows it."""

from collections.abc import Sequence

import click

from essaymark.evaluation import Agreement, Evaluation, wording
from essaymark.evaluation.records import LevelAgreement
from essaymark_cli.console import print_table, printable

MAX_CONCERNS = 10

_HEADINGS = {
    "qwk": "QWK",
    "r": "r",
    "smd": "SMD",
    "exact": "exact %",
    "adjacent": "adjacent %",
    "kappa": "kappa",
}
_WITH_SECOND_RATER = {"prmse": "PRMSE", "rater_qwk": "raters' QWK"}
_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}


def print_evaluation(evaluation: Evaluation) -> None:
    click.secho(f"{wording.headline(evaluation)}.", bold=True, fg=_COLOURS[evaluation.verdict])
    click.echo(wording.tally(evaluation))
    concerns = wording.concerns(evaluation)
    for concern in concerns[:MAX_CONCERNS]:
        click.echo(f"  {printable(concern)}")
    if len(concerns) > MAX_CONCERNS:
        click.echo(f"  And {len(concerns) - MAX_CONCERNS} more.")

    headings = _HEADINGS | (_WITH_SECOND_RATER if evaluation.rater_n > 1 else {})
    rows = [
        [prompt.prompt_id or "-", str(prompt.scale), *_figures(prompt, ["n", *headings])]
        for prompt in evaluation.prompts
    ]
    if len(rows) > 1:
        rows.append(["mean", "", *_figures(evaluation, ["n", *headings])])
    click.echo()
    print_table(["prompt", "scale", "essays", *headings.values()], rows)
    placed = [
        [prompt.prompt_id or "-", *_figures(levels, ["exact", "qwk", "too_high", "too_low"])]
        for prompt in evaluation.prompts
        if (levels := prompt.levels)
    ]
    if placed:
        click.echo()
        print_table(["prompt", "same level %", "level QWK", "placed too high", "too low"], placed)
    for column in evaluation.subgroups:
        click.echo()
        print_table(
            [printable(column.column), "essays", "DSM", *headings.values()],
            ([group.name, *_figures(group, ["n", "dsm", *headings])] for group in column.groups),
        )

    click.echo(f"\nUsed {evaluation.n:,} of {evaluation.rows:,} rows.")
    for reason, count in evaluation.left_out.items():
        click.echo(f"  {count:,} left out: {printable(reason)}")
    if "prmse" in evaluation.undefined:
        click.echo(f"No PRMSE: {evaluation.undefined['prmse']}.")
    if evaluation.trait_overlap:
        click.echo(wording.trait_overlap(evaluation.trait_overlap))
    for note in evaluation.notes:
        click.echo(printable(note))


def _figures(agreement: Agreement | LevelAgreement, names: Sequence[str]) -> list[float | None]:
    values = ((name, getattr(agreement, name)) for name in names)
    return [
        value and round(value, 1 if name in ("exact", "adjacent") else 3) for name, value in values
    ]
