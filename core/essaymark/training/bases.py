"""Learning each scorer's base, with every essay's out-of-fold terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from essaymark.errors import InputError
from essaymark.features.ngrams import KINDS
from essaymark.scoring.base import Given, Learned, NgramScaling, NgramWeights, Numbers, Scaling
from essaymark.scoring.groups import BASE_SCORE, CONTENT, DIRECTED, NAMED
from essaymark.scoring.measurement import LENGTH, Feature
from essaymark.scoring.prompt_scorer import SCORE
from essaymark.training import ridge
from essaymark.training.design import (
    Block,
    Design,
    choose_powers,
    curve_block,
    fit_ngram_scaling,
    fit_scaling,
    kernel_block,
    linear_block,
    ngram_matrix,
)
from essaymark.training.examples import Lesson
from essaymark.training.nonnegative import fit_nonnegative, nonnegative_solution, penalties
from essaymark.training.recipe import Recipe

SAMPLE_ESSAYS = 3000
"""Enough to choose powers and landmarks from."""
LARGEST_BYTE = 127
OTHER_RATINGS_SHARE = 0.5
WEIGHED_BY_LENGTH = (
    "style",
    "organization",
    "lexical_complexity",
    "vocabulary",
    "coherence",
    "source_use",
)


class FittedBase(NamedTuple):
    base: Learned | Given
    scores: Numbers
    """Out of fold, for each essay that has a rating."""
    terms: dict[str, Numbers]


class BaseLearner:
    """All prompts share one basis, so that each can start from what the others' raters value."""

    def __init__(
        self, lessons: Mapping[str, Lesson], features: Sequence[Feature], recipe: Recipe
    ) -> None:
        self._lessons, self._recipe = lessons, recipe
        powers = choose_powers(_sampled([lesson.values for lesson in lessons.values()]))
        self.scalings: dict[str, Scaling] = {
            key: fit_scaling(lesson.values, powers) for key, lesson in lessons.items()
        }
        deviations = _sampled([self.scalings[key].apply(lessons[key].values) for key in lessons])
        self.blocks = list(_blocks(features, recipe, deviations))
        self._has_content = any(block.basis.group == CONTENT for block in self.blocks)
        if not self.blocks and recipe.kind != "base_score":
            raise InputError("Every group of writing features is left out; keep at least one.")
        self._designs = {
            key: Design.of(self.blocks, lesson.values, self.scalings[key])
            for key, lesson in lessons.items()
        }
        self._totals: dict[str, tuple[Numbers, Numbers]] = {}

    def fit(self, key: str) -> tuple[tuple[NgramScaling, ...], dict[str, FittedBase]]:
        """A base for the score and for each trait of one lesson."""
        lesson = self._lessons[key]
        if self._recipe.kind == "base_score":
            return (), {target: _given(lesson, target) for target in lesson.targets}
        kinds = [
            [example.measurement.ngrams[kind] for example in lesson.examples]
            for kind in range(len(KINDS) if self._has_content else 0)
        ]
        scalings = tuple(map(fit_ngram_scaling, kinds))
        design = replace(self._designs[key], ngrams=tuple(map(ngram_matrix, kinds, scalings)))
        return scalings, {target: self._learn(key, design, target) for target in lesson.targets}

    def _learn(self, key: str, design: Design, target: str) -> FittedBase:
        rows, ratings = _standardised(self._lessons[key], target)
        design, folds = design.select(rows), self._lessons[key].folds_of(rows)
        hint = self._hint(key, target)
        if self._recipe.is_monotone:
            weights = fit_nonnegative(design, ratings, folds, hint)
        else:
            if target != SCORE:
                ratings = _steadied(self._lessons[key], target, rows, ratings)
            weights = ridge.fit_ridge(design, ratings, folds, hint)

        own_fold = np.arange(len(folds)), folds
        terms, group_weights, means = {}, {}, {}
        for basis, whitening in self.blocks:
            group, span = basis.group, design.spans[basis.group]
            terms[group] = (design.dense[:, span] @ weights.dense[span])[own_fold]
            group_weights[group] = whitening @ weights.dense[span, -1]
            means[group] = float(design.centres[group] @ group_weights[group])
        scores = weights.intercepts[folds] + sum(terms.values())
        if design.ngrams:
            kinds = zip(design.ngrams, weights.ngrams, strict=True)
            content = np.sum([matrix @ own.astype(np.float32) for matrix, own in kinds], axis=0)
            scores += content[own_fold]
            terms[CONTENT] += (content - content.mean(axis=0))[own_fold]
            means[CONTENT] += float(content[:, -1].mean())
        ngram_weights = tuple(_in_bytes(own[:, -1]) for own in weights.ngrams)
        return FittedBase(Learned(group_weights, ngram_weights, means), scores, terms)

    def _hint(self, key: str, target: str) -> Numbers:
        """The dense weights that suit the other prompts. No rating of this one touches them."""
        design = self._designs[key]
        taught = [other for other, lesson in self._lessons.items() if target in lesson.targets]
        if taught == [key]:
            return np.zeros(design.dense.shape[1])
        if target not in self._totals:
            products, pulls = self._moments(taught[0], target)
            for other in taught[1:]:
                more_products, more_pulls = self._moments(other, target)
                products, pulls = products + more_products, pulls + more_pulls
            self._totals[target] = products, pulls
        (products, pulls), own = self._totals[target], self._moments(key, target)
        products, pulls = products - own[0], pulls - own[1]
        if self._recipe.is_monotone:
            return nonnegative_solution(products + np.diag(penalties(*design.dense.shape)), pulls)
        prior = ridge.prior_variances(design)
        penalty = np.diag(prior.noise / ridge.column_variances(design, prior))
        return np.linalg.solve(products + penalty, pulls).astype(float)

    def _moments(self, key: str, target: str) -> tuple[Numbers, Numbers]:
        rows, ratings = _standardised(self._lessons[key], target)
        columns = self._designs[key].dense[rows]
        return ridge.gram(columns), ratings @ columns


