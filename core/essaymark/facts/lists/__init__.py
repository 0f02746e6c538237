"""The word lists of the fact checker, and its thesaurus."""

import gzip
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(name).read_text(encoding="utf-8"))


WORDS: dict[str, frozenset[str]] = {
    kind: frozenset(words.split()) for kind, words in read_table("words.toml").items()
}
"""Lower-case words by kind; words.toml says what each kind is for."""


def implied_by(stem: str) -> list[str]:
    """The stems that a word bears out: its synonyms, and what it is a kind of."""
    implied = _thesaurus().get(stem, "").partition("\t")[0].split()
    return [other for other in implied if not stem.endswith(other)]


def antonyms_of(stem: str) -> list[str]:
    return _thesaurus().get(stem, "").partition("\t")[2].split()


@cache
def _thesaurus() -> dict[str, str]:
    content = gzip.decompress(files(__name__).joinpath("thesaurus.txt.gz").read_bytes())
    return dict(line.split("\t", 1) for line in content.decode().split("\n"))
