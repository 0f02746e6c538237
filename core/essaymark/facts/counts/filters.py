"""Sections 6.2 to 6.4: which matches are statements of fact about the things asked for."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from essaymark.analysis.lexicon import frequency
from essaymark.facts.lists import WORDS
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import MAX_ARGUMENT_WORDS, TripleRow
from essaymark.facts.repository.terms import UNINDEXED, Terms, normalise, terms_of, words_of
from essaymark.facts.syntax.predicates import is_hedged, is_negated, read_predicate

MAX_MATCHES = 16
"""Of a query's matches, at most this many are read: enough to tell their pattern."""
MAX_UNSEEN_WORDS_BEFORE = 1
MAX_WORDS_AFTER = 3
RARE = 3.0
"""On the Zipf scale: one word in a million."""

MAX_NEGATION_RATIO = 0.1

# The paper names the measures of its diversity filters, but not the thresholds; these are ours.
MIN_DIVERSE_MATCHES = 5
MIN_PURITY = 0.2
MIN_CONTEXT_OVERLAP = 0.2
MIN_PREDICATE_RECURRENCE = 0.3
FREQUENT = 4.5

_NOT_TELLING = UNINDEXED | WORDS["honorifics"] | WORDS["months"]


class Match(NamedTuple):
    row: TripleRow
    sought: tuple[Terms, Terms]
    arguments: tuple[str, str]
    """The paper's mARG for the first phrase, and for the second."""


def find_matches(repository: Extractions, first: Terms, second: Terms) -> list[Match]:
    found = repository.between(first, second, MAX_MATCHES)
    return [Match(row, (first, second), row[2::-2] if back else row[:3:2]) for row, back in found]


class Context:
    """The paper's EC: the essay's sentence, or sentences. Few matches depend on it."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words, self._terms, self.was_read = words, frozenset[str](), False

    @property
    def terms(self) -> frozenset[str]:
        if not self.was_read:
            self._terms, self.was_read = frozenset(normalise(" ".join(self._words))), True
        return self._terms


def predicate_filter(predicate: str) -> bool:
    """False for a modal, hedged or future predicate."""
    return not is_hedged(predicate)


def argument_filter(argument: Terms, matched: str, context: Context) -> bool:
    """False where the matched argument is more specific than the essay's."""
    if (surroundings := _surroundings(argument, matched)) is None:
        return False
    before, after = surroundings
    if not after and len(before) <= MAX_UNSEEN_WORDS_BEFORE:
        return True
    return after <= context.terms and len(before - context.terms) <= MAX_UNSEEN_WORDS_BEFORE


def match_specific_filters(match: Match, context: Context) -> bool:
    return (
        argument_filter(match.sought[0], match.arguments[0], context)
        and argument_filter(match.sought[1], match.arguments[1], context)
        and predicate_filter(match.row.predicate)
    )


def negation_filter(rows: Sequence[TripleRow]) -> bool:
    """False where too many matches deny the connection for everybody to accept it."""
    denials = sum([row.times for row in rows if is_negated(row.predicate)])
    return not denials or denials <= MAX_NEGATION_RATIO * (sum(row.times for row in rows) - denials)


def diversity_filter(matches: Sequence[Match], context: Context) -> bool:
    """False where two common things meet often, but never in the same way twice."""
    if len(matches) < MIN_DIVERSE_MATCHES:
        return True
    terms = sum(matches[0].sought, ())
    if min(frequency(word) for term in terms for word in term.split("_")) < FREQUENT:
        return True
    predicates = Counter(read_predicate(match.row.predicate).stems for match in matches)
    if max(predicates.values()) >= MIN_PREDICATE_RECURRENCE * len(matches):
        return True
    extras = [set(terms_of(" ".join(match.arguments))).difference(terms) for match in matches]
    impure = [words for words in extras if words]
    if len(matches) - len(impure) >= MIN_PURITY * len(matches):
        return True
    overlapping = sum(not context.terms.isdisjoint(words) for words in impure)
    return overlapping >= MIN_CONTEXT_OVERLAP * len(impure)


def passes_filters(matches: Sequence[Match], context: Context) -> bool:
    kept = [match for match in matches if match_specific_filters(match, context)]
    rows = [match.row for match in kept]
    return bool(kept) and negation_filter(rows) and diversity_filter(kept, context)


@lru_cache(maxsize=2**14)
def _surroundings(argument: Terms, matched: str) -> tuple[frozenset[str], frozenset[str]] | None:
    """The telling words before the argument and the capitalised ones after; None if too many."""
    words, written = words_of(matched), matched.split()
    if len(written) > MAX_ARGUMENT_WORDS or not set(argument).issubset(words):
        return None
    places = [words.index(term) for term in argument]
    before, after = words[: min(places)], words[max(places) + 1 :]
    if len(after) > MAX_WORDS_AFTER:
        return None
    capitalised = set(terms_of(" ".join(word for word in written if not word.islower())))
    telling = {word for word in before if word in capitalised or frequency(word) < RARE}
    return frozenset(word for word in telling - _NOT_TELLING if not word.isdigit()), frozenset(
        capitalised.intersection(after) - WORDS["name_suffixes"]
    )
