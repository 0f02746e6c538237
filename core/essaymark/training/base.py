"""Fitting each scorer's base score, with every essay's out-of-fold terms."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from essaymark.measure.features import measured_features
from essaymark.measure.frozen import KINDS
from essaymark.model.base import GivenBase, LearnedBase, NgramScaling, NgramWeights, Numbers
from essaymark.model.card import SCORE
from essaymark.model.groups import BASE_SCORE, CONTENT, LEAST_COSTS
from essaymark.training import ridge
from essaymark.training.data import Recipe, TrainingSet
from essaymark.training.design import (
    Design,
    choose_blocks,
    choose_powers,
    fit_ngram_scaling,
    fit_scaling,
    ngram_matrix,
)
from essaymark.training.folds import Rows

LARGEST_BYTE = 127
OTHER_RATINGS_SHARE = 0.5


class FittedBase(NamedTuple):
    base: LearnedBase | GivenBase
    scores: Numbers
    """Out of fold, for each essay that has a rating."""
    terms: dict[str, Numbers]


class BaseFitter:
    """All prompts share their bases, so that each can start from what the others' raters value."""

    def __init__(self, sets: Mapping[str, TrainingSet], recipe: Recipe) -> None:
        self._sets, self._recipe = sets, recipe
        powers = choose_powers([each.values for each in sets.values()])
        self.scalings = {key: fit_scaling(each.values, powers) for key, each in sets.items()}
        self.blocks = choose_blocks(recipe, [self.scalings[k].apply(sets[k].values) for k in sets])
        self._designs = {k: Design.of(self.blocks, sets[k].values, self.scalings[k]) for k in sets}
        self._totals: dict[str, Numbers] = {}

    def fit(self, key: str) -> tuple[tuple[NgramScaling, ...], dict[str, FittedBase]]:
        """A base for the score and for each trait of one training set."""
        own = self._sets[key]
        if self._recipe.kind == "base_score":
            return (), {target: _given(own, target) for target in own.targets}
        has_content = any(block.basis.group == CONTENT for block in self.blocks)
        kinds = [
            [example.measurement.ngrams[kind] for example in own.examples]
            for kind in range(len(KINDS) if has_content else 0)
        ]
        scalings = tuple(map(fit_ngram_scaling, kinds))
        design = replace(self._designs[key], ngrams=tuple(map(ngram_matrix, kinds, scalings)))
        return scalings, {target: self._fit_target(key, design, target) for target in own.targets}

    def _fit_target(self, key: str, design: Design, target: str) -> FittedBase:
        own = self._sets[key]
        rows = own.rated_rows(target)
        design, folds, ratings = design.select(rows), own.folds.among(rows), _z_scores(own, target)
        if target != SCORE and not self._recipe.is_monotone:
            ratings = _shrunk_to_other_ratings(own, target, ratings)
        least = self._least_weights(design, target)
        ratings = ratings - design.dense @ least
        weights = ridge.fit_weights(design, ratings, folds, self._prior_mean(key, target))
        weights = weights._replace(dense=weights.dense + least[:, None])

        own_fold = np.arange(len(folds)), folds
        terms: dict[str, Numbers] = {}
        block_weights = []
        for (basis, whitening, _), span in zip(self.blocks, design.spans, strict=True):
            term = (design.dense[:, span] @ weights.dense[span])[own_fold]
            terms[basis.group] = terms.get(basis.group, 0) + term
            block_weights.append(whitening @ weights.dense[span, -1])
        scores = weights.intercepts[folds] + sum(terms.values())
        ngram_mean = 0.0
        if design.ngrams:
            kinds = zip(design.ngrams, weights.ngrams, strict=True)
            wording = np.sum([matrix @ each.astype(np.float32) for matrix, each in kinds], axis=0)
            scores += wording[own_fold]
            terms[CONTENT] += (wording - wording.mean(axis=0))[own_fold]
            ngram_mean = float(wording[:, -1].mean())
        # The regression is fitted on these and applied to the final base, so they need one origin.
        # The design is centred on every essay, and a trait may be rated on unusual ones.
        scores += design.dense.mean(axis=0, dtype=float) @ weights.dense[:, -1] - scores.mean()
        learned = LearnedBase(
            weights=tuple(block_weights),
            means=tuple(float(c @ w) for c, w in zip(design.centres, block_weights, strict=True)),
            ngram_weights=tuple(_in_bytes(each[:, -1]) for each in weights.ngrams),
            ngram_mean=ngram_mean,
        )
        return FittedBase(learned, scores, terms)

    def _least_weights(self, design: Design, target: str) -> Numbers:
        """The fit adds to these. A trait, such as ideas, need not mind errors at all."""
        least, features = np.zeros(design.dense.shape[1]), measured_features(self._recipe.deep)
        for block, span in zip(design.blocks, design.spans, strict=True):
            if block.is_bounded and target == SCORE:
                # A bounded block begins with a straight line for each of its features.
                costs = [LEAST_COSTS.get(features[c].name, 0) for c in block.basis.columns]
                least[span][: len(costs)] = costs
        return least

    def _prior_mean(self, key: str, target: str) -> Numbers:
        """The weights that suit the other prompts, without any copy of this one's essays."""
        rated = [other for other, each in self._sets.items() if target in each.targets]
        if rated == [key]:
            return np.zeros(self._designs[key].dense.shape[1])
        if target not in self._totals:
            self._totals[target] = self._products(rated[0], target)
            for other in rated[1:]:
                self._totals[target] += self._products(other, target)
        products = self._totals[target].copy()
        for other in rated:
            copies = self._sets[other].folds.copies_of(self._sets[key].folds)
            if len(copies):
                products -= self._products(other, target, copies)
        return ridge.pooled_weights(self._designs[key], products)

    def _products(self, key: str, target: str, among: Rows | None = None) -> Numbers:
        rows = self._sets[key].rated_rows(target)
        design = self._designs[key]
        dense, least = design.dense[rows], self._least_weights(design, target)
        ratings = _z_scores(self._sets[key], target) - dense @ least
        table = np.column_stack([dense, ratings.astype(np.float32)])
        return ridge.gram(table if among is None else table[np.isin(rows, among)])


