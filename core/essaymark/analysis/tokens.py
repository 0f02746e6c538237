"""A token before tagging, and which tokens count as words."""

from functools import lru_cache

import regex
from msgspec import Struct

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['.-]\p{L}[\p{L}\p{M}]*)*\.?")


class Form(Struct, frozen=True, gc=False, cache_hash=True):
    """All that the networks see of a token."""

    word: str
    norm: str
    """spaCy's special reading, such as `not` for `n't`; empty for most words."""
    space_after: bool


class Token(Struct, frozen=True, gc=False):
    word: str
    start: int
    end: int
    form: Form
    is_mask: bool


@lru_cache(maxsize=2**15)
def is_word(token: str) -> bool:
    """False for punctuation, numbers, addresses, masks and clitics such as `'s` and `n't`."""
    return token.lower() != "n't" and _WORD.fullmatch(token) is not None
