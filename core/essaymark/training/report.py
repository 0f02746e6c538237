"""What a training tells its user: out-of-fold agreement, what the scores rest on, and cautions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from essaymark import files, reports
from essaymark.evaluation import Evaluation, EvaluationReport, Rated, Weights, evaluate, statistics
from essaymark.evaluation.records import TraitOverlap
from essaymark.evaluation.verdict import with_traits
from essaymark.measure.features import LENGTH, feature_columns
from essaymark.model import Model
from essaymark.model.base import LearnedBase, Numbers
from essaymark.model.card import SCORE
from essaymark.model.groups import DIRECTED
from essaymark.model.prompt_model import DECIMALS
from essaymark.records.prompts import Scale
from essaymark.training.data import FEWEST_ESSAYS, RatedEssay, TrainingSet
from essaymark.training.folds import RESEMBLANCES, sample
from essaymark.training.trainer import FittedScorer, Training

PREDICTIONS_FILE = "predictions.csv"
ADVISED_ESSAYS = 300
LEAST_DEEP_GAIN = 0.01

ESSAYS_FOR_SLOPES = 300
LEAST_WRONG_SLOPE = 0.005
"""In standard deviations of the ratings, for one of the feature."""
WRONG_FEATURES_SHOWN = 3

_FIRST_COLUMNS = ("essay_id", "prompt_id", "human", "score", "raw_score", "fold", "left_out")


class OutOfFold(NamedTuple):
    rated: RatedEssay
    fold: int
    raw_scores: dict[str, float]
    scales: dict[str, Scale]


def report_on(training: Training, on_ratings: Sequence[str] = ()) -> EvaluationReport:
    """`on_ratings` are cautions from wherever the ratings came from."""
    predictions = list(_out_of_fold(training))
    names = training.model.card.traits
    traits = {name: _evaluation(training, predictions, name) for name in names}
    overall = with_traits(_evaluation(training, predictions, SCORE), traits)
    overall = replace(overall, trait_overlap=_trait_overlap(predictions, names))
    weights = [_weights(key, each, training.model) for key, each in training.fitted.items()]
    cautions, fast = [*on_ratings, *_cautions(training, weights)], {}
    if training.fast:
        predictions = list(_out_of_fold(training.fast))
        fast = {name: _evaluation(training.fast, predictions, name) for name in (SCORE, *names)}
        if (overall.qwk or 0) < (fast[SCORE].qwk or 0) + LEAST_DEEP_GAIN:
            cautions.append(
                f"The deep model gains less than {LEAST_DEEP_GAIN} QWK on a fast one, and is about "
                "ten times slower. Unless you want its error marks, train without --deep."
            )
    return EvaluationReport(overall, traits, weights, [_method(training), *cautions], fast)


def check_folder(folder: Path) -> None:
    reports.check_evaluation_folder(folder, Path(PREDICTIONS_FILE).stem)


def write_report(folder: Path, title: str, training: Training, report: EvaluationReport) -> Path:
    page = reports.write_evaluation(folder, report, title)
    _write_predictions(folder / PREDICTIONS_FILE, training)
    return page


def _method(training: Training) -> str:
    if training.recipe.calibrate:
        return "Each essay's score was calibrated without its rating or any copy's."
    ending = ", and without its prompt." if _is_by_prompt(training) else "."
    return f"Each essay was scored by a model that was fitted without it or any copy of it{ending}"


def _is_by_prompt(training: Training) -> bool:
    return any(each.training_set.folds.by_prompt is not None for each in training.fitted.values())


def _out_of_fold(training: Training) -> Iterator[OutOfFold]:
    """Each essay's predictions, on the scales of its own prompt."""
    for own, _, targets in training.fitted.values():
        # A target's scores are those of the essays that have its rating, in order.
        raw_scores = {name: iter(each.raw_scores.tolist()) for name, each in targets.items()}
        for example, fold in zip(own.examples, own.folds.numbers.tolist(), strict=True):
            scales = {name: own.scales[example.prompt_id, name] for name in example.rated.ratings}
            scores = {
                name: round(targets[name].target.scale.convert(next(raw_scores[name]), s), DECIMALS)
                for name, s in scales.items()
            }
            yield OutOfFold(example.rated, fold, scores, scales)


