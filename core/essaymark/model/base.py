"""The base score: a sum of one term for each group of writing features.

Scoring uses `einsum` and elementwise sums, never BLAS, whose rounding can depend on threads.
"""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from essaymark.measure.frozen import Ngrams
from essaymark.model.groups import BASE_SCORE, CONTENT

Numbers = NDArray[np.float64]

MAX_DEVIATIONS = 3.0
"""A feature counts up to this far from the training mean, so that no extreme buys a score."""

LENGTH_EXPONENT = 0.7
"""An n-gram vector's length grows as this power of the essay's, up to the training essays' most."""


class Scaling(Struct, frozen=True, eq=False):
    """Makes each feature roughly symmetric, then puts it in standard deviations."""

    powers: np.ndarray
    means: np.ndarray
    units: np.ndarray
    """One over the standard deviation, or 0 for a feature that did not vary."""

    def apply(self, values: np.ndarray) -> Numbers:
        deviations = (powered(values, self.powers) - self.means) * self.units
        return np.where(np.isnan(deviations), 0, deviations.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS))

    def telling(self, values: np.ndarray) -> np.ndarray:
        """Which features are measured here and varied in training, as one of the prompt does only
        where its text was given both times."""
        return ~np.isnan(values) & (self.units > 0)

    def select(self, columns: np.ndarray | list[int]) -> "Scaling":
        return Scaling(self.powers[columns], self.means[columns], self.units[columns])


class _Basis(Struct, frozen=True, eq=False):
    group: str
    columns: np.ndarray
    """Positions in the model's own list of features."""

    def applies(self, telling: np.ndarray) -> np.ndarray:
        return np.logical_or.reduce(telling.take(self.columns, axis=-1), axis=-1)


class Piecewise(_Basis, frozen=True, tag=True):
    """Each feature's part in each stretch between two edges. With one stretch, it is linear."""

    edges: tuple[float, ...]

    def expand(self, deviations: Numbers) -> Numbers:
        """Of one essay, or of a matrix with a row for each."""
        own, edges = deviations.take(self.columns, axis=-1), np.array(self.edges)[:, None]
        parts = np.minimum(np.maximum(own[..., None, :], edges[:-1]), edges[1:])
        return parts.reshape(*own.shape[:-1], -1)


class Gaussian(_Basis, frozen=True, tag=True):
    """The features, then their products with length, then their nearness to each landmark."""

    landmarks: np.ndarray
    sharpness: float
    length_column: int | None
    """Given where a feature may matter more in a longer essay, or less."""

    def expand(self, deviations: Numbers) -> Numbers:
        own = deviations[..., self.columns]
        distances = (
            np.einsum("...f,...f->...", own, own)[..., None]
            - 2 * np.einsum("...f,lf->...l", own, self.landmarks)
            + np.einsum("lf,lf->l", self.landmarks, self.landmarks)
        )
        by_length = (
            [] if self.length_column is None else [own * deviations[..., [self.length_column]]]
        )
        return np.concatenate([own, *by_length, np.exp(-self.sharpness * distances)], axis=-1)


Basis = Piecewise | Gaussian


class NgramScaling(Struct, frozen=True, eq=False):
    """TF-IDF for one kind of n-gram."""

    rarity: np.ndarray
    """Per bucket; 0 where too few training essays had it, so that it reveals none of them."""
    longest: float

    def apply(self, ngrams: Ngrams) -> Numbers:
        values = self.weighted(ngrams)
        length = max(float(np.sqrt((values * values).sum())), 1.0)
        return values * ((min(length, self.longest) / self.longest) ** LENGTH_EXPONENT / length)

    def weighted(self, ngrams: Ngrams) -> Numbers:
        return _DAMPED_COUNTS[ngrams.counts] * self.rarity[ngrams.buckets]


class Inputs(Struct, frozen=True, eq=False):
    """An essay as one prompt's scorer sees it; its score and its traits all start from this."""

    expansions: list[tuple[str, Numbers | None]]
    """For each basis, its group, and its expansion if it applies."""
    ngrams: list[tuple[np.ndarray, Numbers]]
    base_score: float | None


class NgramWeights(Struct, frozen=True, eq=False):
    steps: np.ndarray
    """Per bucket, in one byte."""
    step: float


class LearnedBase(Struct, frozen=True, eq=False, tag="Learned"):
    weights: tuple[np.ndarray, ...]
    """For each of the model's bases."""
    means: tuple[float, ...]
    """Of each basis's term in training, so that a contribution of 0 is an average one."""
    ngram_weights: tuple[NgramWeights, ...]
    ngram_mean: float

    def terms(self, inputs: Inputs) -> dict[str, float]:
        terms: dict[str, float] = {}
        for (group, expansion), weights, mean in zip(
            inputs.expansions, self.weights, self.means, strict=True
        ):
            if expansion is not None:
                terms[group] = terms.get(group, 0) + float((expansion * weights).sum()) - mean
        if self.ngram_weights:
            wording = sum(
                float((values * kind.steps[buckets]).sum()) * kind.step
                for kind, (buckets, values) in zip(self.ngram_weights, inputs.ngrams, strict=True)
            )
            terms[CONTENT] = terms.get(CONTENT, 0) + wording - self.ngram_mean
        return terms


class GivenBase(Struct, frozen=True, tag="Given"):
    """Another engine's score in the base's place."""

    mean: float
    lowest: float
    highest: float

    def terms(self, inputs: Inputs) -> dict[str, float]:
        score = self.mean if inputs.base_score is None else inputs.base_score
        return {BASE_SCORE: min(max(score, self.lowest), self.highest) - self.mean}


def powered(values: np.ndarray, powers: np.ndarray | float) -> Numbers:
    return np.copysign(np.abs(values, dtype=np.float64) ** powers, values)


_DAMPED_COUNTS = 1 + np.log(np.arange(256).clip(1))
