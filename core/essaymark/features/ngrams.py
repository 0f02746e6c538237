"""Hashed n-grams of characters and of syntax. Only bucket numbers and counts leave here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.lexicon import STOP_WORDS

BITS = 16
BUCKETS = 1 << BITS
KINDS = ("wording", "spelling", "syntax")
WORDING_ORDERS = (4, 5)
SPELLING_ORDERS = (1, 2, 3)
"""Both count characters; only spelling tells capitals from small letters."""
SYNTAX_ORDERS = (1, 2, 3)
MAX_COUNT = 255

_MIXER = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class Ngrams(NamedTuple):
    buckets: NDArray[np.uint16]
    counts: NDArray[np.uint8]


def count_ngrams(analysis: Analysis) -> tuple[Ngrams, ...]:
    """One set of counts for each of `KINDS`."""
    lower = analysis.lower
    words, tags = _hashed(lower), _hashed(analysis.tags)
    function_words = np.array([word in STOP_WORDS for word in lower], bool)
    skeleton = np.where(function_words, words, tags)
    heads = np.array(analysis.heads, np.intp)
    arcs = _joined(_joined(tags * _MIXER, _hashed(analysis.labels)), tags[heads])
    return (
        _counted(_runs(_characters(lower), WORDING_ORDERS)),
        _counted(_runs(_characters(analysis.words), SPELLING_ORDERS)),
        _counted([*_runs(skeleton, SYNTAX_ORDERS), arcs]),
    )


def _characters(tokens: Sequence[str]) -> Hashes:
    return np.frombuffer(f" {' '.join(tokens)} ".encode(), np.uint8).astype(np.uint64)


def _hashed(tokens: Sequence[str]) -> Hashes:
    return np.fromiter(map(crc32, map(str.encode, tokens)), np.uint64, len(tokens))


def _joined(first: Hashes, second: Hashes) -> Hashes:
    return ((first ^ (first >> np.uint64(29))) + second) * _MIXER


def _runs(items: Hashes, orders: Sequence[int]) -> Iterable[Hashes]:
    hashes = items * _MIXER
    for order in range(1, max(orders) + 1):
        if order in orders:
            yield hashes
        hashes = _joined(hashes[:-1], items[order:])


def _counted(hashes: Iterable[Hashes]) -> Ngrams:
    buckets = (np.concatenate(list(hashes)) >> np.uint64(64 - BITS)).astype(np.uint16)
    found, counts = np.unique(buckets, return_counts=True)
    return Ngrams(found, np.minimum(counts, MAX_COUNT).astype(np.uint8))