def _blocks(features: Sequence[Feature], recipe: Recipe, deviations: Numbers) -> Iterator[Block]:
    groups = dict.fromkeys(group for group, _ in features if group not in recipe.without)
    for group in groups if recipe.kind != "base_score" else ():
        columns = [column for column, feature in enumerate(features) if feature.group == group]
        if recipe.is_monotone:
            directions = NAMED if recipe.kind == "transparent" else DIRECTED
            block = linear_block if recipe.kind == "transparent" else curve_block
            if directed := [column for column in columns if features[column].name in directions]:
                yield block(group, directed, [directions[features[c].name] for c in directed])
        elif group == CONTENT:
            yield linear_block(group, columns, [len(columns) ** -0.5] * len(columns))
        elif deviations[:, columns].any():
            by_length = group in WEIGHED_BY_LENGTH and LENGTH.group in groups
            length_column = features.index(LENGTH) if by_length else None
            yield kernel_block(group, columns, deviations, length_column)


def _given(lesson: Lesson, target: str) -> FittedBase:
    scores = np.array([example.measurement.base_score for example in lesson.examples], float)
    scores = scores[np.isfinite(lesson.ratings(target))]
    mean, reach = float(scores.mean()), float(np.ptp(scores))
    given = Given(mean, float(scores.min()) - reach, float(scores.max()) + reach)
    return FittedBase(given, scores - mean, {BASE_SCORE: scores - mean})


def _standardised(lesson: Lesson, target: str) -> tuple[np.ndarray, Numbers]:
    """The rows that have a rating, and those ratings in standard deviations."""
    ratings = lesson.ratings(target)
    rows = np.flatnonzero(np.isfinite(ratings))
    return rows, (ratings[rows] - ratings[rows].mean()) / (ratings[rows].std() or 1)


def _steadied(lesson: Lesson, trait: str, rows: np.ndarray, ratings: Numbers) -> Numbers:
    """A trait's ratings, drawn towards what each essay's other ratings would predict for it.

    That evens out a rater's slips. A trait that the others do not predict stays as it is.
    """
    others = np.column_stack(
        [lesson.ratings(name)[rows] for name in lesson.targets if name != trait]
    )
    deviations = fit_scaling(others).apply(others)
    predicted = deviations @ np.linalg.lstsq(deviations, ratings)[0]
    steadied = ratings + OTHER_RATINGS_SHARE * (predicted - ratings)
    return steadied / (steadied.std() or 1)


def _sampled(matrices: Sequence[np.ndarray]) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.concatenate(matrices))[:SAMPLE_ESSAYS]


def _in_bytes(weights: Numbers) -> NgramWeights:
    step = float(np.abs(weights).max()) / LARGEST_BYTE or 1.0
    return NgramWeights(np.round(weights / step).astype(np.int8), step)
