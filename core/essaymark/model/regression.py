"""The papers' last step: a regression on the base score, the profile and the fact counts."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from essaymark.association import Band
from essaymark.measure.features import Measurement
from essaymark.model.base import Numbers, Scaling
from essaymark.model.groups import FACTS, WORD_ASSOCIATION

INTERCEPT = "intercept"


class Addition(Struct, frozen=True, eq=False):
    """A linear term that is added to the base."""

    scaling: Scaling
    weights: np.ndarray

    def term(self, values: np.ndarray) -> Numbers:
        return (self.scaling.apply(values) * self.weights).sum(axis=-1)


class FinalRegression(Struct, frozen=True, eq=False):
    intercept: float
    slope: float
    bands: tuple[Band, ...]
    additions: dict[str, Addition]
    """For `word_association` and `facts`, where the regression has them."""
    gain: float = 1.0
    """Widens the predictions to the raters' spread, which least squares always narrows."""

    def contributions(self, terms: Mapping[str, float], essay: Measurement) -> dict[str, float]:
        parts = {group: self.slope * term for group, term in terms.items()}
        if WORD_ASSOCIATION in self.additions:
            parts[WORD_ASSOCIATION] = 0.0
            if essay.bins is not None:
                percentages = band_percentages(self.bands, essay.bins)
                parts[WORD_ASSOCIATION] = float(self.additions[WORD_ASSOCIATION].term(percentages))
        if FACTS in self.additions:
            parts[FACTS] = float(self.additions[FACTS].term(essay.fact_counts))
        return {INTERCEPT: self.intercept} | {name: self.gain * x for name, x in parts.items()}

    def moved(self, gain: float, shift: float) -> "FinalRegression":
        """The regression whose scores are `gain` times this one's, plus `shift`."""
        intercept = self.intercept * gain + shift
        return msgspec.structs.replace(self, intercept=intercept, gain=self.gain * gain)


def band_percentages(bands: Sequence[Band], bins: np.ndarray) -> Numbers:
    """A column for each band, of one profile or of a matrix of them."""
    percentages = np.empty((*bins.shape[:-1], len(bands)))
    for column, band in enumerate(bands):
        percentages[..., column] = band.percentage(bins)
    return percentages
