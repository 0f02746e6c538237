"""The writing features, by group and name.

Models bind a feature by its name, so it keeps its meaning for good. A new meaning takes a new name.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.measure.features import coherence, conventions, discourse, style, vocabulary
from essaymark.measure.features.meaning import DIMENSIONS, TOPICS, topic_nearness
from essaymark.measure.features.sources import Sources, source_use
from essaymark.measure.features.wording import Wording
from essaymark.measure.frozen import Ngrams
from essaymark.records.results import WritingError

LENGTH = "words"
ENCODER = "encoder"
"""The group that a deep model adds."""
DETECTED = {f"detected_{group}_errors": group for group in ("grammar", "usage", "mechanics")}
"""Rates of the errors that only a deep model finds."""
ERROR_CHANCE = "error_chance"
"""The root of a token's mean chance of being wrong, as the detector judges."""

_ENCODER_NAMES = (ERROR_CHANCE, *(f"state_{axis}" for axis in range(768)))
_CONTENT_NAMES = (
    *(f"meaning_{axis}" for axis in range(DIMENSIONS)),
    *(f"topic_{number}" for number in range(TOPICS)),
)


class Feature(NamedTuple):
    group: str
    name: str


class Measurement(NamedTuple):
    """All that a model may know of an essay's text."""

    values: NDArray[np.float32]
    """One for each of `measured_features`, fast or deep, in order; NaN where one does not apply."""
    ngrams: tuple[Ngrams, ...]
    bins: NDArray[np.float32] | None
    """The word association profile."""
    fact_counts: NDArray[np.float32]
    fingerprint: bytes
    """Tells copies and training essays. It is never an input to a score."""


def writing_features(
    wordings: Sequence[Wording], sources: Sequence[Sources]
) -> list[dict[str, dict[str, float]]]:
    """For each essay, by group and then by name. Each must hold at least one sentence."""
    groups = {
        "grammar": map(conventions.grammar, wordings),
        "usage": map(conventions.usage, wordings),
        "mechanics": map(conventions.mechanics, wordings),
        "style": map(style.style, wordings),
        "organization": map(discourse.organization, wordings),
        "development": map(discourse.development, wordings),
        "lexical_complexity": map(vocabulary.lexical_complexity, wordings),
        "vocabulary": map(vocabulary.vocabulary, wordings),
        "coherence": map(coherence.coherence, wordings),
        "source_use": map(source_use, wordings, sources),
        "content": map(_content, wordings),
    }
    by_essay = zip(*map(list, groups.values()), strict=True)
    return [dict(zip(groups, own, strict=True)) for own in by_essay]


def deep_values(
    analysis: Analysis,
    detected: Sequence[WritingError],
    error_chance: float,
    mean_state: NDArray[np.float32],
) -> NDArray[np.float32]:
    """What a deep measurement has after the fast values."""
    counts = Counter(error.group for error in detected)
    words = max(len(analysis.word_indices), 1)
    rates = [100 * counts[group] / words for group in DETECTED.values()]
    return np.array([*rates, error_chance**0.5, *mean_state], np.float32)


@cache
def measured_features(deep: bool = False) -> tuple[Feature, ...]:
    """What each of a measurement's values is. Finding out needs no language model."""
    if deep:
        rates = (Feature(group, name) for name, group in DETECTED.items())
        return (*measured_features(), *rates, *(Feature(ENCODER, name) for name in _ENCODER_NAMES))
    one_word = Analysis(
        text="word",
        words=("word",),
        lower=("word",),
        word_indices=(0,),
        starts=(0,),
        ends=(4,),
        touches=(False,),
        citations=frozenset(),
        left_out={},
        tags=("NN",),
        lemmas=("word",),
        heads=(0,),
        labels=("ROOT",),
        sentences=(range(1),),
        paragraphs=(range(1),),
        entities=(),
        masks=frozenset(),
        tag_margins=np.ones(1, np.float32),
        sentence_vectors=np.ones((1, 1), np.float32),
    )
    (groups,) = writing_features([Wording(one_word)], [Sources()])
    return tuple(Feature(group, name) for group, features in groups.items() for name in features)


@cache
def feature_columns(deep: bool = False) -> dict[str, int]:
    return {name: column for column, (_, name) in enumerate(measured_features(deep))}


def _content(wording: Wording) -> dict[str, float]:
    values = [*wording.meaning.tolist(), *topic_nearness(wording.vectors).tolist()]
    return dict(zip(_CONTENT_NAMES, values, strict=True))
