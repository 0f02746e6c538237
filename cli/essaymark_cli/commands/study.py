from pathlib import Path
from typing import TYPE_CHECKING

import click

from essaymark_cli.console import (
    counted,
    json_option,
    print_json,
    print_table,
    progress_bars,
    say,
    warn,
)
from essaymark_cli.knowledge.looking import knowledge_option
from essaymark_cli.options import essay_file, report_folder, say_how_read
from essaymark_cli.scoring_options import jobs_option, prompts_option

if TYPE_CHECKING:
    from essaymark.files import Reading
    from essaymark.records.essays import Essay
    from essaymark.training.study.findings import Study

_SHOWN_BANDS = ("dissociated", "mild")


@click.command()
@report_folder(required=True)
@click.option("--score", metavar="COL", help="Column of human scores, if it has an unusual name.")
@click.option(
    "--compare",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Other texts to draw in Figure 1: an essay file or a folder. May be repeated.",
)
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The model for base scores.  [default: the starter]",
)
@prompts_option
@knowledge_option
@jobs_option
@json_option
@essay_file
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
    as_json: bool,
) -> None:
    """Repeat the two papers' analyses on your rated essays.

    Shows how word association and the use of facts relate to the human scores, and whether HAT
    improves a base score. That is another engine's score, from --base-score, or else a model's
    without its word association term.

    \b
    Example:
      essaymark study rated.csv --out study
    """
    from essaymark import files
    from essaymark.knowledge import open_pack
    from essaymark.scorer import Scorer
    from essaymark.training.data import Columns, read_rated
    from essaymark.training.study.findings import conduct_study
    from essaymark.training.study.measuring import observe, profile_collection
    from essaymark.training.study.report import describe_sources, write_study

    files.check_output(out / "left_out.csv")
    with files.open_source(file) as source:
        table = files.read_essays(source, reading)
        rated = read_rated(table, Columns(score))
    say_how_read(table.report())
    others = {str(path): _essays(path) for path in compare}
    given = any(each.essay.base_score is not None for each in rated.essays)
    base = None if given and not model else Scorer(model, prompts=prompts)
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

    if as_json:
        print_json(findings)
    else:
        _print_summary(findings)
    for note in findings.notes:
        say(note)
    if left_out:
        warn(f"Left out {counted(len(left_out), 'row')}; {out / 'left_out.csv'} says why.")
    say(f"Wrote the report to {report}")


def _essays(path: Path) -> list["Essay"]:
    from essaymark import files

    with files.open_source(path) as source:
        rows = files.read_essays(source)
        return [row.essay for row in rows if isinstance(row, files.EssayRow)]


def _print_summary(findings: "Study") -> None:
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
