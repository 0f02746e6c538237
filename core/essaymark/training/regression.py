"""What is fitted on out-of-fold base scores: the papers' regression, its scaling and scatter."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from essaymark.association import BIN_EDGES, HAT, Band, choose_bands
from essaymark.measure.features import Measurement
from essaymark.model.base import Numbers
from essaymark.model.groups import FACTS, WORD_ASSOCIATION
from essaymark.model.intervals import Scatter, edges_of, position
from essaymark.model.regression import Addition, FinalRegression, band_percentages
from essaymark.records.prompts import Scale
from essaymark.training.design import fit_scaling
from essaymark.training.folds import Rows, splits
from essaymark.training.ridge import nonnegative_solution

ADDITION_PENALTIES = (200.0, 600.0, 2000.0, 6000.0)
"""Each is as if that many more essays had shown that the profile, or the facts, add nothing."""
LARGEST_GAIN = 2.5
"""A model that barely follows the raters is not stretched to their spread: it would be noise."""

SCATTER_PENALTY = 2.0
SCATTER_PARAMETERS = 5


class Predictors(NamedTuple):
    """A row for each rated essay."""

    ratings: Numbers
    base_scores: Numbers
    bins: Numbers
    """NaN for an essay without a profile."""
    fact_counts: Numbers

    @classmethod
    def of(
        cls, ratings: Numbers, base_scores: Numbers, essays: Sequence[Measurement]
    ) -> "Predictors":
        absent = np.full(len(BIN_EDGES), np.nan)
        bins = np.array([absent if essay.bins is None else essay.bins for essay in essays], float)
        return cls(ratings, base_scores, bins, np.array([e.fact_counts for e in essays], float))

    def select(self, rows: Rows) -> "Predictors":
        return Predictors(*(column[rows] for column in self))

    def inputs(self, bands: Sequence[Band]) -> dict[str, Numbers]:
        return {WORD_ASSOCIATION: band_percentages(bands, self.bins), FACTS: self.fact_counts}


def fit_regressions(
    table: Predictors, groups: Sequence[str], transparent: bool
) -> tuple[FinalRegression, ...]:
    """One for every subset of the groups of knowledge, the fullest first."""
    return tuple(
        _fit(table, subset, transparent)
        for size in range(len(groups), -1, -1)
        for subset in combinations(groups, size)
    )


def cross_fit(
    table: Predictors, folds: Rows, groups: Sequence[str], transparent: bool
) -> tuple[Numbers, dict[str, Numbers]]:
    """Each essay's raw score and added terms, by a regression that did not see its rating."""
    scores, terms = np.zeros(len(folds)), {group: np.zeros(len(folds)) for group in groups}
    for used, held in splits(folds):
        regression, own = _fit(table.select(used), groups, transparent), table.select(held)
        scores[held] = regression.intercept + regression.gain * regression.slope * own.base_scores
        for group, addition in regression.additions.items():
            terms[group][held] = regression.gain * addition.term(
                own.inputs(regression.bands)[group]
            )
    return scores + sum(terms.values()), terms


def cross_match(scores: Numbers, ratings: Numbers, folds: Rows) -> Numbers:
    """Each score as moved by a `matching` that did not see its rating."""
    moved = np.zeros(len(folds))
    for used, held in splits(folds):
        gain, shift = matching(scores[used], ratings[used])
        moved[held] = scores[held] * gain + shift
    return moved


def matching(scores: Numbers, ratings: Numbers) -> tuple[float, float]:
    """The gain and shift that give the scores the ratings' mean and standard deviation."""
    gain = float(ratings.std() / scores.std()) if scores.std() > 1e-9 else 1.0
    return gain, float(ratings.mean() - gain * scores.mean())


def fit_scatter(raw_scores: Numbers, ratings: Numbers, scale: Scale) -> Scatter:
    """By maximum likelihood, with each rating standing for the stretch that rounds to it."""
    machine, human = np.asarray(position(raw_scores, scale)), np.asarray(position(ratings, scale))
    edges = edges_of(scale)
    above = np.searchsorted(edges, human)
    error = max(float(np.sqrt(np.mean((human - machine) ** 2))), 1e-3)
    start = np.array([0, 1, np.log(error / 2), 0, 0])

    def scatter(x: Numbers) -> Scatter:
        shift, slope, *log_width = x.tolist()
        return Scatter((shift, slope), (log_width[0], log_width[1], log_width[2]))

    def loss(x: Numbers) -> float:
        below = scatter(x).share_below(edges[[above - 1, above]], machine)
        penalty = SCATTER_PENALTY * ((x - start) ** 2).sum()
        return float(penalty - np.log(below[1] - below[0] + 1e-9).sum()) / len(human)

    best = minimize(loss, start, method="L-BFGS-B").x
    # Parameters fitted to few essays fit those better than they will fit the next.
    best[2] += np.log1p(SCATTER_PARAMETERS / len(human))
    return scatter(best)


def _fit(table: Predictors, groups: Collection[str], transparent: bool) -> FinalRegression:
    bands = _bands(table, transparent) if WORD_ASSOCIATION in groups else ()
    inputs = {group: table.inputs(bands)[group] for group in groups}
    scalings = {group: fit_scaling(values) for group, values in inputs.items()}
    added = [scalings[group].apply(values) for group, values in inputs.items()]
    columns = np.column_stack([table.base_scores, *added])
    owners = np.array(["base", *(group for group in groups for _ in inputs[group].T)])
    # Whether tight associations go with better essays depends on who writes; facts never harm.
    free = np.flatnonzero((owners == WORD_ASSOCIATION) & (not transparent))
    centred = columns - columns.mean(axis=0)
    penalties = np.full(len(owners), 1e-9)
    for group in groups:
        penalties[owners == group] = _likeliest_penalty(table, centred[:, owners == group])
    products = centred.T @ centred + np.diag(penalties)
    weights = nonnegative_solution(products, table.ratings @ centred, free)

    fitted = columns @ weights
    gain = min(matching(fitted, table.ratings)[0], LARGEST_GAIN)
    additions = {group: Addition(scalings[group], weights[owners == group]) for group in groups}
    intercept = float(table.ratings.mean() - gain * fitted.mean())
    return FinalRegression(intercept, float(weights[0]), bands, additions, gain)


def _likeliest_penalty(table: Predictors, columns: Numbers) -> float:
    """By marginal likelihood, on what the base score leaves of the columns and the ratings."""
    base = np.column_stack([table.base_scores, np.ones(len(columns))])
    left = np.column_stack([columns, table.ratings])
    left -= base @ np.linalg.lstsq(base, left)[0]
    products = left.T @ left
    sizes, axes = np.linalg.eigh(products[:-1, :-1])
    found = (products[-1, :-1] @ axes) ** 2 / max(products[-1, -1] / len(left), 1e-9)
    return max(ADDITION_PENALTIES, key=lambda p: (found / (sizes + p) - np.log1p(sizes / p)).sum())


def _bands(table: Predictors, transparent: bool) -> tuple[Band, ...]:
    if transparent:
        return (HAT,)
    profiled = table.select(np.flatnonzero(np.isfinite(table.bins[:, 0])))
    return choose_bands(profiled.bins, profiled.ratings)
