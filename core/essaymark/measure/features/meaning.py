"""What a text is about, from its words' vectors. Near synonyms lie close together."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

VECTORS_FILE = "word_vectors.npz"
DIMENSIONS = 64
TOPICS = 256

_PLAIN_FORMS = [("", ""), ("s", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", ""), ("ly", "")]

Meaning = NDArray[np.float64]


class _WordVectors(NamedTuple):
    rows: dict[str, int]
    vectors: NDArray[np.int8]
    topics: NDArray[np.float32]
    """A column for each cluster of common English words."""


def meaning_of(vectors: NDArray[np.int8]) -> Meaning:
    return vectors.sum(axis=0, dtype=np.int64) / max(len(vectors), 1)


def directions(words: Iterable[str]) -> NDArray[np.float32]:
    """The unit vector of each lower-case word, or of its plain form. Zeros if neither has one."""
    return np.frombuffer(b"".join(map(_direction, words)), np.float32).reshape(-1, DIMENSIONS)


@lru_cache(maxsize=2**14)
def _direction(word: str) -> bytes:
    forms = (word[: len(word) - len(end)] + new for end, new in _PLAIN_FORMS if word.endswith(end))
    vector = vectors_of(forms)[:1].sum(axis=0, dtype=np.float32)
    return (vector / max(np.linalg.norm(vector), np.float32(1))).tobytes()


def topic_nearness(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    """For each topic, how near the nearest of the words comes to it."""
    # Sums of small whole numbers are exact, so BLAS's order of adding cannot show.
    return (vectors.astype(np.float32) @ _table().topics).max(axis=0, initial=0)


def likeness(first: Meaning, second: Meaning) -> float:
    lengths = float((first * first).sum() * (second * second).sum()) ** 0.5
    return float((first * second).sum()) / lengths if lengths else 0.0


def vectors_of(words: Iterable[str]) -> NDArray[np.int8]:
    """Of lower-case words. Function words and rare ones have none."""
    rows, vectors, _ = _table()
    return vectors.take([rows[word] for word in words if word in rows], axis=0)


@cache
def _table() -> _WordVectors:
    with files(__package__).joinpath(VECTORS_FILE).open("rb") as file, np.load(file) as stored:
        words = stored["words"].tobytes().decode().split()
        rows = dict(zip(words, range(len(words)), strict=True))
        return _WordVectors(rows, stored["vectors"], stored["topics"].T.astype(np.float32))
