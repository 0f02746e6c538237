"""Whether the ratings can train a model, and the scale that each prompt's are on."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from essaymark.errors import InputError, ModelError
from essaymark.evaluation.sample import step_of
from essaymark.prompts import Scale
from essaymark.scoring.model import ANY_PROMPT
from essaymark.scoring.prompt_scorer import SCORE, stated_scale
from essaymark.training.ratings import RatedEssay
from essaymark.training.recipe import Recipe

FEWEST_ESSAYS = 30
FEWEST_TO_CALIBRATE = 20
STRAY_GAP = 3
"""A rating this many times the others' range away from them is a code, such as 99 for missing."""
LEAST_SHARE_OF_A_SCALE = 0.45
"""A prompt whose ratings span less of the pooled range is probably on a scale of its own."""

Scales = dict[tuple[str, str], Scale]
"""By prompt ID, then `score` or a trait's name."""


def settle_scales(essays: Sequence[RatedEssay], recipe: Recipe) -> Scales:
    """Raises for ratings that no model can be fitted to, before any essay is analysed."""
    check_counts(essays, recipe)
    stated: Scales = {}
    unstated = defaultdict(list)
    for rated in essays:
        prompt_id = rated.essay.prompt_id or ANY_PROMPT
        for target in rated.ratings:
            if (prompt_id, target) not in stated:
                scale = stated_scale(recipe.prompts.get(prompt_id), target)
                if scale := scale or (recipe.scale if target == SCORE else None):
                    stated[prompt_id, target] = scale
            if (prompt_id, target) in stated:
                _check_on_scale(rated, target, stated[prompt_id, target])
            else:
                unstated[recipe.scorer_key(prompt_id), target].append(rated)
    inferred: Scales = {}
    for (_, target), members in unstated.items():
        scale = _inferred(members, target)
        _check_one_scale(members, target, scale)
        inferred |= {(rated.essay.prompt_id or ANY_PROMPT, target): scale for rated in members}
    return stated | inferred


def check_counts(essays: Sequence[RatedEssay], recipe: Recipe) -> None:
    fewest = FEWEST_TO_CALIBRATE if recipe.calibrate else FEWEST_ESSAYS
    if len(essays) < fewest:
        hint = "" if recipe.calibrate else f" With {FEWEST_TO_CALIBRATE}, try --calibrate starter."
        raise ModelError(
            f"Too few essays: {len(essays)} have a usable text and score, and at least {fewest} "
            f"are needed. Add rated essays.{hint}"
        )
    levels: dict[tuple[str, str], Counter[float]] = defaultdict(Counter)
    for rated in essays:
        for target, rating in rated.ratings.items():
            levels[recipe.scorer_key(rated.essay.prompt_id), target][rating] += 1
    keys = {key for key, _ in levels}
    if ANY_PROMPT in keys and len(keys) > 1:
        row = next(rated.row for rated in essays if not rated.essay.prompt_id)
        raise InputError(
            f"Row {row} has no prompt ID, but others do. Fill it in, or use --generic."
        )
    for (key, target), counts in levels.items():
        where = f" on prompt {key!r}" if key else ""
        if counts.total() < fewest:
            raise ModelError(
                f"Too few essays{where}: {counts.total()} have a usable text and a rating for "
                f"{target}, and at least {fewest} are needed. Add rated essays, remove these, or "
                "pool the prompts with --generic."
            )
        if len(counts) == 1:
            raise ModelError(
                f"Every essay{where} has the same {target}, {next(iter(counts)):g}, so there is "
                "nothing to learn. Add essays from other score levels, and check the column."
            )


def _check_on_scale(rated: RatedEssay, target: str, scale: Scale) -> None:
    if not scale.holds(rated.ratings[target]):
        raise InputError(
            f"{_described(rated, target)}, which is off the scale of {scale}. Correct it, empty "
            "the cell to leave it out, or change the scale (--prompts, or --min, --max and --step)."
        )


def _inferred(essays: Sequence[RatedEssay], target: str) -> Scale:
    levels = np.unique([rated.ratings[target] for rated in essays])
    remedy = "State the scale with --prompts, or --min, --max and --step"
    for end, others in ((levels[-1], levels[:-1]), (levels[0], levels[1:])):
        if len(others) > 2 and np.abs(others - end).min() > STRAY_GAP * np.ptp(others):
            stray = next(rated for rated in essays if rated.ratings[target] == end)
            raise InputError(
                f"{_described(stray, target)}, far from all others ({others[0]:g} to "
                f"{others[-1]:g}). If it is a code, empty the cell. {remedy} if it is meant."
            )
    try:
        scale = Scale(float(levels[0]), float(levels[-1]), step_of(levels, levels[0]))
    except ValueError:
        scale = None
    if scale is None or not all(map(scale.holds, levels.tolist())):
        raise InputError(
            f"The ratings for {target} run from {levels[0]:g} to {levels[-1]:g} in no usual steps. "
            f"{remedy}, and round the ratings to it."
        )
    return Scale(scale.points[0], scale.points[-1], scale.step)


def _check_one_scale(essays: Sequence[RatedEssay], target: str, scale: Scale) -> None:
    by_prompt = defaultdict(list)
    for rated in essays:
        by_prompt[rated.essay.prompt_id].append(rated.ratings[target])
    for prompt_id, ratings in by_prompt.items():
        share = np.ptp(ratings) / (scale.max_score - scale.min_score)
        if len(ratings) >= FEWEST_ESSAYS and share < LEAST_SHARE_OF_A_SCALE:
            raise InputError(
                f"On prompt {prompt_id!r} {target} runs from {min(ratings):g} to {max(ratings):g}, "
                f"but over all prompts from {scale}. Give each prompt's scale with --prompts, or "
                "one for all with --min and --max."
            )


def _described(rated: RatedEssay, target: str) -> str:
    return (
        f"Essay {rated.essay.essay_id!r} (row {rated.row}) has {target} {rated.ratings[target]:g}"
    )
