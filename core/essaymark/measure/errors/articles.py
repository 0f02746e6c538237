"""The choice between "a" and "an", and articles left out."""

import re
from collections.abc import Iterator

from essaymark.analysis.lexicon import is_name, is_spelt_right
from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.errors.tokens import Tokens
from essaymark.records.results import WritingError

_VOWEL_SOUND = re.compile(
    r"(?!e[uw]|onc?e(?!r)|u[bfkrstv][aeiou]|uni(?![mn]|d[ei][na])|unani|ukr|ufo)[aeiou]"
    r"|h(?:our|onest|onou?r|eir)|8|1[18](?!\d)"
)
# Not 1100 or 1800, which may be said in hundreds or in thousands.
_FIGURE = re.compile(r"(?!1[18]\d\d|0)\d[\d,.]*(?:st|nd|rd|th)?")
_EITHER_SOUND = re.compile("h(?:istor|erb|otel|omage|ypoth|ero|abit)")
_NOT_NOUN_PHRASE_TAGS = frozenset({"CC", "IN", "VBZ", "VBP", "VBD", "MD", "TO", "DT", "PRP"})

_COUNT_NOUNS = read_words(__package__, "count_nouns.txt")
_DETERMINING_LABELS = frozenset({"det", "poss", "nummod", "predet", "compound", "nmod", "conj"})
_DETERMINING_WORDS = frozenset({"last", "next", "such", "more", "much", "less", "little", "most"})
_PREPOSITIONS_NEEDING_ARTICLE = frozenset({"in", "with", "for", "on", "into", "about", "at"})


def a_or_an(tokens: Tokens) -> Iterator[WritingError]:
    for index in tokens.with_word(("a", "an")):
        following = index + 1 + (tokens.tags[index + 1] in ("``", "''"))
        word = tokens.lower[following]
        if (
            tokens.tags[index] == "DT"
            and (tokens.words[index].islower() or tokens.follows_stop(index))
            and tokens.tags[following] not in _NOT_NOUN_PHRASE_TAGS
            and (following == index + 1 or tokens.touches_previous(following))
            and not tokens.touches_previous(index)
            and (_is_read_as_word(tokens.words[following]) or _FIGURE.fullmatch(word))
            and not _EITHER_SOUND.match(word)
        ):
            right = indefinite_article(word)
            if tokens.lower[index] != right:
                yield tokens.error("article", f'Write "{right}" before this sound.', index)


def indefinite_article(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word) else "a"


def _is_read_as_word(word: str) -> bool:
    """Not letter by letter, as "an MBA" and "an x" are."""
    lower = word.lower()
    is_plain = word.islower() or (word.istitle() and not is_name(lower)) or word.endswith("an")
    return len(word) > 2 and word.isascii() and is_plain and is_spelt_right(lower)


def missing_articles(tokens: Tokens) -> Iterator[WritingError]:
    for noun in tokens.with_word(_COUNT_NOUNS):
        label, head = tokens.labels[noun], tokens.heads[noun]
        first = noun
        while tokens.tags[first - 1] in ("JJ", "RB") and first - 1 > head:
            first -= 1
        if label == "pobj":
            needs_article = tokens.lower[head] in _PREPOSITIONS_NEEDING_ARTICLE and first < noun
        else:
            needs_article = label in ("dobj", "attr") and tokens.tags[head] not in ("VBG", "VBN")
        if (
            needs_article
            and head == first - 1
            and tokens.tags[noun] == "NN"
            and tokens.words[noun].islower()
            and tokens.tags[noun + 1] not in ("NN", "NNS", "NNP", "HYPH", "CD", "MASK", "CC")
            and not tokens.dependents(noun, _DETERMINING_LABELS)
            and _DETERMINING_WORDS.isdisjoint(tokens.lower[first:noun])
        ):
            yield tokens.error("article", "This noun needs an article, or a plural.", first, noun)
