"""Least squares in which no weight may go against its feature's direction."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from essaymark.scoring.base import Numbers
from essaymark.training.design import Design
from essaymark.training.ridge import Folds, Weights, gram

PENALTY = 12.0
"""Shares weight among features that say the same."""
SCARCITY_PENALTY = 100.0
"""Times the columns for each essay: it steadies a fit to few essays."""
HINT_PENALTY = 0.5


def nonnegative_solution(
    products: Numbers, pulls: Numbers, free: NDArray[np.intp] | None = None
) -> Numbers:
    """Solves the normal equations with no negative weight, other than those listed as `free`."""
    factor, identity = np.linalg.cholesky(products), np.eye(len(pulls))
    signs = identity if free is None else np.hstack([identity, -identity[:, free]])
    return signs @ nnls(factor.T @ signs, np.linalg.solve(factor, pulls))[0]


def penalties(essays: int, columns: int) -> Numbers:
    return np.full(columns, PENALTY + SCARCITY_PENALTY * columns / essays)


def fit_nonnegative(design: Design, ratings: Numbers, folds: Folds, hint: Numbers) -> Weights:
    """`hint` is a guess at the weights, trusted as far as the ratings bear it out."""
    table = np.column_stack([design.dense, design.dense @ hint, ratings])
    whole, penalty = gram(table), np.diag([*penalties(*design.dense.shape), HINT_PENALTY])
    weights, intercepts = [], []
    for fold in range(folds.max() + 2):
        held = table[folds == fold]
        count = len(table) - len(held)
        means = (table.sum(axis=0) - held.sum(axis=0)) / count
        products = whole - gram(held) - count * np.outer(means, means)
        found = nonnegative_solution(products[:-1, :-1] + penalty, products[:-1, -1])
        weights.append(found[:-1] + found[-1] * hint)
        intercepts.append(means[-1] - means[:-1] @ found)
    return Weights(np.transpose(weights), [], np.array(intercepts))
