"""The out-of-fold predictions of a training, as evaluations and as a table."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from essaymark import files, reports
from essaymark.evaluation import Evaluation, Rated, evaluate
from essaymark.prompts import Scale
from essaymark.scoring.prompt_scorer import DECIMALS, SCORE, stated_scale, stretch
from essaymark.training.outcome import Training
from essaymark.training.ratings import RatedEssay
from essaymark.training.recipe import Recipe
from essaymark.training.scales import FEWEST_ESSAYS

PREDICTIONS_FILE = "predictions.csv"
ADVISED_ESSAYS = 300

_FIRST_COLUMNS = ("essay_id", "prompt_id", "human", "score", "raw_score", "fold", "left_out")


class OutOfFold(NamedTuple):
    rated: RatedEssay
    fold: int
    raw_scores: dict[str, float]
    scales: dict[str, Scale]


def out_of_fold(training: Training) -> Iterator[OutOfFold]:
    """Each essay's predictions, on the scales of its own prompt."""
    for lesson, _, raw_scores, _ in training.taught:
        pooled = {name: lesson.scale(name) for name in lesson.targets}
        for row, (example, prompt_id) in enumerate(
            zip(lesson.examples, lesson.prompt_ids, strict=True)
        ):
            scales = {name: lesson.scales[prompt_id, name] for name in example.rated.ratings}
            scores = {}
            for name, scale in scales.items():
                gain, shift = stretch(pooled[name], scale)
                scores[name] = round(float(raw_scores[name][row]) * gain + shift, DECIMALS)
            yield OutOfFold(example.rated, int(lesson.folds[row]), scores, scales)


def evaluations(training: Training) -> dict[str, Evaluation]:
    """For the score, then each trait."""
    predictions = list(out_of_fold(training))
    prompts = len({each.rated.essay.prompt_id for each in predictions})
    one_scale = len({each.scales[SCORE] for each in predictions}) == 1
    pooled = training.model.generic and one_scale and len(predictions) < FEWEST_ESSAYS * prompts

    def cohort(rated: RatedEssay) -> str | None:
        """Prompts with a few essays each have no agreement of their own to speak of."""
        return None if pooled and prompts > 1 else rated.essay.prompt_id

    found = {}
    for name in (SCORE, *training.model.traits):
        scored = [each for each in predictions if name in each.raw_scores]
        left_out = Counter(each.reason for each in training.left_out)
        left_out[f"there is no rating for {name}"] = len(predictions) - len(scored)
        rows = [
            Rated(
                cohort(rated),
                raw_scores[name],
                rated.ratings[name],
                (rated.second_rating,) if name == SCORE and rated.second_rating is not None else (),
                rated.subgroups,
            )
            for rated, _, raw_scores, _ in scored
        ]
        scales = {cohort(each.rated): each.scales[name] for each in scored}
        found[name] = evaluate(rows, scales, left_out)
    return found


def write_report(
    folder: Path, title: str, training: Training, found: dict[str, Evaluation], notes: list[str]
) -> Path:
    write_predictions(folder / PREDICTIONS_FILE, training)
    traits = {name: evaluation for name, evaluation in found.items() if name != SCORE}
    weights = [taught.weights for taught in training.taught]
    method = "Each essay was scored by a model that was fitted without it"
    pooled = any(len(set(taught.lesson.prompt_ids)) > 1 for taught in training.taught)
    notes = [f"{method}{' and without its prompt' if pooled else ''}.", *notes]
    return reports.write_evaluation(folder, found[SCORE], title, traits, weights, notes)


def write_predictions(path: Path, training: Training) -> None:
    """A row for every row of the training file, in its order."""
    rows: list[tuple[int, dict[str, files.Cell]]] = []
    for rated, fold, raw_scores, scales in out_of_fold(training):
        cells: dict[str, files.Cell] = {"fold": fold + 1}
        for name, raw_score in raw_scores.items():
            prefix = "" if name == SCORE else f"{name}_"
            cells[f"{prefix}human"] = scales[name].nearest(rated.ratings[name])
            cells[f"{prefix}score"] = scales[name].nearest(raw_score)
            cells[f"{prefix}raw_score"] = raw_score
        if rated.second_rating is not None:
            cells["human2"] = rated.second_rating
        for column, value in rated.subgroups.items():
            cells[f"input_{column}" if column in _FIRST_COLUMNS else column] = value
        identity = {"essay_id": rated.essay.essay_id, "prompt_id": rated.essay.prompt_id}
        rows.append((rated.row, identity | cells))
    rows += [
        (
            each.row,
            {"essay_id": each.essay_id, "prompt_id": each.prompt_id, "left_out": each.reason},
        )
        for each in training.left_out
    ]
    header = list(dict.fromkeys([*_FIRST_COLUMNS, *(name for _, cells in rows for name in cells)]))
    rows.sort(key=lambda row: row[0])
    files.write_table(path, header, ([cells.get(name) for name in header] for _, cells in rows))


def cautions(training: Training, recipe: Recipe) -> list[str]:
    """What the user should know before relying on the model."""
    found = []
    for lesson, scorer, _, weights in training.taught:
        where = f"Prompt {weights.prompt_id}: " if weights.prompt_id else ""
        if not recipe.calibrate and scorer.summary.essays < ADVISED_ESSAYS:
            found.append(
                f"{where}{scorer.summary.essays} essays are few; {ADVISED_ESSAYS} or more give "
                "a steadier model. Compare with --calibrate starter."
            )
        if not scorer.summary.single_rater_scale:
            found.append(f"{where}The score seems to be a sum of ratings, not one rater's.")
        if recipe.prompts and (missing := set(lesson.prompt_ids) - recipe.prompts.keys()):
            found.append(
                f"The prompts file lacks prompt {min(missing)!r}, so its text and scale were not "
                "used."
                if min(missing)
                else "The essays name no prompt, so the prompts file was "
                "not used. Add a prompt_id column, or give --prompt-id."
            )
        stated = (stated_scale(recipe.prompts.get(each), SCORE) for each in set(lesson.prompt_ids))
        if not recipe.scale and not all(stated):
            found.append(
                f"{where}The scale, {scorer.summary.scale}, was taken from the ratings. If it "
                "reaches further, state it with --prompts, or --min and --max."
            )
    return found
