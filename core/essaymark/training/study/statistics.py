"""The two papers' statistics. Each is None where it is undefined."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from essaymark.association import BIN_EDGES
from essaymark.association.bands import BINS_PER_UNIT
from essaymark.evaluation.statistics import Numbers, pearson

SIGNIFICANT_T = 1.645
"""One-tailed, at 95% confidence, as in the caption of Table 3."""

_NOISE = 1e-12


def partial_correlation(first: ArrayLike, second: ArrayLike, removed: ArrayLike) -> float | None:
    """Pearson's r between what is left of two variables once a third has explained its part."""
    r, one, other = pearson(first, second), pearson(first, removed), pearson(second, removed)
    if r is None or one is None or other is None:
        return None
    unexplained = (1 - one**2) * (1 - other**2)
    return (r - one * other) / math.sqrt(unexplained) if unexplained > _NOISE else None


def mcnemar_t(human: ArrayLike, base: ArrayLike, augmented: ArrayLike) -> float | None:
    """Whether `augmented` correlates better with `human` than `base` does, on the same essays.

    The paper cites McNemar 1955, p. 148, for this test of same-sample correlations; it is also
    known as Hotelling's t, and has N - 3 degrees of freedom.
    """
    new, old, between = pearson(human, augmented), pearson(human, base), pearson(base, augmented)
    if new is None or old is None or between is None:
        return None
    determinant = 1 - new**2 - old**2 - between**2 + 2 * new * old * between
    if determinant <= _NOISE:
        return None
    return (new - old) * math.sqrt((np.size(human) - 3) * (1 + between) / (2 * determinant))


class SignedRanks(NamedTuple):
    w: float
    """The sum of signed ranks, as the paper reports it: above 0 where the gains prevail."""
    n: int
    p: float | None


def wilcoxon(differences: ArrayLike) -> SignedRanks:
    """The two-sided signed-rank test for matched pairs. Differences of zero are dropped."""
    values = np.asarray(differences, float)
    values = values[np.abs(values) > _NOISE]
    if not len(values):
        return SignedRanks(0, 0, None)
    signed_ranks = np.sign(values) * stats.rankdata(np.abs(values))
    return SignedRanks(float(signed_ranks.sum()), len(values), float(stats.wilcoxon(values).pvalue))


def normal_histogram(mean: float, sd: float) -> Numbers:
    """A normal distribution, binned as a profile is."""
    return np.diff(stats.norm.cdf(BIN_EDGES[:-1], mean, sd), prepend=0, append=1)


def fit_normal(shares: Numbers) -> tuple[float, float]:
    """The mean and SD of the closest normal histogram, by least squares.

    As in the paper's Figure 1, it follows the body of a profile and not its heavy right tail.
    """
    narrowest = 0.5 / BINS_PER_UNIT
    fit = optimize.least_squares(
        lambda guess: normal_histogram(*guess) - shares,
        x0=(BIN_EDGES[int(shares.argmax())], 1),
        bounds=((-np.inf, narrowest), np.inf),
    )
    return float(fit.x[0]), float(fit.x[1])
