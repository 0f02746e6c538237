"""The profile's 60 bins, the bands of them that the paper discusses, and how it chose HAT."""

import math
from itertools import groupby
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

BINS = 60
BINS_PER_UNIT = 6
LOWEST_EDGE = -5

BIN_EDGES = tuple(LOWEST_EDGE + index / BINS_PER_UNIT for index in range(BINS))
"""Each bin's upper edge, which is its label in the paper. The two outer bins are open-ended."""

SIGNIFICANCE = 0.05

_BIN_OF_ZERO = -LOWEST_EDGE * BINS_PER_UNIT


def histogram(pmi: NDArray[np.float64]) -> NDArray[np.float64]:
    """The share of the values in each bin (section 2). A bin holds its upper edge."""
    bins = np.ceil(pmi * BINS_PER_UNIT)
    bins += _BIN_OF_ZERO
    bins.clip(0, BINS - 1, out=bins)
    return np.bincount(bins.astype(np.int64), minlength=BINS) / len(pmi)


class Band(Struct, frozen=True):
    """The adjacent bins from `first` to `last`, inclusive."""

    name: str
    first: int
    last: int

    @classmethod
    def between(cls, name: str, low: float, high: float) -> "Band":
        """The bins that make up low < PMI <= high, which may be rounded as the paper has them."""
        first, last = (round(edge * BINS_PER_UNIT) + _BIN_OF_ZERO for edge in (low, high))
        return cls(name, first + 1, last)

    @property
    def low(self) -> float:
        return BIN_EDGES[self.first - 1] if self.first else -math.inf

    @property
    def high(self) -> float:
        return BIN_EDGES[self.last] if self.last < BINS - 1 else math.inf

    def percentage(self, bins: ArrayLike) -> NDArray[np.float64]:
        """Of one profile's pairs, or of each row's in a matrix of profiles."""
        return 100 * np.asarray(bins)[..., self.first : self.last + 1].sum(axis=-1)


HAT = Band.between("hat", 2.33, 3.67)
"""High associative tightness (section 4.4)."""

MILD = Band.between("mild", 0.67, 1.5)
"""Better essays had fewer of these pairs (section 4.2)."""

BANDS = (
    Band.between("dissociated", -2, 0),  # 4.2: better essays tend to have more
    Band.between("weak", 0.5, 1.5),  # 3: about half of any text's pairs
    MILD,
    Band.between("right_tail", 2.17, BIN_EDGES[-1]),  # 3: where the normal curve stops fitting
    Band.between("highest", 4, BIN_EDGES[-1]),  # 4.2: set phrases and synonyms; no clear signal
)


def bin_correlations(bins: ArrayLike, scores: ArrayLike) -> NDArray[np.float64]:
    """Pearson's r of the score with each bin (section 4.2); NaN where either never varies."""
    shares, ratings = np.asarray(bins, float), np.asarray(scores, float)
    varies = (np.ptp(shares, axis=0) > 0) & (np.ptp(ratings) > 0)
    shares, ratings = shares - shares.mean(axis=0), ratings - ratings.mean()
    spread = np.sqrt((shares**2).sum(axis=0) * (ratings**2).sum())
    products = (shares * ratings[:, None]).sum(axis=0)
    return np.divide(products, spread, out=np.full(BINS, np.nan), where=varies)


def significant_correlation(essays: int) -> float:
    """The smallest r that is significant, two-tailed, by Fisher's transformation."""
    if essays <= 3:
        return math.inf
    return math.tanh(NormalDist().inv_cdf(1 - SIGNIFICANCE / 2) / math.sqrt(essays - 3))


def choose_bands(bins: ArrayLike, scores: ArrayLike) -> tuple[Band, ...]:
    """The rule that gave HAT (section 4.4), for either sign and either side of PMI = 0.

    A band is the longest run of adjacent bins that correlate significantly with the score, and
    in the same direction. The paper's is `associated_positive`.
    """
    essays = np.size(scores)
    if not essays:
        return ()
    correlations = bin_correlations(bins, scores)
    areas = {"associated": range(_BIN_OF_ZERO + 1, BINS), "dissociated": range(_BIN_OF_ZERO + 1)}
    bands = []
    for area, indices in areas.items():
        for direction, sign in (("positive", 1), ("negative", -1)):
            holds = (sign * correlations >= significant_correlation(essays)).tolist()
            runs = [list(run) for kept, run in groupby(indices, holds.__getitem__) if kept]
            if runs:
                longest = max(runs, key=len)
                bands.append(Band(f"{area}_{direction}", longest[0], longest[-1]))
    return tuple(bands)