def _evaluation(training: Training, predictions: Sequence[OutOfFold], name: str) -> Evaluation:
    scored = [each for each in predictions if name in each.raw_scores]
    prompts = len({each.rated.essay.prompt_id for each in scored})
    is_pooled = training.model.generic and prompts > 1
    # Prompts with a few essays each have no agreement of their own to speak of.
    as_one = (
        is_pooled
        and len({each.scales[name] for each in scored}) == 1
        and len(scored) < FEWEST_ESSAYS * prompts
    )
    rows, scales = [], {}
    for rated, _, raw_scores, own_scales in scored:
        cohort = None if as_one else rated.essay.prompt_id
        second = rated.second_rating if name == SCORE else None
        others = () if second is None else (second,)
        rows.append(Rated(cohort, raw_scores[name], rated.ratings[name], others, rated.subgroups))
        scales[cohort] = own_scales[name]
    left_out = Counter(each.reason for each in training.left_out)
    left_out[f"there is no rating for {name}"] = len(predictions) - len(scored)
    given = training.recipe.prompts if name == SCORE else {}
    levels = {key: given[key or ""].levels for key in scales if (key or "") in given}
    return evaluate(rows, scales, left_out, levels, mean_is_fitted=as_one or not is_pooled)


def _trait_overlap(predictions: Sequence[OutOfFold], traits: Sequence[str]) -> TraitOverlap | None:
    """Within each prompt, since traits would also rise together from one prompt to the next."""
    by_prompt: dict[str | None, list[OutOfFold]] = {}
    for each in predictions:
        by_prompt.setdefault(each.rated.essay.prompt_id, []).append(each)
    large = [group for group in by_prompt.values() if len(group) >= FEWEST_ESSAYS]
    pairs = []
    for group in large or [list(predictions)]:
        for pair in combinations(traits, 2):
            both = [each for each in group if each.scales.keys() >= set(pair)]
            if len(both) > 1:
                machine = ([e.scales[t].nearest(e.raw_scores[t]) for e in both] for t in pair)
                raters = ([e.rated.ratings[t] for e in both] for t in pair)
                pairs.append((statistics.pearson(*machine), statistics.pearson(*raters)))
    defined = np.array([pair for pair in pairs if None not in pair], float)
    return TraitOverlap(*defined.mean(axis=0).tolist()) if len(defined) else None


def _write_predictions(path: Path, training: Training) -> None:
    """A row for every row of the training file, in its order."""
    rows: list[tuple[int, dict[str, files.Cell]]] = []
    for rated, fold, raw_scores, scales in _out_of_fold(training):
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


def _weights(key: str, fitted: FittedScorer, model: Model) -> Weights:
    overall, slopes = fitted.targets[SCORE], _slopes(fitted, model)
    least = LEAST_WRONG_SLOPE * fitted.scorer.summary.rating_sd
    wrong = sorted((slope, name) for name, slope in slopes.items() if slope < -least)
    return Weights(
        prompt_id=key or None,
        groups=_variance_shares(overall.terms),
        length_share=_length_share(fitted.training_set, overall.raw_scores),
        features=slopes if model.kind == "transparent" else {},
        wrong_way={name: slope for slope, name in wrong},
    )


def _slopes(fitted: FittedScorer, model: Model) -> dict[str, float]:
    """Mean points for a standard deviation towards better writing, with all else held still."""
    target, scaling = fitted.targets[SCORE].target, fitted.scorer.scaling
    if not isinstance(target.base, LearnedBase):
        return {}
    values = fitted.training_set.values
    deviations = scaling.apply(values[sample(len(values), ESSAYS_FOR_SLOPES)][:, model.columns])
    if model.kind == "transparent":  # A line has one slope, which is clearest at the mean.
        deviations = np.zeros_like(deviations[:1])
    size = target.regressions[0].gain * target.regressions[0].slope
    slopes = {}
    for basis, weights in zip(model.bases, target.base.weights, strict=True):
        for column in basis.columns.tolist():
            if (name := model.features[column].name) in DIRECTED:
                step = np.zeros(len(model.features))
                step[column] = DIRECTED[name] / 2 * (scaling.units[column] > 0)
                rise = basis.expand(deviations + step) - basis.expand(deviations - step)
                slopes[name] = size * float(rise.mean(axis=0) @ weights) + 0.0
    return slopes


