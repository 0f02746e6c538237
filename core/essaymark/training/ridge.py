"""Ridge regression with a prior variance for each group, and its out-of-fold weights.

Ratings arrive standardised. Few essays are solved exactly through their kernel matrix; many are
solved in the weights, by conjugate gradients, in memory that grows only linearly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from essaymark.features.ngrams import BUCKETS
from essaymark.scoring.base import Numbers
from essaymark.training.design import Design, Matrix

MOST_ESSAYS_IN_A_KERNEL = 2200

# Where the search for each variance starts, and what holds it when essays are few.
GROUP_VARIANCES = {"development": 0.05, "vocabulary": 0.012, "source_use": 0.012, "content": 0.012}
OTHER_GROUP_VARIANCE = 0.0025
NGRAM_VARIANCES = (0.06, 0.03, 0.02)
HINT_VARIANCE = 1.0
NOISE_VARIANCE = 0.2
LEAST_NOISE_VARIANCE = 0.02
PRIOR_DEGREES_OF_FREEDOM = 2
EVIDENCE_STEPS = 3

RESIDUAL_TOLERANCE = 3e-3
MOST_ITERATIONS = 100
ROWS_AT_A_TIME = 4096

Folds = NDArray[np.intp]


class Weights(NamedTuple):
    """A column for each fold, fitted without that fold; then one fitted to every essay."""

    dense: Numbers
    ngrams: list[Numbers]
    intercepts: Numbers


class Variances(NamedTuple):
    parts: Numbers
    """Of the design's kernels in their order, and last of the hint."""
    noise: float


def prior_variances(design: Design) -> Variances:
    groups = [GROUP_VARIANCES.get(group, OTHER_GROUP_VARIANCE) for group in design.spans]
    parts = [*groups, *NGRAM_VARIANCES[: len(design.ngrams)], HINT_VARIANCE]
    return Variances(np.array(parts), NOISE_VARIANCE)


def column_variances(design: Design, variances: Variances) -> Numbers:
    widths = [span.stop - span.start for span in design.spans.values()]
    return np.repeat(variances.parts[: len(widths)], widths)


def fit_ridge(design: Design, ratings: Numbers, folds: Folds, hint: Numbers) -> Weights:
    """`hint` is a guess at the dense weights, trusted as far as the ratings bear it out."""
    hinted = (design.dense @ hint.astype(np.float32)).astype(np.float32)
    sample = np.sort(np.random.default_rng(0).permutation(len(design))[:MOST_ESSAYS_IN_A_KERNEL])
    variances, inverse = _most_evident(design.select(sample), hinted[sample], ratings[sample])
    sizes = np.sqrt(
        [*column_variances(design, variances), variances.parts[-1], 1], dtype=np.float32
    )
    columns = np.column_stack([design.dense, hinted, np.ones_like(hinted)])
    columns *= sizes
    if len(sample) == len(design):
        dense, ngrams = _solve_by_kernel(design, columns, variances, inverse, ratings, folds)
    else:
        dense, ngrams = _solve_by_iteration(design, columns, variances, ratings, folds)
    dense *= sizes[:, None]
    return Weights(dense[:-2] + np.outer(hint, dense[-2]), ngrams, dense[-1])


def _most_evident(design: Design, hinted: Matrix, ratings: Numbers) -> tuple[Variances, Matrix]:
    """MacKay's updates towards the likeliest variances; and the inverse covariance under them."""
    kernels = [*design.kernels, np.outer(hinted, hinted)]
    prior = variances = prior_variances(design)
    inverse = _inverse_covariance(kernels, variances)
    for _ in range(EVIDENCE_STEPS):
        dual = inverse @ ratings.astype(np.float32)
        used = variances.parts * [np.vdot(kernel, inverse) for kernel in kernels]
        found = variances.parts**2 * [dual @ kernel @ dual for kernel in kernels]
        parts = (found + PRIOR_DEGREES_OF_FREEDOM * prior.parts) / (used + PRIOR_DEGREES_OF_FREEDOM)
        noise = variances.noise * float(dual @ dual / np.trace(inverse))
        variances = Variances(parts, max(noise, LEAST_NOISE_VARIANCE))
        inverse = _inverse_covariance(kernels, variances)
    return variances, inverse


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


def _solve_by_kernel(
    design: Design,
    columns: Matrix,
    variances: Variances,
    inverse: Matrix,
    ratings: Numbers,
    folds: Folds,
) -> tuple[Numbers, list[Numbers]]:
    """Each fold's solution follows in closed form from the inverse for all the essays."""
    duals = np.tile((inverse @ ratings)[:, None], folds.max() + 2)
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        rows = inverse[held].astype(float)
        duals[:, fold] -= rows.T @ np.linalg.solve(rows[:, held], duals[held, -1])
    kinds = zip(design.ngrams, variances.parts[len(design.spans) : -1], strict=True)
    return columns.T @ duals, [v * (matrix.T @ duals.astype(np.float32)) for matrix, v in kinds]


def _solve_by_iteration(
    design: Design, columns: Matrix, variances: Variances, ratings: Numbers, folds: Folds
) -> tuple[Numbers, list[Numbers]]:
    count = folds.max() + 2
    dense = np.zeros((columns.shape[1], count))
    ngrams = np.zeros((count, len(design.ngrams), BUCKETS), np.float32)
    whole = gram(columns) + variances.noise * np.eye(columns.shape[1])
    sizes = np.sqrt(variances.parts[len(design.spans) : -1], dtype=np.float32)
    # Last comes first: the fit to every essay is the others' starting point.
    for fold in reversed(range(count)):
        factor = linalg.cho_factor(whole - gram(columns[folds == fold]))
        system = _System(design, columns, factor, folds != fold, sizes, variances.noise)
        dense[:, fold], ngrams[fold] = system.solve(ratings.astype(np.float32), ngrams[-1])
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
            lambda weights: self._pull(self._predict(weights)) + self.noise * weights,
            dtype=np.float32,
        )
        weights, _ = cg(
            operator,
            self._pull(ratings),
            start.ravel(),
            rtol=RESIDUAL_TOLERANCE,
            maxiter=MOST_ITERATIONS,
        )
        return self._dense_weights(ratings - self._predict(weights)), weights.reshape(start.shape)

    def _dense_weights(self, scores: Matrix) -> Numbers:
        return linalg.cho_solve(
            self.factor, (scores * self.used) @ self.columns, check_finite=False
        )

    def _predict(self, weights: Matrix) -> Matrix:
        kinds = zip(self.design.ngrams, weights.reshape(-1, BUCKETS), self.sizes, strict=True)
        return np.sum([matrix @ own * size for matrix, own, size in kinds], axis=0)

    def _pull(self, scores: Matrix) -> Matrix:
        """What the dense columns leave of the scores, gathered onto the n-grams."""
        left = (scores - self.columns @ self._dense_weights(scores).astype(np.float32)) * self.used
        kinds = zip(self.design.ngrams, self.sizes, strict=True)
        return np.concatenate([left @ matrix * size for matrix, size in kinds])


def gram(columns: np.ndarray) -> Numbers:
    """In double precision, without a second copy of the whole matrix."""
    total = np.zeros((columns.shape[1],) * 2)
    for start in range(0, len(columns), ROWS_AT_A_TIME):
        rows = columns[start : start + ROWS_AT_A_TIME].astype(float)
        total += rows.T @ rows
    return total
