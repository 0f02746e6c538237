"""Errors of grammar, usage and mechanics. The rules prefer missing an error to inventing one."""

from essaymark.analysis import Analysis
from essaymark.measure.errors import (
    agreement,
    articles,
    clauses,
    confusions,
    mechanics,
    patterns,
    spelling,
    verbs,
)
from essaymark.measure.errors.exemptions import unexempt
from essaymark.measure.errors.tokens import CODES, Tokens
from essaymark.records.results import WritingError

__all__ = ["CODES", "find_errors"]

# Where two rules mark the same place, the earlier one explains it better.
_RULES = (
    patterns.listed_errors,
    mechanics.missing_apostrophes,
    spelling.misspellings,
    confusions.confused_words,
    verbs.wrong_forms,
    agreement.subjects_and_verbs,
    agreement.verbs_taken_for_others,
    agreement.there_is,
    agreement.determiners_and_nouns,
    articles.a_or_an,
    articles.missing_articles,
    mechanics.missing_capitals,
    mechanics.misplaced_spaces,
    mechanics.missing_stops,
    mechanics.doubled_words,
    clauses.fragments,
    clauses.comma_splices,
    clauses.fused_sentences,
)


def find_errors(analysis: Analysis) -> tuple[WritingError, ...]:
    """In the order of the text."""
    tokens = Tokens(analysis)
    found: dict[tuple[int, int], WritingError] = {}
    for rule in _RULES:
        for error in rule(tokens):
            found.setdefault((error.start, error.end), error)
    return tuple(unexempt(analysis, [found[place] for place in sorted(found)]))
