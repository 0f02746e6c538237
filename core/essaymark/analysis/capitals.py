"""Text in all capitals is read in ordinary case: the tagger would take every word for a name."""

import re
from collections.abc import Iterator

from essaymark.analysis.tokens import MASK
from essaymark.lexicon import is_name

SHOUTED_WORDS = 5
"""Shorter runs of capitals are acronyms or emphasis."""
LONGEST_ACRONYM = 4
"""A list of acronyms has no word as long as running text does."""

_RUN = re.compile(r"[A-Z]{2}[^a-zß-ÿ]{10,}(?![a-z])")
_WORD = re.compile(rf"(?P<mask>{MASK})|[A-ZÀ-Þ]+(?:'[A-Z]+)?")
_OPENS_SENTENCE = re.compile(r"""(?:^|[.!?]|[,:]\s")[\s"'()]*$""")


def in_ordinary_case(paragraph: str) -> str:
    """The same paragraph, character for character, but for the case of long runs of capitals."""
    pieces: list[str] = []
    done = 0
    for word in _shouted_words(paragraph):
        opens = _OPENS_SENTENCE.search(paragraph, max(0, word.start() - 8), word.start())
        pieces += paragraph[done : word.start()], _recased(word[0], bool(opens))
        done = word.end()
    return "".join(pieces) + paragraph[done:]


def _shouted_words(paragraph: str) -> Iterator[re.Match[str]]:
    words: list[re.Match[str]] = []
    longest = earliest = read = 0
    for run in _RUN.finditer(paragraph):
        start = run.start()
        # The run may open with words of one letter.
        while start > earliest and not paragraph[start - 1].islower():
            start -= 1
        if start > earliest:
            words, longest = [], 0
        else:
            # It continues the run before. Reading that again would take quadratic time.
            start = read
        for word in _WORD.finditer(paragraph, start, run.end()):
            if not word["mask"] and not paragraph[word.end() : word.end() + 1].islower():
                words.append(word)
                longest = max(longest, len(word[0]))
        earliest, read = run.span()
        if len(words) >= SHOUTED_WORDS and longest > LONGEST_ACRONYM:
            yield from words
            earliest, words, longest = words[-1].end(), [], 0


def _recased(word: str, opens_sentence: bool) -> str:
    stem = word.partition("'")[0].lower()
    if opens_sentence or stem == "i" or is_name(stem):
        return word.capitalize()
    return word.lower()
