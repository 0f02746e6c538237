"""Least squares in which no weight may go against its feature's direction."""

import numpy as np
from scipy.optimize import lsq_linear

from essaymark.scoring.base import Numbers
from essaymark.training.design import Design
from essaymark.training.ridge import Folds, Weights

TRANSPARENT_PENALTY = 10.0
"""Shares weight among features that say the same, and steadies a fit to few essays."""


def bounded_ridge(
    columns: Numbers, ratings: Numbers, penalties: Numbers, lowest: Numbers | float = 0
) -> Numbers:
    """The weights, each at least `lowest`, that best predict the ratings' deviations."""
    centred = columns - columns.mean(axis=0)
    factor = np.linalg.cholesky(centred.T @ centred + np.diag(penalties))
    projected = np.linalg.solve(factor, centred.T @ (ratings - ratings.mean()))
    return np.maximum(lsq_linear(factor.T, projected, (lowest, np.inf), method="bvls").x, lowest)


def fit_nonnegative(design: Design, ratings: Numbers, folds: Folds) -> Weights:
    columns = design.dense.astype(float)
    penalties = np.full(columns.shape[1], TRANSPARENT_PENALTY)
    weights, intercepts = [], []
    for fold in range(folds.max() + 2):
        used = folds != fold
        weights.append(bounded_ridge(columns[used], ratings[used], penalties))
        intercepts.append(ratings[used].mean() - columns[used].mean(axis=0) @ weights[-1])
    return Weights(np.transpose(weights), [], np.array(intercepts))