def _variance_shares(terms: Mapping[str, Numbers]) -> dict[str, float]:
    """Each term's covariance with their sum, over that sum's variance. The shares add up to 1."""
    total = np.sum(list(terms.values()), axis=0)
    total -= total.mean()
    return {group: float(term @ total / (total @ total or 1)) for group, term in terms.items()}


def _length_share(own: TrainingSet, raw_scores: Numbers) -> float | None:
    """How much of the scores' variance a smooth curve in the number of words accounts for."""
    words = np.log(own.values[:, feature_columns()[LENGTH]], dtype=float)
    curve = np.vander(words - words.mean(), 4)
    residuals = raw_scores - curve @ np.linalg.lstsq(curve, raw_scores)[0]
    return float(1 - residuals.var() / raw_scores.var()) if raw_scores.var() > 1e-12 else None


def _cautions(training: Training, weights: Sequence[Weights]) -> Iterator[str]:
    """What the user should know before relying on the model."""
    recipe = training.recipe
    yield from _cautions_on_copies(training)
    if recipe.calibrate and recipe.calibrate.card.may_hide_training_essays:
        yield (
            "The generic model is too old to know its own training essays. If any of these was "
            "among them, agreement is overstated."
        )
    for key, (own, scorer, _) in training.fitted.items():
        where, summary = f"Prompt {key}: " if key else "", scorer.summary
        if not recipe.calibrate and summary.essays < ADVISED_ESSAYS:
            yield (
                f"{where}{summary.essays} essays are few; {ADVISED_ESSAYS} or more give "
                f"a steadier model. Compare with --calibrate {recipe.starter}."
            )
        if not summary.single_rater_scale:
            yield f"{where}The score seems to be a sum of ratings, not one rater's."
        if recipe.prompts and (missing := set(own.prompt_ids) - recipe.prompts.keys()):
            yield (
                f"The prompts file lacks prompt {min(missing)!r}, so its text and scale were not "
                "used."
                if min(missing)
                else "The essays name no prompt, so the prompts file was "
                "not used. Add a prompt_id column, or give --prompt-id."
            )
        if not all(recipe.stated_scale(each, SCORE) for each in own.prompt_ids):
            yield (
                f"{where}The scale, {summary.scale}, was guessed from the ratings. If it "
                "reaches further, state it with --prompts, or --min and --max."
            )
        if guessed := [name for name in summary.guessed_scales or () if name != SCORE]:
            scales = "; ".join(f"{name}, {scorer.targets[name].scale}" for name in guessed)
            yield f"{where}Traits' scales were guessed ({scales}). State them with --prompts."
    for each in weights:
        if wrong := list(each.wrong_way):
            where = f"Prompt {each.prompt_id}: " if each.prompt_id else ""
            yield (
                f"{where}With all else equal, worse writing raises the score on {len(wrong)} of "
                f"the features, most on {', '.join(wrong[:WRONG_FEATURES_SHOWN])}. The report "
                "lists them; --transparent allows none."
            )


def _cautions_on_copies(training: Training) -> Iterator[str]:
    sets = [each.training_set for each in training.fitted.values()]
    copies = np.concatenate([own.folds.copies for own in sets])
    if count := len(copies) - len(set(copies.tolist())):
        yield (
            f"Essays that are copies or near-copies of another: {count:,}. Each shares a fold "
            "with its copies."
        )
    if sets[0].folds.resemblance > RESEMBLANCES[0]:
        yield (
            "Most essays share much of their wording, so only closer copies were kept in one "
            "fold. Agreement on new essays may be lower than is shown."
        )
    if len(sets[0].prompt_ids) > 1 and not _is_by_prompt(training):
        yield (
            "Most essays answer one prompt, or many appear under several, so the model could not "
            "be tested on whole prompts left out. Agreement on a new prompt will be lower."
        )
