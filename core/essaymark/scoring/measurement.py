"""All that a model may know of an essay."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.features.ngrams import Ngrams


class Feature(NamedTuple):
    group: str
    name: str


LENGTH = Feature("development", "words")


class Measurement(NamedTuple):
    values: NDArray[np.float32]
    """One for each of the engine's features, in their order; NaN where one does not apply."""
    ngrams: tuple[Ngrams, ...]
    bins: NDArray[np.float32] | None
    """The word association profile."""
    fact_counts: NDArray[np.float32]
    base_score: float | None
