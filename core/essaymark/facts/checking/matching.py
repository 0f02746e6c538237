"""Looks a pair of phrases up, allowing for aliases and misspelt names."""

from functools import lru_cache
from typing import NamedTuple

from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.lexicon import is_spelt_right

MAX_MATCHES = 16
"""Of a query's matches, at most this many are read: enough to tell their pattern."""


class Match(NamedTuple):
    row: Row
    reversed: bool
    """Whether the first phrase was found in the row's value."""
    first: Terms
    second: Terms

    @property
    def arguments(self) -> tuple[str, str]:
        """The paper's mARG for the first phrase, and for the second."""
        subject, _, value, *_ = self.row
        return (value, subject) if self.reversed else (subject, value)


@lru_cache(maxsize=2**11)
def find_matches(
    repository: Extractions, first: Terms, second: Terms, limit: int = MAX_MATCHES
) -> tuple[Match, ...]:
    found = repository.between(first, second, limit)
    return tuple([Match(row, is_reversed, first, second) for row, is_reversed in found])


@lru_cache(maxsize=2**13)
def resolve(repository: Extractions, name: str) -> str | None:
    """The repository's own name for `Orwell`, `Jane Austin` or `President Lincoln`."""
    terms = terms_of(name)
    while terms:
        if known := repository.known_as(terms):
            return known
        if repository.count(terms):
            return None
        is_word = len(terms) == 1 and is_spelt_right(name.lower())
        if not is_word and (respelt := repository.respelt(terms)):
            return repository.known_as(respelt)
        terms = terms[1:] if terms[0] in WORDS["honorifics"] - WORDS["courtesies"] else ()
    return None


@lru_cache(maxsize=2**13)
def forms_of(repository: Extractions, name: str) -> tuple[Terms, ...]:
    """The ways in which the repository may have written this name; none if it never has."""
    forms = [terms_of(name)]
    if known := resolve(repository, name):
        full = terms_of(known)
        # A surname alone finds the full name too, so it comes first.
        forms.insert(forms[0] == full[-len(forms[0]) :], full)
    return tuple(form for form in dict.fromkeys(forms) if repository.count(form))
