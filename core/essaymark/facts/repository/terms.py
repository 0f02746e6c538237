"""Words as they are compared: no case, accents, initials or plurals, and aliases joined."""

import hashlib
import re
import zlib
from functools import lru_cache

from anyascii import anyascii

from essaymark.facts.lists import read_table

Terms = tuple[str, ...]

UNINDEXED = frozenset("a an the of in on at to for by with from and or as s".split())  # noqa: SIM905

# Capitals are all that tell the country from the pronoun.
_UNITED = re.compile(r"\bU\.? ?([SK])\b(?:\.?A\b)?")
_INITIAL = re.compile(r"\b(?:[B-HJ-UWYZ]\.? |[A-Z]\. ?)(?=[A-Z])")
_WORD = re.compile(r"[a-z0-9]+")


def _groups(lines: str) -> list[list[list[str]]]:
    return [[form.split() for form in line.split(", ")] for line in lines.splitlines()]


_TABLE = read_table("aliases.toml")
_ALIASES = {
    tuple(form): "_".join(group[0])
    for group in _groups(_TABLE["countries"] + _TABLE["others"])
    for form in group
}
_LONGEST_ALIAS = max(map(len, _ALIASES))
_ALIAS_OPENINGS = frozenset(form[0] for form in _ALIASES)
COUNTRIES = frozenset("_".join(group[0]) for group in _groups(_TABLE["countries"]))

INDEX_REVISION = 1
"""Raise it when `normalise`, or anything in known_names.py, would index a row differently."""
INDEX_RULES = hashlib.sha256(
    repr((INDEX_REVISION, sorted(_ALIASES.items()), sorted(UNINDEXED))).encode()
).hexdigest()[:16]
"""An index that other rules made would silently miss rows, so it is made again."""


def normalise(text: str) -> list[str]:
    if not text.isascii():
        text = anyascii(text)
    if not text.islower():
        if "U" in text:
            text = _UNITED.sub(lambda match: "USA" if match[1] == "S" else "UK", text)
        text = _INITIAL.sub("", text).lower()
    found = _WORD.findall(text)
    if _ALIAS_OPENINGS.isdisjoint(found):
        return [_singular(word) if word[-1] == "s" else word for word in found]
    joined, start = [], 0
    while start < len(found):
        word, length = _singular(found[start]), 1
        if found[start] in _ALIAS_OPENINGS:
            for stop in range(start + 1, min(start + _LONGEST_ALIAS, len(found)) + 1):
                if alias := _ALIASES.get(tuple(found[start:stop])):
                    word, length = alias, stop - start
        joined.append(word)
        start += length
    return joined


@lru_cache(maxsize=2**15)
def words_of(text: str) -> Terms:
    return tuple(normalise(text))


@lru_cache(maxsize=2**15)
def terms_of(text: str) -> Terms:
    """The words by which a phrase is looked up."""
    return tuple([word for word in words_of(text) if word not in UNINDEXED])


def term_key(term: str) -> int:
    """Two terms may share a key, which is harmless: a row's own words decide whether it matches."""
    return zlib.crc32(term.encode())


def looks_like_name(text: str) -> bool:
    """`Tower of London` and `Apollo 11` do; `Nobel laureate` does not."""
    return text[:1].isupper() and not text.rpartition(" ")[2].islower() and bool(terms_of(text))


def country_named(text: str) -> str | None:
    """The country, if the text is its name or its adjective and no more."""
    terms = terms_of(text)
    return terms[0] if len(terms) == 1 and terms[0] in COUNTRIES else None


def _singular(word: str) -> str:
    # A decade keeps its s: the 1980s are not 1980.
    if len(word) < 4 or word[-1] != "s" or word[-2] in "sui0":
        return word
    single = word[:-3] + "y" if word.endswith("ies") and len(word) > 6 else word[:-1]
    return _ALIASES.get((single,), single)
