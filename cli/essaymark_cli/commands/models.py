"""Training models, registering them with the service, and the weights that deep ones need."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from essaymark.errors import counted
from essaymark.records.prompts import Prompt, Scale, read_prompts
from essaymark.service.review.documents import RatedText
from essaymark.system.settings import read_settings
from essaymark_cli import options
from essaymark_cli.commands.evaluation import print_evaluation
from essaymark_cli.connection import connect
from essaymark_cli.console import (
    print_json,
    print_table,
    printable,
    progress_bars,
    say,
    show,
    show_rows,
    wants_json,
    warn,
)
from essaymark_cli.options import EXISTING_FILE, FILE, FOLDER, example

if TYPE_CHECKING:
    from essaymark.evaluation import Evaluation
    from essaymark.files import Reading
    from essaymark.training.data import Columns, RatedFile, Recipe

CAUTIONS_SHOWN = 5


@click.command()
@example(
    "essaymark train rated.csv --prompts prompts.json --out placement.model",
    "essaymark train --administration spring --calibrate starter --out spring.model",
)
@click.option("--out", metavar="MODEL", required=True, type=FILE, help="Where to write the model.")
@click.option(
    "--administration",
    "administrations",
    metavar="NAME",
    multiple=True,
    help="In the place of FILE, train on the essays and ratings that the service holds.",
)
@click.option("--score", metavar="COL", help="Column of human scores.  [default: score]")
@click.option("--trait", "traits", metavar="COL", multiple=True, help="A trait to score as well.")
@options.prompts
@click.option("--min", "lowest", type=float, help="The lowest score, where no prompt states it.")
@click.option("--max", "highest", type=float, help="The highest score.")
@click.option("--step", type=float, help="The gap between scale points.  [default: 1]")
@click.option("--generic", is_flag=True, help="One scorer for any prompt, not one for each.")
@click.option(
    "--deep",
    is_flag=True,
    help="Read with a pretrained encoder too: slower, and best for learners and adults.",
)
@click.option("--transparent", is_flag=True, help="A linear model on named features alone.")
@click.option(
    "--without",
    metavar="GROUP",
    multiple=True,
    help="Leave out a group, such as content, word_association or facts.",
)
@click.option(
    "--calibrate",
    metavar="MODEL",
    type=click.Path(path_type=Path),
    help="Move this generic model, or a starter by name, onto these essays' scale.",
)
@click.option("--human2", metavar="COL", help="Column of a second rater's scores, for the report.")
@click.option("--by", metavar="COL", multiple=True, help="Column of subgroups, for the report.")
@click.option(
    "--report",
    metavar="DIR",
    type=FOLDER,
    help="Folder for the report and out-of-fold predictions.  [default: MODEL-report]",
)
@click.option("--note", "notes", metavar="TEXT", multiple=True, help="A caveat for every result.")
@click.option(
    "--forget-prompts", is_flag=True, help="Keep the prompts out of a generic model's file."
)
@options.knowledge
@options.jobs
@options.json
@partial(options.essay_file, required=False)
def train(
    file: Path | None,
    reading: "Reading",
    administrations: tuple[str, ...],
    out: Path,
    score: str | None,
    traits: tuple[str, ...],
    human2: str | None,
    by: tuple[str, ...],
    report: Path | None,
    jobs: int,
    **choices: Any,
) -> None:
    """Fit a model to rated essays, and report how it agrees with the raters.

    FILE has a text and a score for each essay, and a prompt_id if there are several prompts.
    """
    from essaymark import files
    from essaymark.training import report as reporting
    from essaymark.training.data import Columns, read_rated
    from essaymark.training.trainer import Trainer

    if bool(file) == bool(administrations):
        raise click.UsageError("Give either FILE or --administration.")
    recipe = _recipe(has_base_score=bool(reading.base_score), **choices)
    report = report or out.with_name(f"{out.stem}-report")
    if files.is_stdout(out) or report.resolve().is_relative_to(out.resolve()):
        raise click.UsageError("--out must name a file, and --report a folder apart from it.")
    reporting.check_folder(report)
    files.check_writable(out)
    columns, on_ratings = Columns(score, traits, human2, by), list[str]()
    if file:
        with files.open_source(file) as source:
            essays = files.read_essays(source, reading)
            rated = read_rated(essays, columns)
        options.say_how_read(essays.report())
    else:
        rated, recipe, on_ratings = _from_service(administrations, reading, columns, recipe)
    with progress_bars() as progress:
        training = Trainer(recipe, read_settings().home / "encodings").train(rated, jobs, progress)
    with files.open_output(out) as opened:
        opened.write(training.model.to_bytes())

    found = reporting.report_on(training, on_ratings)
    page = reporting.write_report(report, f"Model {out.name}, cross-validated", training, found)
    overall, evaluations, fast = found.evaluation, found.traits, found.fast
    cautions = found.cautions
    if wants_json():
        details = {"traits": evaluations, "model": training.model.describe(), "cautions": cautions}
        details |= {"fast": fast} if fast else {}
        print_json(asdict(overall) | details | {"out": out, "report": page})
    else:
        print_evaluation(overall)
        for trait, evaluation in evaluations.items():
            agreement = "undefined" if evaluation.qwk is None else f"{evaluation.qwk:.3f}"
            click.echo(
                printable(f"Trait {trait}: QWK {agreement}, {counted(evaluation.n, 'essay')}")
            )
        if fast:
            _print_side_by_side(fast, evaluations, overall)
    for caution in cautions[:CAUTIONS_SHOWN]:
        warn(caution)
    if len(cautions) > CAUTIONS_SHOWN:
        say(f"The report has {counted(len(cautions) - CAUTIONS_SHOWN, 'more warning')}.")
    say(f"Wrote the model {out} (version {training.model.version})")
    say(f"Wrote {page}, and the out-of-fold predictions in {report / reporting.PREDICTIONS_FILE}")


def _from_service(
    names: tuple[str, ...], reading: "Reading", columns: "Columns", recipe: "Recipe"
) -> tuple["RatedFile", "Recipe", list[str]]:
    """The rated essays, the recipe with their prompts, and cautions on the ratings."""
    from essaymark.training import administration

    for_files = {"score": columns.score, "human2": columns.human2} | {
        name: getattr(reading, name) for name in ("id", "text", "prompt", "sheet", "encoding")
    }
    if given := [name for name, value in for_files.items() if value]:
        raise click.UsageError(f"--{given[0]} is for a FILE, not for --administration.")
    texts: list[RatedText] = []
    prompts: list[Prompt] = []
    with connect() as client:
        for name in dict.fromkeys(names):
            rated = list(client.rated_essays(name))
            total = counted(client.status(name).total, "essay")
            say(f"Administration {name}: people have scored {len(rated):,} of its {total}.")
            texts += rated
            prompts += client.prompts(name).values()
    if reading.prompt_id:
        texts = administration.on_prompt(texts, reading.prompt_id)
        say(f"Of those, {len(texts):,} answer prompt {reading.prompt_id}.")
    return (
        administration.rated_file(texts, columns.traits, columns.by, recipe),
        administration.with_held_prompts(recipe, prompts, texts),
        list(administration.cautions(texts, columns.traits, recipe)),
    )


def _print_side_by_side(
    fast: dict[str, "Evaluation"], traits: dict[str, "Evaluation"], overall: "Evaluation"
) -> None:
    pairs = {name: (figures, traits.get(name, overall)) for name, figures in fast.items()}
    click.echo()
    print_table(
        ("rating", "fast QWK", "deep QWK", "fast r", "deep r"),
        ((name, ours.qwk, deep.qwk, ours.r, deep.r) for name, (ours, deep) in pairs.items()),
    )


def _recipe(
    has_base_score: bool,
    prompts: Path | None,
    lowest: float | None,
    highest: float | None,
    step: float | None,
    generic: bool,
    deep: bool,
    transparent: bool,
    without: tuple[str, ...],
    calibrate: Path | None,
    notes: tuple[str, ...],
    forget_prompts: bool,
    knowledge: Path | None,
) -> "Recipe":
    from essaymark.model import Model
    from essaymark.training.data import Recipe

    if transparent and has_base_score:
        raise click.UsageError("--base-score replaces the base that --transparent would fit.")
    scale = None
    if (lowest, highest, step) != (None, None, None):
        if lowest is None or highest is None:
            raise click.UsageError("A scale needs both --min and --max.")
        try:
            scale = Scale(lowest, highest, 1 if step is None else step)
        except ValueError as error:
            raise click.UsageError(f"Check --min, --max and --step: {error}.") from error
    return Recipe(
        kind="transparent" if transparent else "base_score" if has_base_score else "default",
        generic=generic,
        deep=deep,
        without=frozenset(without),
        prompts=read_prompts(prompts) if prompts else {},
        keep_prompts=not forget_prompts,
        scale=scale,
        notes=notes,
        pack=str(knowledge.resolve()) if knowledge else None,
        calibrate=Model.read(calibrate) if calibrate else None,
    )


@click.group()
@example("essaymark models add rubric.model --name rubric")
def models() -> None:
    """Register and list the service's models."""