def _given(own: TrainingSet, target: str) -> FittedBase:
    given = [own.examples[row].rated.essay.base_score for row in own.rated_rows(target)]
    scores = np.array(given, float)
    mean, reach = float(scores.mean()), float(np.ptp(scores))
    base = GivenBase(mean, float(scores.min()) - reach, float(scores.max()) + reach)
    return FittedBase(base, scores - mean, {BASE_SCORE: scores - mean})


def _z_scores(own: TrainingSet, target: str) -> Numbers:
    ratings = own.ratings(target)[own.rated_rows(target)]
    return (ratings - ratings.mean()) / (ratings.std() or 1)


def _shrunk_to_other_ratings(own: TrainingSet, trait: str, ratings: Numbers) -> Numbers:
    """A trait's ratings, drawn towards what each essay's other ratings would predict for it.

    That evens out a rater's slips. A trait that the others do not predict stays as it is.
    """
    rows = own.rated_rows(trait)
    others = np.column_stack([own.ratings(name)[rows] for name in own.targets if name != trait])
    deviations = fit_scaling(others).apply(others)
    predicted = deviations @ np.linalg.lstsq(deviations, ratings)[0]
    shrunk = ratings + OTHER_RATINGS_SHARE * (predicted - ratings)
    return shrunk / (shrunk.std() or 1)


def _in_bytes(weights: Numbers) -> NgramWeights:
    step = float(np.abs(weights).max()) / LARGEST_BYTE or 1.0
    return NgramWeights(np.round(weights / step).astype(np.int8), step)
