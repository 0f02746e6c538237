"""All the writing features of one essay."""

from collections.abc import Sequence
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.features.coherence import coherence
from essaymark.features.conventions import grammar, mechanics, usage
from essaymark.features.discourse import development, organization
from essaymark.features.meaning import DIMENSIONS, TOPICS, topic_nearness
from essaymark.features.ngrams import Ngrams, count_ngrams
from essaymark.features.sources import Source, source_use
from essaymark.features.style import style
from essaymark.features.vocabulary import lexical_complexity, vocabulary
from essaymark.features.wording import Wording
from essaymark.results import WritingError

_CONTENT_NAMES = (
    *(f"meaning_{axis}" for axis in range(DIMENSIONS)),
    *(f"topic_{number}" for number in range(TOPICS)),
)


class Writing(NamedTuple):
    features: dict[str, dict[str, float]]
    """By group, then by name."""
    ngrams: tuple[Ngrams, ...]


def measure_writing(
    analysis: Analysis,
    errors: Sequence[WritingError],
    prompt: Source | None = None,
    passage: Source | None = None,
) -> Writing:
    """The analysis must hold at least one sentence."""
    wording = Wording(analysis)
    features = {
        "grammar": grammar(wording, errors),
        "usage": usage(wording, errors),
        "mechanics": mechanics(wording, errors),
        "style": style(wording),
        "organization": organization(wording),
        "development": development(wording),
        "lexical_complexity": lexical_complexity(wording),
        "vocabulary": vocabulary(wording),
        "coherence": coherence(wording),
        "source_use": source_use(wording, prompt, passage),
        "content": _content(wording),
    }
    return Writing(features, count_ngrams(analysis))


def _content(wording: Wording) -> dict[str, float]:
    values = [*wording.meaning.tolist(), *topic_nearness(wording.counts).tolist()]
    return dict(zip(_CONTENT_NAMES, values, strict=True))