@models.command()
@example("essaymark models add rubric.model --name rubric")
@click.argument("file", type=EXISTING_FILE)
@click.option("--name", metavar="NAME", help="Default: the file's name without its extension.")
@click.option("--replace", is_flag=True, help="Take over the name; earlier runs keep their model.")
@options.json
def add(file: Path, name: str | None, replace: bool) -> None:
    """Register a model made by `essaymark train`.

    Load any pack that it was trained with first. From then on, each new administration must name
    its model.
    """
    with connect() as client:
        model = client.add_model(name or file.stem, file, replace=replace)
    say(f"Registered {model.name} (version {model.version}). Submit with --model {model.name}.")
    show(model)


@models.command("list")
@example("essaymark models list --json")
@options.json
def list_models() -> None:
    """List the registered models."""
    with connect() as client:
        registered = client.models()
    rows = ((m.name, m.version, m.kind, m.registered_at) for m in registered)
    show_rows(registered, ("name", "version", "kind", "registered"), rows)


@models.command()
@example("essaymark models get rubric --out rubric.model")
@click.argument("name")
@click.option("--out", required=True, type=FILE)
def get(name: str, out: Path) -> None:
    """Fetch a registered model's file, for `score` or `train --calibrate`."""
    from essaymark.files import open_output

    with connect() as client, open_output(out) as file:
        file.write(client.model_file(name))
    say(f"Wrote {out}")


@click.command()
@example("essaymark encoders", "essaymark encoders /media/usb/encoders")
@click.argument("folder", required=False, type=FOLDER)
def encoders(folder: Path | None) -> None:
    """Download the pretrained weights that deep models need.

    With no FOLDER, make them ready on this machine now, and not on first use. With one, save them
    there for machines with no network: copy it over, and set ESSAYMARK_ENCODERS to it.
    """
    from essaymark.analysis.pretrained import weights

    if folder is None:
        from essaymark.analysis.pretrained.__main__ import prepare

        prepare()
        say(f"Deep models are ready to run, from {weights.downloads_folder()}")
        return
    for model in weights.MODELS:
        weights.download(model, folder)
    say(f"The weights are in {folder}. Where they are needed, set ESSAYMARK_ENCODERS to a copy.")
