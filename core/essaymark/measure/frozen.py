"""What released models' weights are indexed by, and so can never change.

That is the hashes of n-grams and of stems, which are here; and the profile's 60 bins, the word
vectors, spaCy's weights and the starter's pair counts. Golden tests hold them all.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS

STARTER_EXTRACTIONS = ("7514583aed756b62", "d8ef4ebfd3c903f4")
"""The versions that have shipped, today's last. A model that names any of them takes any other."""

BITS = 16
BUCKETS = 1 << BITS
KINDS = ("wording", "spelling", "syntax")
WORDING_ORDERS = (4, 5)
SPELLING_ORDERS = (1, 2, 3)
"""Both count characters; only spelling tells capitals from small letters."""
SYNTAX_ORDERS = (1, 2, 3)
MAX_COUNT = 255

STEM_LETTERS = 5
SHORTEST_CONTENT_WORD = 3

MIXER = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class Ngrams(NamedTuple):
    buckets: NDArray[np.uint16]
    counts: NDArray[np.uint8]


def current_extractions(version: str | None) -> str | None:
    return STARTER_EXTRACTIONS[-1] if version in STARTER_EXTRACTIONS else version


@lru_cache(maxsize=2**15)
def stem_of(word: str) -> int:
    """A word cut short and hashed, so that `laugh` matches `laughible`. 0 for a function word."""
    if len(word) < SHORTEST_CONTENT_WORD or word in STOP_WORDS:
        return 0
    return crc32(word.removesuffix("s")[:STEM_LETTERS].encode())


def count_ngrams(analysis: Analysis) -> tuple[Ngrams, ...]:
    """One set of counts for each of `KINDS`. Only bucket numbers leave here, never text."""
    lower = analysis.lower
    words, tags = hashed(lower), hashed(analysis.tags)
    function_words = np.frombuffer(bytes(map(STOP_WORDS.__contains__, lower)), bool)
    skeleton = np.where(function_words, words, tags)
    heads = np.fromiter(analysis.heads, np.intp)
    arcs = _joined(_joined(tags * MIXER, hashed(analysis.labels)), tags[heads])
    return (
        _counted(_runs(_characters(lower), WORDING_ORDERS)),
        _counted(_runs(_characters(analysis.words), SPELLING_ORDERS)),
        _counted([*_runs(skeleton, SYNTAX_ORDERS), arcs]),
    )


def _characters(tokens: Sequence[str]) -> Hashes:
    return np.frombuffer(f" {' '.join(tokens)} ".encode(), np.uint8).astype(np.uint64)


def hashed(tokens: Sequence[str]) -> Hashes:
    return np.frombuffer(b"".join(map(_hash, tokens)), "<u8")


@lru_cache(maxsize=2**15)
def _hash(token: str) -> bytes:
    return crc32(token.encode()).to_bytes(8, "little")


def _joined(first: Hashes, second: Hashes) -> Hashes:
    return ((first ^ (first >> np.uint64(29))) + second) * MIXER


def _runs(items: Hashes, orders: Sequence[int]) -> Iterable[Hashes]:
    hashes = items * MIXER
    for order in range(1, max(orders) + 1):
        if order > 1:
            hashes = _joined(hashes[:-1], items[order - 1 :])
        if order in orders:
            yield hashes


def _counted(hashes: Iterable[Hashes]) -> Ngrams:
    # 32 bits, since numpy has no quick sort for 16 on most processors.
    buckets = (np.concatenate(list(hashes)) >> np.uint64(64 - BITS)).astype(np.uint32)
    found, counts = np.unique(buckets, return_counts=True)
    return Ngrams(found.astype(np.uint16), np.minimum(counts, MAX_COUNT).astype(np.uint8))
