"""Section 6.1: looser forms of a query's noun phrase, for improved matching."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from essaymark.facts.repository.terms import Terms, terms_of
from essaymark.facts.syntax.tree import NOUN_TAGS
from essaymark.lexicon import STOP_WORDS, frequency

VERY_FREQUENT = 5.6
"""On the Zipf scale: about one word in 2,500."""
CAPITALISED_FREQUENCY = 0.001
"""Rarer than any word in the vocabulary, though not than one outside it."""


def relax(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """Without determiners and very frequent premodifiers."""
    kept = [
        word
        for word, tag in zip(words[:-1], tags, strict=False)
        if tag != "DT" and (word[0].isupper() or frequency(word) < VERY_FREQUENT)
    ]
    return [*kept, words[-1]]


def np1(words: Sequence[str], tags: Sequence[str]) -> list[str]:
    """The sequence of nouns that ends with the head."""
    nouns = len(list(takewhile(NOUN_TAGS.__contains__, reversed(tags[:-1]))))
    return list(words[-1 - nouns :])


def np2(words: Sequence[str]) -> list[str]:
    """The rarest word; of equally rare ones, the leftmost."""
    candidates = [word for word in words if word[0].isalpha() and word.lower() not in STOP_WORDS]
    return [min(candidates, key=_frequency)] if candidates else []


def np3(words: Sequence[str]) -> list[str]:
    """The rightmost capitalised word, if there is one."""
    return [word for word in words if word[0].isupper()][-1:]


@lru_cache(maxsize=2**14)
def variants(words: tuple[str, ...], tags: tuple[str, ...]) -> tuple[Terms, ...]:
    """The relaxed phrase and its three variants, each once. Articles are never looked up."""
    forms = (relax(words, tags), np1(words, tags), np2(words), np3(words))
    return tuple(dict.fromkeys(filter(None, (terms_of(" ".join(form)) for form in forms))))


def _frequency(word: str) -> float:
    return CAPITALISED_FREQUENCY if word[0].isupper() else frequency(word)
