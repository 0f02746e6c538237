"""All the writing features of one essay."""

from collections.abc import Sequence
from typing import NamedTuple

from essaymark.analysis import Analysis
from essaymark.features.coherence import coherence
from essaymark.features.conventions import grammar, mechanics, usage
from essaymark.features.discourse import development, organization
from essaymark.features.meaning import DIMENSIONS
from essaymark.features.ngrams import Ngrams, count_ngrams
from essaymark.features.sources import Source, source_use
from essaymark.features.style import style
from essaymark.features.vocabulary import lexical_complexity, vocabulary
from essaymark.features.wording import Wording
from essaymark.results import WritingError

_MEANING_NAMES = tuple(f"meaning_{axis}" for axis in range(DIMENSIONS))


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
        "content": dict(zip(_MEANING_NAMES, wording.meaning.tolist(), strict=True)),
    }
    return Writing(features, count_ngrams(analysis))
