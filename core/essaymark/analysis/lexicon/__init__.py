"""What is known of English words apart from any essay. NOTICE credits the sources."""

from essaymark.analysis.lexicon.pairs import adjacency, adjacency_in_text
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
    "adjacency_in_text",
    "frequencies",
    "frequency",
    "is_attested",
    "is_name",
    "is_spelt_right",
]
