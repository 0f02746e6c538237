"""A token before tagging, which tokens count as words, and the masks that do not."""

from functools import lru_cache
from typing import NamedTuple

import regex
from msgspec import Struct

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['.-]\p{L}[\p{L}\p{M}]*)*\.?")

MASK = (
    r"@[A-Z]{2,20}\d{1,4}"
    r"|(?i:generic_[a-z]{2,20})"
    r"|(?<![A-Z])[A-Z]{2,20}(?:_[A-Z]{2,20}){1,4}(?![A-Z])"
    r"|[\[<](?:NAME|PERSON|SCHOOL|CITY|LOCATION|REDACTED)\d{0,4}[\]>]"
)
"""Stands for a removed personal detail."""

_STAND_INS = {
    "Chicago": ("LOCATION", "CITY", "STATE", "ADDRESS"),
    "Harvard": ("ORGANIZATION", "SCHOOL"),
    "12": ("NUM", "PERCENT", "MONEY", "ZIP"),
    "Monday": ("DATE", "DAY"),
    "May": ("MONTH",),
    "noon": ("TIME",),
}


class Form(Struct, frozen=True, gc=False, cache_hash=True):
    """All that the networks see of a token."""

    word: str
    norm: str
    """spaCy's special reading, such as `not` for `n't`; empty for most words."""
    space_after: bool


class Token(NamedTuple):
    """One of the tokens of a run of characters without spaces."""

    word: str
    lower: str
    form: Form
    is_mask: bool
    is_word: bool
    touches: bool
    """Whether it follows the token before with no space."""
    width: int
    """Its length with the spaces after it."""


@lru_cache(maxsize=2**15)
def is_word(token: str) -> bool:
    """False for punctuation, numbers, addresses, masks and clitics such as `'s` and `n't`."""
    return token.lower() != "n't" and _WORD.fullmatch(token) is not None


def stand_in(mask: str) -> str:
    """The word that the parser sees in a mask's place."""
    upper = mask.upper()
    kinds = (word for word, cues in _STAND_INS.items() if any(cue in upper for cue in cues))
    return next(kinds, "Smith")
