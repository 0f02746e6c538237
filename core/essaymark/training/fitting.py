"""Fitting a new model to measured examples."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from essaymark import __version__
from essaymark.advisories import fit_norms
from essaymark.errors import InputError
from essaymark.evaluation import Weights
from essaymark.progress import Progress
from essaymark.prompts import Prompt
from essaymark.scoring import Model
from essaymark.scoring.base import Inputs, Learned, Numbers
from essaymark.scoring.groups import WORD_ASSOCIATION
from essaymark.scoring.measurement import Measurement
from essaymark.scoring.measurer import Measurer, engine_features
from essaymark.scoring.probes import probe_scores
from essaymark.scoring.prompt_scorer import SCORE, PromptScorer, Target
from essaymark.training.bases import BaseLearner, FittedBase
from essaymark.training.combining import Evidence, cross_fit, fit_regressions, fit_scatter
from essaymark.training.examples import Lesson
from essaymark.training.outcome import Taught
from essaymark.training.recipe import Recipe
from essaymark.training.summarising import length_share, summarise, variance_shares

UNCALIBRATED_NOTE = "This generic model is not calibrated to your prompts or rubric."


def fit(
    lessons: Mapping[str, Lesson], measurer: Measurer, recipe: Recipe, progress: Progress
) -> tuple[Model, list[Taught]]:
    scales = {lesson.scales[p, SCORE] for lesson in lessons.values() for p in lesson.prompt_ids}
    if recipe.kind == "base_score" and recipe.generic and len(scales) > 1:
        raise InputError("Base scores on different scales cannot be pooled; leave out --generic.")
    groups = [g for g in recipe.knowledge_groups if g != WORD_ASSOCIATION or measurer.pairs]
    learner = BaseLearner(lessons, engine_features(), recipe)
    taught = {}
    for done, (key, lesson) in enumerate(lessons.items()):
        progress("Fitting scorers", done, len(lessons))
        taught[key] = _teach(key, lesson, learner, groups, measurer.probes, recipe)
    progress("Fitting scorers", len(lessons), len(lessons))
    model = Model(
        kind=recipe.kind,
        generic=recipe.generic,
        engine=__version__,
        notes=(UNCALIBRATED_NOTE, *recipe.notes) if recipe.generic else recipe.notes,
        prompts=kept_prompts(lessons, recipe),
        pairs=measurer.pairs if WORD_ASSOCIATION in groups else None,
        extractions=measurer.extractions,
        pack=recipe.pack,
        features=engine_features(),
        bases=tuple(block.basis for block in learner.blocks),
        scorers={key: each.scorer for key, each in taught.items()},
    )
    return model, list(taught.values())


def kept_prompts(lessons: Mapping[str, Lesson], recipe: Recipe) -> dict[str, Prompt]:
    used = {prompt_id for lesson in lessons.values() for prompt_id in lesson.prompt_ids}
    return {key: p for key, p in recipe.prompts.items() if key in used and recipe.keep_prompts}


def _teach(
    key: str,
    lesson: Lesson,
    learner: BaseLearner,
    groups: Sequence[str],
    probes: Sequence[Measurement],
    recipe: Recipe,
) -> Taught:
    ngram_scalings, fitted = learner.fit(key)
    scaling, bases = learner.scalings[key], [block.basis for block in learner.blocks]
    targets, raw_scores, terms = {}, {}, {}
    for name, base in fitted.items():
        targets[name], raw_scores[name], terms[name] = _combine(lesson, name, base, groups, recipe)

    inputs = [(Inputs.of(probe, scaling, bases, ngram_scalings), probe) for probe in probes]
    overall, choices = targets[SCORE], range(len(targets[SCORE].regressions))
    stored = tuple(probe_scores(overall, choice, inputs) for choice in choices)
    targets[SCORE] = msgspec.structs.replace(overall, probe_scores=stored)

    norms = fit_norms([example.signals for example in lesson.examples], recipe.generic)
    scatter = fit_scatter(raw_scores[SCORE], lesson.ratings(SCORE), overall.scale)
    summary = summarise(lesson, raw_scores[SCORE], engine_features(), norms)
    weights = Weights(
        prompt_id=key or None,
        groups=variance_shares(terms[SCORE]),
        length_share=length_share(lesson, raw_scores[SCORE], engine_features()),
        features=_feature_weights(overall, learner) if recipe.kind == "transparent" else {},
    )
    scorer = PromptScorer(scaling, ngram_scalings, targets, scatter, norms, summary)
    return Taught(lesson, scorer, raw_scores, weights)


def _combine(
    lesson: Lesson, name: str, fitted: FittedBase, groups: Sequence[str], recipe: Recipe
) -> tuple[Target, Numbers, dict[str, Numbers]]:
    """The target, its out-of-fold raw scores, and their terms."""
    ratings, transparent = lesson.ratings(name), recipe.kind == "transparent"
    rows = np.flatnonzero(np.isfinite(ratings))
    essays = [lesson.examples[row].measurement for row in rows]
    evidence = Evidence.of(ratings[rows], fitted.scores, essays)
    regressions = fit_regressions(evidence, groups, transparent)
    raw_scores = np.full(len(ratings), np.nan)
    raw_scores[rows], added = cross_fit(evidence, lesson.folds_of(rows), groups, transparent)
    size = regressions[0].gain * regressions[0].slope
    terms = {group: size * term for group, term in fitted.terms.items()} | added
    return Target(lesson.scale(name), fitted.base, regressions), raw_scores, terms


def _feature_weights(target: Target, learner: BaseLearner) -> dict[str, float]:
    """Score points for one standard deviation in the direction of better writing."""
    assert isinstance(target.base, Learned)
    size = target.regressions[0].gain * target.regressions[0].slope
    return {
        engine_features()[column].name: size * float(weight)
        for basis, signs in learner.blocks
        for column, weight in zip(
            basis.columns, signs @ target.base.weights[basis.group] + 0.0, strict=True
        )
    }
