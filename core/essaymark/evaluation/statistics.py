"""One small function for each statistic, as RSMTool defines it.

Each takes sums over essays rather than the essays, so that the same code gives one figure from
one row of sums or a thousand bootstrap figures from a thousand rows. Undefined comes out as NaN.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]

# What rounding leaves of a variance that should be zero, as a share of the mean square.
_NOISE = 1e-12


class Moments(Struct, frozen=True):
    """Of a first and a second score of the same essays. Variances divide by N."""

    n: Numbers
    difference: Numbers
    first_variance: Numbers
    second_variance: Numbers
    covariance: Numbers

    @staticmethod
    def terms(first: Numbers, second: Numbers) -> Numbers:
        """What each essay adds to the sums that `from_sums` takes."""
        ones = np.ones_like(first)
        return np.stack([ones, first, second, first**2, second**2, first * second])

    @classmethod
    def from_sums(cls, sums: Numbers) -> "Moments":
        n = sums[0]
        first, second, first_squared, second_squared, product = ratio(sums[1:], n)
        first_variance = _variance(first_squared, first)
        second_variance = _variance(second_squared, second)
        covariance = np.where(first_variance * second_variance == 0, 0, product - first * second)
        return cls(n, second - first, first_variance, second_variance, covariance)

    @classmethod
    def of(cls, first: ArrayLike, second: ArrayLike) -> "Moments":
        terms = cls.terms(np.asarray(first, float), np.asarray(second, float))
        return cls.from_sums(terms.sum(axis=1))

    @property
    def mse(self) -> Numbers:
        spread = self.first_variance + self.second_variance - 2 * self.covariance
        return np.maximum(spread, 0) + self.difference**2


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Numbers:
    """NaN unless the denominator is above zero."""
    return np.divide(numerator, np.where(np.greater(denominator, 0), denominator, np.nan))


def quadratic_weighted_kappa(scores: Moments) -> Numbers:
    chance = scores.first_variance + scores.second_variance + scores.difference**2
    return ratio(2 * scores.covariance, chance)


def correlation(scores: Moments) -> Numbers:
    spread = np.sqrt(scores.first_variance * scores.second_variance)
    return np.clip(ratio(scores.covariance, spread), -1, 1)


def r_squared(scores: Moments) -> Numbers:
    """The share of the first score's variance that the second predicts, with no refitting."""
    return 1 - ratio(scores.mse, scores.first_variance)


def standardised_mean_difference(scores: Moments, *, pooled: bool = False) -> Numbers:
    """In sample SDs of the first score or, between two raters, of both."""
    variance = scores.first_variance
    if pooled:
        variance = (variance + scores.second_variance) / 2
    return ratio(scores.difference, np.sqrt(ratio(variance * scores.n, scores.n - 1)))


def kappa(agreeing: Numbers, first_counts: Numbers, second_counts: Numbers) -> Numbers:
    """Cohen's kappa, from the essays that agree and each score's counts at each scale point."""
    n = first_counts.sum(axis=0)
    chance = ratio((first_counts * second_counts).sum(axis=0), n**2)
    return ratio(ratio(agreeing, n) - chance, 1 - chance)


class TrueScore(Struct, frozen=True):
    """Loukina et al. 2020: error against the mean that endless raters would give."""

    error_variance: Numbers
    variance: Numbers
    mse: Numbers

    @staticmethod
    def terms(ratings: Numbers, machine: Numbers) -> Numbers:
        """`ratings` has a row for each rater, and NaN where that rater gave no score."""
        count = np.isfinite(ratings).sum(axis=0).astype(float)
        mean = np.nansum(ratings, axis=0) / count
        within = np.nansum((ratings - mean) ** 2, axis=0)
        error = count * (mean - machine) ** 2
        ones = np.ones_like(count)
        return np.stack([ones, count, count**2, count * mean, count * mean**2, within, error])

    @classmethod
    def from_sums(cls, sums: Numbers) -> "TrueScore":
        essays, ratings, squared_counts, total, squares, within, error = sums
        error_variance = ratio(within, ratings - essays)
        between = ratings * _variance(ratio(squares, ratings), ratio(total, ratings))
        variance = ratio(
            between - (essays - 1) * error_variance, ratings - ratio(squared_counts, ratings)
        )
        return cls(error_variance, variance, ratio(error - essays * error_variance, ratings))

    @property
    def prmse(self) -> Numbers:
        return 1 - ratio(self.mse, self.variance)


def qwk(human: ArrayLike, machine: ArrayLike) -> float | None:
    """Quadratic weighted kappa of two lists of scores, rounded or not."""
    return defined(quadratic_weighted_kappa(Moments.of(human, machine)))


def pearson(first: ArrayLike, second: ArrayLike) -> float | None:
    return defined(correlation(Moments.of(first, second)))


def defined(value: Numbers | float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _variance(mean_square: Numbers, mean: Numbers) -> Numbers:
    variance = mean_square - mean**2
    return np.where(variance <= _NOISE * mean_square, 0, variance)
