"""Words without their inflections."""

from functools import lru_cache

import Stemmer

from essaymark.analysis.lexicon.lists import read_lines

IRREGULAR_VERBS = [line.split() for line in read_lines(__package__, "irregular_verbs.txt")]
_PLAIN = {form: plain for plain, *forms in IRREGULAR_VERBS for form in forms}


def without_suffix(word: str) -> str:
    # A stemmer may not be shared between threads.
    return Stemmer.Stemmer("english", 0).stemWord(word)


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    """Of an idiom such as `came_up_with`, only the first word changes."""
    first, joint, rest = word.partition("_")
    return without_suffix(_PLAIN.get(first, first)) + joint + rest
