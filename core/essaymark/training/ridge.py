"""Penalised least squares for the base score, with the weights of a fit without each fold.

Ratings arrive standardised. Each block has its own prior variance; a bounded block's weights
cannot be negative. Few essays are solved exactly through their kernel matrix; many are solved in
the weights, by conjugate gradients, in memory that grows only linearly.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.optimize import nnls
from scipy.sparse.linalg import LinearOperator, cg

from essaymark.errors import ModelError
from essaymark.measure.frozen import BUCKETS
from essaymark.model.base import Numbers
from essaymark.training.design import Design, Matrix
from essaymark.training.folds import Rows, sample

MOST_ESSAYS_IN_A_KERNEL = 2200

# Where the search for each variance starts, and what holds it when essays are few.
GROUP_VARIANCES = {
    "development": 0.05,
    "vocabulary": 0.012,
    "source_use": 0.012,
    "content": 0.012,
    "encoder": 0.1,
}
OTHER_GROUP_VARIANCE = 0.0025
NGRAM_VARIANCES = (0.06, 0.03, 0.02)
PRIOR_MEAN_VARIANCE = 1.0
"""Of the factor by which the prior mean is multiplied."""
GROUP_FACTOR_SIZE = 0.4
"""How far each group's own factor strays from that one, beside its standard deviation."""
NOISE_VARIANCE = 0.2
LEAST_NOISE_VARIANCE = 0.02
PRIOR_DEGREES_OF_FREEDOM = 2
MARGINAL_LIKELIHOOD_STEPS = 5
BOUNDED_VARIANCE = 0.002
BOUNDED_VARIANCE_ABOUT_A_MEAN = 0.0001
BOUNDED_MEAN_VARIANCE = 0.1
"""Of the factor, about 1, by which a bounded block's prior mean is multiplied."""

# For a design that is bounded throughout.
PENALTY = 12.0
"""Shares weight among features that say the same."""
SCARCITY_PENALTY = 100.0
"""Times the columns for each essay: it steadies a fit to few essays."""
PRIOR_MEAN_PENALTY = 0.5

RESIDUAL_TOLERANCE = 3e-3
MOST_ITERATIONS = 1000
ROWS_AT_A_TIME = 4096


class FoldWeights(NamedTuple):
    """A column for each fold, fitted without that fold; then one fitted to every essay."""

    dense: Numbers
    ngrams: list[Numbers]
    intercepts: Numbers


class Variances(NamedTuple):
    parts: Numbers
    """Of the design's kernels in their order, and last of the prior mean's factor."""
    noise: float


def fit_weights(design: Design, ratings: Numbers, folds: Rows, prior_mean: Numbers) -> FoldWeights:
    """`prior_mean` is from `pooled_weights`, and is trusted as far as the ratings bear it out."""
    fit = _fit_ridge if design.free.blocks else _fit_nonnegative
    return fit(design, ratings, folds, prior_mean)


def pooled_weights(design: Design, products: Numbers) -> Numbers:
    """The dense weights that suit other essays, from the Gram matrix of columns and ratings."""
    if not design.free.blocks:
        penalties = np.diag(_penalties(design))
        return nonnegative_solution(products[:-1, :-1] + penalties, products[:-1, -1])
    width = design.free.dense.shape[1]
    prior = prior_variances(design.free, np.zeros(width))
    penalties = np.diag(prior.noise / _column_variances(design.free, prior))
    # The free weights are eliminated, which leaves a small problem in the bounded ones.
    explained = np.linalg.solve(products[:width, :width] + penalties, products[:width, width:])
    left = (products[width:, width:] - products[width:, :width] @ explained) / prior.noise
    count = len(left) - 1
    bounded = _bounded_weights(left, np.zeros(count), np.eye(count) / BOUNDED_VARIANCE)
    return np.r_[explained[:, -1] - explained[:, :-1] @ bounded, bounded]


def nonnegative_solution(products: Numbers, moments: Numbers, free: Rows | None = None) -> Numbers:
    """Solves the normal equations with no negative weight, other than those listed as `free`."""
    factor, identity = np.linalg.cholesky(products), np.eye(len(moments))
    signs = identity if free is None else np.hstack([identity, -identity[:, free]])
    return signs @ nnls(factor.T @ signs, np.linalg.solve(factor, moments))[0]


def prior_variances(design: Design, prior_mean: Numbers) -> Variances:
    groups = [
        (BOUNDED_VARIANCE_ABOUT_A_MEAN if prior_mean[span].any() else BOUNDED_VARIANCE)
        if block.is_bounded
        else GROUP_VARIANCES.get(block.basis.group, OTHER_GROUP_VARIANCE)
        for block, span in zip(design.blocks, design.spans, strict=True)
    ]
    parts = [*groups, *NGRAM_VARIANCES[: len(design.ngrams)], PRIOR_MEAN_VARIANCE]
    return Variances(np.array(parts), NOISE_VARIANCE)


