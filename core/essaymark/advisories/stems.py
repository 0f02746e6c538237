"""Content words cut short and hashed, so that `laugh`, `laughter` and `laughible` all match."""

import zlib
from functools import lru_cache

from essaymark.lexicon import STOP_WORDS

STEM_LETTERS = 5
SHORTEST_CONTENT_WORD = 3

UNKNOWN_ZIPF = 3.5
EMPTY_ZIPF = 6.3
LEAST_RARITY, MOST_RARITY = 0.3, 3.0


@lru_cache(maxsize=2**15)
def stem_of(word: str) -> int:
    """0 for a function word."""
    if len(word) < SHORTEST_CONTENT_WORD or word in STOP_WORDS:
        return 0
    return zlib.crc32(word.removesuffix("s")[:STEM_LETTERS].encode())


def rarity(zipf: float) -> float:
    """How much a word of this frequency says about a text's subject."""
    return min(max(EMPTY_ZIPF - (zipf or UNKNOWN_ZIPF), LEAST_RARITY), MOST_RARITY)
