"""What a text is about, from its words' vectors. Near synonyms lie close together."""

from collections.abc import Iterable
from functools import cache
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
    return unit_vectors().take(list(map(vector_number, words)), axis=0)


def vector_number(word: str) -> int:
    """The word's row in `unit_vectors`."""
    rows = _table().rows
    for ending, plain in _PLAIN_FORMS:
        if word.endswith(ending) and (form := word.removesuffix(ending) + plain) in rows:
            return rows[form]
    return -1


@cache
def unit_vectors() -> NDArray[np.float32]:
    """The last row is zeros."""
    vectors = np.pad(_table().vectors, ((0, 1), (0, 0))).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)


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
