"""How common each word is, and which spellings are right. Words are looked up in lower case."""

import gzip
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from essaymark.analysis.lexicon.lists import read_words

WORDS_FILE = "words.txt.gz"
"""Each line is a kind, a Zipf frequency, and the words that have both."""
RARE_WORDS_FILE = "rare_words.txt.gz"
"""Each line holds the words that begin with the same three letters, with a space on either side."""
COMMON, NAME = "common", "name"

STOP_WORDS = read_words(__package__, "function_words.txt")


class _Words(NamedTuple):
    frequencies: dict[str, float]
    names: set[str]


@cache
def _words() -> _Words:
    found = _Words({}, set())
    content = gzip.decompress(files(__package__).joinpath(WORDS_FILE).read_bytes())
    for line in content.decode().splitlines():
        kind, zipf, *words = line.split()
        found.frequencies.update(dict.fromkeys(words, float(zipf)))
        if kind == NAME:
            found.names.update(words)
    return found


def frequencies() -> Mapping[str, float]:
    """Every rightly spelt word and name, with its `frequency`, commonest first."""
    return _words().frequencies


def frequency(word: str) -> float:
    """On the Zipf scale: log10 of uses per billion words. 0 for a word that is not known."""
    return _words().frequencies.get(word, 0.0)


def is_spelt_right(word: str) -> bool:
    """In British or American English, as a word or as a name."""
    return word in _words().frequencies


def is_name(word: str) -> bool:
    """Whether the word is only ever written with a capital, as `Monday` and `Paris` are."""
    return word in _words().names


def is_attested(word: str) -> bool:
    """Whether a word outside the lexicon is in a larger dictionary, or now and then in print."""
    return f" {word} " in _rare_words().get(word[:3], "")


@cache
def _rare_words() -> dict[str, str]:
    content = gzip.decompress(files(__package__).joinpath(RARE_WORDS_FILE).read_bytes())
    return {line[1:4]: line for line in content.decode().splitlines()}
