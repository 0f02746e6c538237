"""What is known of English words apart from any essay. NOTICE credits the sources."""

from essaymark.analysis.lexicon.pairs import adjacency
from essaymark.analysis.lexicon.words import (
    STOP_WORDS,
    frequencies,
    frequency,
    is_attested,
    is_name,
    is_spelt_right,
)

__all__ = [
    "STOP_WORDS",
    "adjacency",
    "frequencies",
    "frequency",
    "is_attested",
    "is_name",
    "is_spelt_right",
]
