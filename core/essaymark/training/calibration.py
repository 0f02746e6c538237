"""Moving a generic model onto a user's scale with a few rated essays."""

from collections.abc import Mapping

import msgspec
import numpy as np

from essaymark import __version__
from essaymark.advisories import fit_norms
from essaymark.errors import ModelError
from essaymark.evaluation import Weights
from essaymark.scorer import Scorer
from essaymark.scoring import Model
from essaymark.scoring.base import Numbers
from essaymark.scoring.measurer import engine_features
from essaymark.scoring.model import ANY_PROMPT
from essaymark.scoring.prompt_scorer import SCORE, Target
from essaymark.scoring.regression import INTERCEPT
from essaymark.training.combining import fit_scatter, matching
from essaymark.training.examples import Lesson
from essaymark.training.fitting import UNCALIBRATED_NOTE, kept_prompts
from essaymark.training.outcome import Taught
from essaymark.training.recipe import Recipe
from essaymark.training.summarising import length_share, summarise, variance_shares


def calibrate(
    lessons: Mapping[str, Lesson], generic: Scorer, recipe: Recipe
) -> tuple[Model, list[Taught]]:
    """Only the mean and the spread change: essays keep their order."""
    taught = {key: _teach(key, lesson, generic, recipe) for key, lesson in lessons.items()}
    essays = sum(len(lesson.examples) for lesson in lessons.values())
    note = f"A generic model ({generic.model.version}), calibrated on {essays:,} rated essays."
    inherited = [each for each in generic.model.notes if each != UNCALIBRATED_NOTE]
    model = msgspec.structs.replace(
        generic.model,
        generic=recipe.generic,
        engine=__version__,
        notes=(note, *inherited, *recipe.notes),
        prompts=kept_prompts(lessons, recipe),
        scorers={key: each.scorer for key, each in taught.items()},
    )
    return model, list(taught.values())


def _teach(key: str, lesson: Lesson, generic: Scorer, recipe: Recipe) -> Taught:
    original = generic.model.scorers[ANY_PROMPT]
    essays = [example.measurement for example in lesson.examples]
    inputs = [original.inputs(essay, generic.model.bases) for essay in essays]
    groups = [group for group in generic.model.groups if group != INTERCEPT]
    targets, raw_scores, terms = {}, {}, {}
    for name in lesson.targets:
        if name not in original.targets:
            raise ModelError(f"The generic model has no trait {name!r} to calibrate; leave it out.")
        target = original.targets[name]
        choice = target.choice(generic.usable_knowledge)
        parts = [target.contributions(*pair, choice) for pair in zip(inputs, essays, strict=True)]
        terms[name] = {group: np.array([part.get(group, 0) for part in parts]) for group in groups}
        scores = np.array([sum(part.values()) for part in parts])
        targets[name], raw_scores[name] = _moved(target, scores, lesson, name)

    raw, features = raw_scores[SCORE], engine_features()
    norms = fit_norms([example.signals for example in lesson.examples], recipe.generic)
    scorer = msgspec.structs.replace(
        original,
        targets=targets,
        scatter=fit_scatter(raw, lesson.ratings(SCORE), lesson.scale(SCORE)),
        norms=norms,
        summary=summarise(lesson, raw, features, norms),
    )
    shares = variance_shares(terms[SCORE])
    weights = Weights(key or None, shares, length_share(lesson, raw, features))
    return Taught(lesson, scorer, raw_scores, weights)


def _moved(target: Target, scores: Numbers, lesson: Lesson, name: str) -> tuple[Target, Numbers]:
    """The calibrated target, and each essay's score by a calibration that did not see it."""
    ratings = lesson.ratings(name)
    rows = np.flatnonzero(np.isfinite(ratings))
    folds, raw_scores = lesson.folds_of(rows), np.full(len(ratings), np.nan)
    for fold in np.unique(folds):
        held, others = rows[folds == fold], rows[folds != fold]
        gain, shift = matching(scores[others], ratings[others])
        raw_scores[held] = scores[held] * gain + shift
    gain, shift = matching(scores[rows], ratings[rows])
    regressions = tuple(regression.moved(gain, shift) for regression in target.regressions)
    probes = tuple(tuple(score * gain + shift for score in each) for each in target.probe_scores)
    return Target(lesson.scale(name), target.base, regressions, probes), raw_scores