def gram(columns: np.ndarray) -> Numbers:
    """In double precision, without a second copy of the whole matrix."""
    total = np.zeros((columns.shape[1],) * 2)
    for start in range(0, len(columns), ROWS_AT_A_TIME):
        rows = columns[start : start + ROWS_AT_A_TIME].astype(float)
        total += rows.T @ rows
    return total


def _fit_nonnegative(
    design: Design, ratings: Numbers, folds: Rows, prior_mean: Numbers
) -> FoldWeights:
    table = np.column_stack([design.dense, design.dense @ prior_mean, ratings])
    whole, penalty = gram(table), np.diag([*_penalties(design), PRIOR_MEAN_PENALTY])
    weights, intercepts = [], []
    for fold in range(folds.max() + 2):
        held = table[folds == fold]
        count = len(table) - len(held)
        means = (table.sum(axis=0) - held.sum(axis=0)) / count
        products = whole - gram(held) - count * np.outer(means, means)
        found = nonnegative_solution(products[:-1, :-1] + penalty, products[:-1, -1])
        weights.append(found[:-1] + found[-1] * prior_mean)
        intercepts.append(means[-1] - means[:-1] @ found)
    return FoldWeights(np.transpose(weights), [], np.array(intercepts))


def _penalties(design: Design) -> Numbers:
    essays, columns = design.dense.shape
    return np.full(columns, PENALTY + SCARCITY_PENALTY * columns / essays)


def _fit_ridge(whole: Design, ratings: Numbers, folds: Rows, prior_mean: Numbers) -> FoldWeights:
    design, width = whole.free, whole.free.dense.shape[1]
    bounded = whole.dense[:, width:].astype(float)
    by_group = GROUP_FACTOR_SIZE * linalg.block_diag(*(prior_mean[span] for span in design.spans))
    free_means, bounded_mean = np.vstack([prior_mean[:width], by_group]).T, prior_mean[width:]
    prior_scores = design.dense @ free_means.astype(np.float32)
    rows = sample(len(design), MOST_ESSAYS_IN_A_KERNEL)
    kernels = [*whole.select(rows).kernels, prior_scores[rows] @ prior_scores[rows].T]
    # As if nothing were bounded, or the free blocks would take the credit for what those explain.
    found = _maximise_marginal_likelihood(
        kernels, prior_variances(whole, prior_mean), (ratings - bounded @ bounded_mean)[rows]
    )
    is_free = np.ones(len(kernels), bool)
    is_free[len(design.blocks) : len(whole.blocks)] = False
    variances = Variances(found.parts[is_free], found.noise)
    inverse = _inverse_covariance(list(compress(kernels, is_free)), variances)
    table = np.column_stack([bounded, ratings])
    duals = _fold_duals(inverse, table[rows], folds[rows], folds.max() + 2)
    precision = _bounded_precision(whole, bounded_mean, found.parts[~is_free])
    bounded_weights = np.transpose(
        [_bounded_weights(table[rows].T @ dual, bounded_mean, precision) for dual in duals]
    )

    sizes = [*_column_variances(design, variances), *[variances.parts[-1]] * len(free_means.T), 1]
    deviations = np.sqrt(sizes, dtype=np.float32)
    columns = np.column_stack([design.dense, prior_scores, np.ones(len(design), np.float32)])
    columns *= deviations
    if len(rows) == len(design):
        left = duals[..., -1].T - np.einsum("feb,bf->ef", duals[..., :-1], bounded_weights)
        kinds = zip(design.ngrams, variances.parts[len(design.blocks) : -1], strict=True)
        dense = columns.T @ left
        ngrams = [variance * (matrix.T @ left.astype(np.float32)) for matrix, variance in kinds]
    else:
        residuals = (ratings[:, None] - bounded @ bounded_weights).astype(np.float32)
        dense, ngrams = _solve_by_iteration(design, columns, variances, residuals, folds)
    dense *= deviations[:, None]
    free_weights = dense[:width] + free_means @ dense[width:-1]
    return FoldWeights(np.vstack([free_weights, bounded_weights]), ngrams, dense[-1])


def _column_variances(design: Design, variances: Variances) -> Numbers:
    widths = [span.stop - span.start for span in design.spans]
    return np.repeat(variances.parts[: len(widths)], widths)


def _maximise_marginal_likelihood(
    kernels: list[Matrix], prior: Variances, ratings: Numbers
) -> Variances:
    """MacKay's updates towards the likeliest variances."""
    variances = prior
    for _ in range(MARGINAL_LIKELIHOOD_STEPS):
        inverse = _inverse_covariance(kernels, variances)
        dual = inverse @ ratings.astype(np.float32)
        used = variances.parts * [np.vdot(kernel, inverse) for kernel in kernels]
        found = variances.parts**2 * [dual @ kernel @ dual for kernel in kernels]
        parts = (found + PRIOR_DEGREES_OF_FREEDOM * prior.parts) / (used + PRIOR_DEGREES_OF_FREEDOM)
        noise = variances.noise * float(dual @ dual / np.trace(inverse))
        variances = Variances(parts, max(noise, LEAST_NOISE_VARIANCE))
    return variances


