"""How scores agree with raters, and how the two papers' measures relate to them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark.errors import counted
from essaymark.records.prompts import read_prompts
from essaymark_cli import options
from essaymark_cli.console import print_table, printable, progress_bars, say, show, warn
from essaymark_cli.options import EXISTING_FILE, EXISTING_PATH, example

if TYPE_CHECKING:
    from essaymark.evaluation import Agreement, Evaluation
    from essaymark.evaluation.records import LevelAgreement
    from essaymark.files import Reading
    from essaymark.records.essays import Essay
    from essaymark.training.study.findings import Study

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
_SHOWN_BANDS = ("dissociated", "mild")


@click.command()
@example(
    "essaymark evaluate scores.csv --machine raw_score --human rater1 \\\n"
    "      --human2 rater2 --by gender --min 1 --max 6 --out report"
)
@click.option("--machine", metavar="COL", required=True, help="Column of machine scores.")
@click.option("--human", metavar="COL", required=True, help="Column of human scores.")
@click.option(
    "--human2",
    metavar="COL",
    multiple=True,
    help="Column of a second rater's scores. Repeat it for further raters.",
)
@click.option("--by", metavar="COL", multiple=True, help="Column of subgroups. May be repeated.")
@click.option("--prompt", metavar="COL", help="Column of prompt IDs, if it has an unusual name.")
@click.option("--pool", is_flag=True, help="Treat prompts that share a stated scale as one.")
@click.option(
    "--prompts", type=EXISTING_FILE, help="JSON file that gives each prompt's scale and levels."
)
@click.option("--min", "lowest", type=float, metavar="N", help="Lowest score of the scale.")
@click.option("--max", "highest", type=float, metavar="N", help="Highest score of the scale.")
@click.option(
    "--step",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Step of that scale. Default: what the human scores show.",
)
@options.report_folder()
@options.json
@options.table_file
def evaluate(
    file: Path,
    machine: str,
    human: str,
    human2: tuple[str, ...],
    by: tuple[str, ...],
    prompt: str | None,
    pool: bool,
    prompts: Path | None,
    lowest: float | None,
    highest: float | None,
    step: float | None,
    out: Path | None,
    sheet: str | None,
    encoding: str | None,
) -> None:
    """Report how well any machine's scores agree with raters, and how fairly.

    FILE has a row for each essay, and needs no texts. Give the machine's unrounded
    scores if you have them: in essaymark's results they are raw_score.
    """
    from essaymark import files
    from essaymark.evaluation.score_file import Bounds, ScoreColumns, evaluate_table

    bounds = None
    if lowest is not None and highest is not None:
        bounds = Bounds(lowest, highest, step)
    elif (lowest, highest, step) != (None, None, None):
        raise click.UsageError("To state a scale, give both --min and --max.")
    if pool and not (bounds or prompts):
        raise click.UsageError("--pool needs the scale that the prompts share: --min and --max.")
    columns = ScoreColumns(machine, human, human2, by, prompt, pool)
    with files.open_source(file) as source:
        table = files.read_table(source, columns.names, sheet, encoding)
        evaluation = evaluate_table(
            table, columns, read_prompts(prompts) if prompts else {}, bounds
        )
    for note in table.notes:
        say(note)
    deliver_evaluation(evaluation, out, source.name)


def deliver_evaluation(evaluation: "Evaluation", out: Path | None, title: str) -> None:
    show(evaluation, print_evaluation)
    if out:
        from essaymark.evaluation import EvaluationReport
        from essaymark.reports import write_evaluation

        page = write_evaluation(out, EvaluationReport(evaluation), title)
        say(f"Wrote the report to {page}")


def print_evaluation(evaluation: "Evaluation") -> None:
    from essaymark.evaluation import wording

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


def _figures(agreement: "Agreement | LevelAgreement", names: Sequence[str]) -> list[float | None]:
    values = ((name, getattr(agreement, name)) for name in names)
    return [
        value and round(value, 1 if name in ("exact", "adjacent") else 3) for name, value in values
    ]


@click.command()
@example("essaymark study rated.csv --out study")
@options.report_folder(required=True)
@click.option("--score", metavar="COL", help="Column of human scores, if it has an unusual name.")
@click.option(
    "--compare",
    metavar="FILE",
    multiple=True,
    type=EXISTING_PATH,
    help="Other texts to draw in Figure 1: an essay file or a folder. May be repeated.",
)
@click.option(
    "--model",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The model for base scores, or a starter by name.  [default: starter]",
)
@options.prompts
@options.pack
@options.jobs
@options.json
@options.essay_file
def study(
    file: Path,
    reading: "Reading",
    out: Path,
    score: str | None,
    compare: tuple[Path, ...],
    model: Path | None,
    prompts: Path | None,
    pack: Path | None,
    jobs: int,
) -> None:
    """Repeat the two papers' analyses on your rated essays.

    Shows how word association and the use of facts relate to the human scores, and whether HAT
    improves a base score. That is another engine's score, from --base-score, or else a model's
    without its word association term.
    """
    from essaymark import files
    from essaymark.knowledge import open_pack
    from essaymark.scorer import Scorer
    from essaymark.training.data import Columns, read_rated
    from essaymark.training.study.findings import conduct_study
    from essaymark.training.study.observations import observe, profile_collection
    from essaymark.training.study.report import describe_sources, write_study

    files.check_output(out / "left_out.csv")
    with files.open_source(file) as source:
        table = files.read_essays(source, reading)
        rated = read_rated(table, Columns(score))
    options.say_how_read(table.report())
    others = {str(path): _essays(path) for path in compare}
    given = any(each.essay.base_score is not None for each in rated.essays)
    base = None if given and not model else Scorer(model, prompts=prompts)
    if prompts and base is None:
        warn("--prompts is ignored, since the file gives the base scores.")
    knowledge = open_pack(pack)

    with progress_bars() as progress:
        observations, left_out = observe(rated, knowledge, base, jobs, progress)
        collections = {
            name: profile_collection(name, essays, knowledge, jobs, progress)
            for name, essays in others.items()
        }
    findings = conduct_study(observations, collections)
    sources = describe_sources(knowledge, base)
    report = write_study(out, findings, observations, left_out, source.name, sources)

    show(findings, _print_study)
    for note in findings.notes:
        say(note)
    if left_out:
        warn(f"Left out {counted(len(left_out), 'row')}; {out / 'left_out.csv'} says why.")
    say(f"Wrote the report to {report}")


def _essays(path: Path) -> list["Essay"]:
    from essaymark import files

    with files.open_source(path) as source:
        rows = list(files.read_essays(source))
    if rejected := [row for row in rows if isinstance(row, files.Rejection)]:
        first = rejected[0]
        warn(
            f"Left out {counted(len(rejected), 'row')} of {path}. Row {first.row}: {first.reason}."
        )
    return [row.essay for row in rows if isinstance(row, files.EssayRow)]


def _print_study(findings: "Study") -> None:
    click.echo(f"Studied {counted(findings.essays, 'essay')}.")
    if findings.correlations:
        click.echo("\nCorrelations with the human score:")
        print_table(
            ["Prompt", "Essays", "HAT", "Dis-associated", "Mildly associated"],
            [
                [each.prompt_id, each.essays, each.hat, *map(each.bands.get, _SHOWN_BANDS)]
                for each in findings.correlations
            ],
        )
    if outcomes := findings.augmentation.outcomes:
        click.echo("\nAdded to the base score, on prompts that the regression has not seen:")
        print_table(
            ["Feature", "Trials", "Base r", "With it", "Better in", "W", "p"],
            [[o.feature, o.trials, o.base, o.augmented, o.improved, o.w, o.p] for o in outcomes],
        )
