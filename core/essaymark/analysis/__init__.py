"""Texts in, plain arrays out. The records load without spaCy; the analyser needs it."""

from essaymark.analysis.reading import readable_text
from essaymark.analysis.record import Analysis, Entity
from essaymark.analysis.tokens import is_word

__all__ = ["Analysis", "Entity", "is_word", "readable_text"]