def _inverse_covariance(kernels: list[Matrix], variances: Variances) -> Matrix:
    covariance = np.ones_like(kernels[0])  # The intercept's part.
    for kernel, variance in zip(kernels, variances.parts, strict=True):
        linalg.blas.saxpy(kernel.ravel(), covariance.ravel(), a=variance)
    covariance[np.diag_indices_from(covariance)] += variances.noise
    factor = linalg.cholesky(covariance.T, overwrite_a=True, check_finite=False)
    upper, _ = linalg.lapack.spotri(factor, overwrite_c=True)
    inverse = np.add(upper, upper.T, order="C")
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse


def _fold_duals(inverse: Matrix, table: Numbers, folds: Rows, count: int) -> Numbers:
    """For each fold, the table's columns times the inverse covariance of the other folds' essays.

    That follows in closed form from the inverse for all the essays.
    """
    whole = (inverse @ table.astype(np.float32)).astype(float)
    duals = np.tile(whole, (count, 1, 1))
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        rows = inverse[held].astype(float)
        duals[fold] -= rows.T @ np.linalg.solve(rows[:, held], whole[held])
    return duals


def _bounded_precision(design: Design, mean: Numbers, variances: Numbers) -> Numbers:
    """Given a prior mean, the weights keep near its shape, though each block's size may change."""
    widths = [block.whitening.shape[1] for block in design.blocks if block.is_bounded]
    owners = np.repeat(np.arange(len(widths)), widths)
    shapes = np.outer(mean, mean) * (owners[:, None] == owners)
    return np.linalg.inv(np.diag(variances[owners]) + BOUNDED_MEAN_VARIANCE * shapes)


def _bounded_weights(products: Numbers, mean: Numbers, precision: Numbers) -> Numbers:
    """By generalised least squares, so they get only what the free blocks cannot explain."""
    if not len(mean):
        return mean
    return nonnegative_solution(
        products[:-1, :-1] + precision, products[:-1, -1] + precision @ mean
    )


def _solve_by_iteration(
    design: Design, columns: Matrix, variances: Variances, ratings: Matrix, folds: Rows
) -> tuple[Numbers, list[Numbers]]:
    """`ratings` has a column for each fold, and one for the fit to every essay."""
    count = folds.max() + 2
    dense = np.zeros((columns.shape[1], count))
    ngrams = np.zeros((count, len(design.ngrams), BUCKETS), np.float32)
    whole = gram(columns) + variances.noise * np.eye(columns.shape[1])
    sizes = np.sqrt(variances.parts[len(design.blocks) : -1], dtype=np.float32)
    # Last comes first: the fit to every essay is the others' starting point.
    for fold in reversed(range(count)):
        factor = linalg.cho_factor(whole - gram(columns[folds == fold]))
        system = _System(design, columns, factor, folds != fold, sizes, variances.noise)
        dense[:, fold], ngrams[fold] = system.solve(ratings[:, fold], ngrams[-1])
    return dense, [(ngrams[:, kind] * size).T.astype(float) for kind, size in enumerate(sizes)]


class _System(NamedTuple):
    """The dense weights are eliminated exactly, which leaves a tame problem in the n-grams'."""

    design: Design
    columns: Matrix
    factor: tuple[Numbers, bool]
    used: NDArray[np.bool_]
    sizes: Matrix
    noise: float

    def solve(self, ratings: Matrix, start: Matrix) -> tuple[Numbers, Matrix]:
        if not self.design.ngrams:
            return self._dense_weights(ratings), start
        operator = LinearOperator(
            (start.size, start.size),
            lambda weights: self._gather(self._predict(weights)) + self.noise * weights,
            dtype=np.float32,
        )
        weights, stopped_short = cg(
            operator,
            self._gather(ratings),
            start.ravel(),
            rtol=RESIDUAL_TOLERANCE,
            maxiter=MOST_ITERATIONS,
        )
        if stopped_short:
            raise ModelError(
                f"The fit did not converge in {MOST_ITERATIONS} steps. Train on fewer essays."
            )
        return self._dense_weights(ratings - self._predict(weights)), weights.reshape(start.shape)

    def _dense_weights(self, scores: Matrix) -> Numbers:
        return linalg.cho_solve(
            self.factor, (scores * self.used) @ self.columns, check_finite=False
        )

    def _predict(self, weights: Matrix) -> Matrix:
        kinds = zip(self.design.ngrams, weights.reshape(-1, BUCKETS), self.sizes, strict=True)
        return np.sum([matrix @ own * size for matrix, own, size in kinds], axis=0)

    def _gather(self, scores: Matrix) -> Matrix:
        """What the dense columns leave of the scores, gathered onto the n-grams."""
        left = (scores - self.columns @ self._dense_weights(scores).astype(np.float32)) * self.used
        kinds = zip(self.design.ngrams, self.sizes, strict=True)
        return np.concatenate([left @ matrix * size for matrix, size in kinds])
