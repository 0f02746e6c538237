"""How usual it is in edited English for one token to follow another."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PAIRS_FILE = "pairs.npz"
PUNCTUATION = tuple(".,;:-\"'()")
OTHER = 0
"""The number shared by names, figures, rare words and misspellings."""
STEPS_PER_BIT = 2

# Added to a pair's real and expected uses alike, so that a pair of rare words tells little.
SMOOTHING_USES = 2.0


class _Pairs(NamedTuple):
    numbers: dict[str, int]
    word_uses: NDArray[np.float64]
    total_uses: float
    keys: NDArray[np.uint32]
    log_uses: NDArray[np.uint8]


def numbered(vocabulary: Sequence[str]) -> dict[str, int]:
    numbers = {token: number for number, token in enumerate(vocabulary, start=OTHER + 1)}
    return numbers | dict.fromkeys("?!", numbers["."])


def pair_keys(numbers: NDArray[np.uint16]) -> NDArray[np.uint32]:
    return np.bitwise_or(numbers[:-1].astype(np.uint32) << 16, numbers[1:], dtype=np.uint32)


@cache
def _pairs() -> _Pairs:
    with files(__package__).joinpath(PAIRS_FILE).open("rb") as file, np.load(file) as stored:
        word_uses = stored["word_uses"].astype(np.float64)
        return _Pairs(
            numbers=numbered(stored["vocabulary"].tobytes().decode().split()),
            word_uses=word_uses,
            total_uses=word_uses.sum(),
            keys=np.cumsum(stored["key_steps"], dtype=np.uint32),
            log_uses=stored["log_uses"],
        )


def adjacency(tokens: Sequence[str]) -> NDArray[np.float64]:
    """For each lower-case token but the first, its PMI in bits with the token before it.

    `of the` is about 2, `the of` about -10, and a pair that the corpus cannot judge is near 0.
    """
    pairs = _pairs()
    numbers = np.fromiter(map(pairs.numbers.get, tokens, repeat(OTHER)), np.uint16, len(tokens))
    keys = pair_keys(numbers)
    # Searching in order keeps the large table in the processor's cache.
    order = keys.argsort()
    found = np.empty_like(order)
    found[order] = pairs.keys[:-1].searchsorted(keys[order])
    uses = np.exp2(pairs.log_uses[found] / STEPS_PER_BIT) * (pairs.keys[found] == keys)
    word_uses = pairs.word_uses[numbers]
    expected = word_uses[:-1] * word_uses[1:] / pairs.total_uses
    return np.log2((uses + SMOOTHING_USES) / (expected + SMOOTHING_USES))
