"""Misspellings: unknown words that are close to a known one.

An unknown word with no near neighbour is more often a technical term or a name, and is let be.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import takewhile

from rapidfuzz import process
from rapidfuzz.distance import OSA

from essaymark.lexicon import STOP_WORDS, frequencies, frequency, is_name
from essaymark.measure.errors.tokens import MASK, Tokens
from essaymark.results import WritingError

SHORTEST_WORD, LONGEST_WORD = 3, 24
RAREST_SUGGESTION = 2.8
# The further a word is from its neighbour, the commoner the neighbour must be.
RAREST_AT_TWO_EDITS = 3.9
SHORTEST_AT_TWO_EDITS = 5
RAREST_AT_THREE_EDITS = 4.3
SHORTEST_AT_THREE_EDITS = 9
RAREST_FOR_CAPITALISED = 4.5
RAREST_JOINED_WORD = 4.5
# A name rarer than this, in lower case, is likelier to be a slip for an ordinary word.
RAREST_FAMILIAR_NAME = 3.7

_PREFIXED = re.compile(
    "(?:anti|bio|co|counter|de|eco|geo|hyper|inter|macro|mega|micro|mid|mini|multi|nano|neo|neuro"
    "|non|out|over|post|pre|pro|pseudo|re|semi|sub|super|ultra|un|under)(.{5,})"
)
_SUFFIXED = re.compile("(.{4,}?)(?:like|ness|less|wise|ish|isms?|ists?|ships?)")


def misspellings(tokens: Tokens) -> Iterator[WritingError]:
    known = frequencies()
    for word, places in tokens.places.items():
        if word in known and (known[word] >= RAREST_FAMILIAR_NAME or not is_name(word)):
            continue
        if not (SHORTEST_WORD <= len(word) <= LONGEST_WORD and word.isascii() and word.isalpha()):
            continue
        for index in places:
            if _is_checked(tokens, index) and (meant := intended_word(word)):
                plain = tokens.words[index] == word
                if plain or (word not in known and _slip_despite_capital(word, meant)):
                    yield tokens.error("spelling", f'Misspelt: perhaps "{meant}".', index)


def _is_checked(tokens: Tokens, index: int) -> bool:
    """Not a name or acronym, a term in quotation marks, dialect, or part of a foreign phrase."""
    before, word, after = (tokens.words[i] for i in (index - 1, index, index + 1))
    if tokens.tags[index] == MASK or before in ("@", "/", "#") or "-" in (before, after):
        return False
    if after.isalpha() and tokens.touches_previous(index + 1):  # "gon" of "gonna"
        return False
    if after == "'" or (after in ('"', ")") and {'"', "("} & {before, tokens.words[index - 2]}):
        return False
    if word.islower():
        return not any(_is_foreign(neighbour.lower()) for neighbour in (before, after))
    return word.istitle() and tokens.follows_stop(index) and not after.istitle()


def _is_foreign(word: str) -> bool:
    return (
        SHORTEST_WORD < len(word) <= LONGEST_WORD
        and word.isalpha()
        and frequency(word) == 0
        and intended_word(word) is None
    )


def _slip_despite_capital(word: str, meant: str) -> bool:
    return (
        len(word) >= SHORTEST_AT_TWO_EDITS
        and frequency(meant) >= RAREST_FOR_CAPITALISED
        and not is_name(meant)
        and OSA.distance(word, meant) == 1
    )


@lru_cache(maxsize=20_000)
def intended_word(word: str) -> str | None:
    """The common word, or two, that an unknown word is probably a slip for."""
    meant, edits = _nearest(word)
    if edits == 1 and frequency(meant) >= RAREST_AT_TWO_EDITS:
        return meant
    if _is_derived(word):
        return None
    if edits == 1:
        return meant
    if joined := _as_two_words(word):
        return joined
    if edits == 2 and len(word) >= SHORTEST_AT_TWO_EDITS:
        return meant if frequency(meant) >= RAREST_AT_TWO_EDITS else None
    if edits == 3 and len(word) >= SHORTEST_AT_THREE_EDITS:
        return meant if frequency(meant) >= RAREST_AT_THREE_EDITS else None
    return None


def _nearest(word: str) -> tuple[str, int | None]:
    """Writers seldom get the first letter wrong, so only swapping or adding it is tried."""
    candidates = _candidates(word[0], len(word))
    match = process.extractOne(word, candidates, scorer=OSA.distance, score_cutoff=3)
    if match is None or match[1] > 1:
        for other in (word[1] + word[0] + word[2:], word[1:]):
            if frequency(other) >= RAREST_JOINED_WORD:
                return other, 1
    return (match[0], int(match[1])) if match else ("", None)


@lru_cache(maxsize=2048)
def _candidates(initial: str, length: int) -> list[str]:
    """Commonest first, which settles ties."""
    return [word for word in _suggestions()[initial] if abs(len(word) - length) <= 2]


@cache
def _suggestions() -> dict[str, list[str]]:
    by_initial = defaultdict(list)
    for word, zipf in takewhile(lambda item: item[1] >= RAREST_SUGGESTION, frequencies().items()):
        if zipf >= RAREST_JOINED_WORD or not is_name(word):
            by_initial[word[0]].append(word)
    return by_initial


def _is_derived(word: str) -> bool:
    matches = (pattern.fullmatch(word) for pattern in (_PREFIXED, _SUFFIXED))
    return any(match and frequency(match[1]) > 0 and not is_name(match[1]) for match in matches)


def _as_two_words(word: str) -> str | None:
    for cut in range(2, len(word) - 1):
        halves = word[:cut], word[cut:]
        if not STOP_WORDS.isdisjoint(halves) and min(map(frequency, halves)) >= RAREST_JOINED_WORD:
            return " ".join(halves)
    return None
