from pathlib import Path

import click

from essaymark_cli.console import json_option, print_json, say
from essaymark_cli.options import report_folder, table_file


@click.command()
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
    "--prompts",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="JSON file that gives each prompt's scale and levels.",
)
@click.option("--min", "lowest", type=float, metavar="N", help="Lowest score of the scale.")
@click.option("--max", "highest", type=float, metavar="N", help="Highest score of the scale.")
@click.option(
    "--step",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Step of that scale. Default: what the human scores show.",
)
@report_folder()
@json_option
@table_file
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
    as_json: bool,
    sheet: str | None,
    encoding: str | None,
) -> None:
    """Report how well any machine's scores agree with raters, and how fairly.

    FILE has a row for each essay, and needs no texts. Give the machine's unrounded
    scores if you have them: in essaymark's results they are raw_score.

    \b
    Example:
      essaymark evaluate scores.csv --machine raw_score --human rater1 \\
          --human2 rater2 --by gender --min 1 --max 6 --out report
    """
    from essaymark import files
    from essaymark.evaluation.score_file import Bounds, ScoreColumns, evaluate_table
    from essaymark.records.prompts import read_prompts
    from essaymark_cli.evaluation_summary import print_evaluation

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

    if as_json:
        print_json(evaluation)
    else:
        print_evaluation(evaluation)
    if out:
        from essaymark.reports import write_evaluation

        say(f"Wrote the report to {write_evaluation(out, evaluation, source.name)}")
