"""What a text is about, as the mean of its words' vectors. Near synonyms lie close together."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

VECTORS_FILE = "word_vectors.npz"
DIMENSIONS = 64

Meaning = NDArray[np.float64]


def meaning_of(words: Iterable[str]) -> Meaning:
    """Of distinct lower-case words. Function words and rare ones have no vector."""
    rows, vectors = _table()
    known = [rows[word] for word in words if word in rows]
    return vectors[known].sum(axis=0, dtype=np.int64) / max(len(known), 1)


def likeness(first: Meaning, second: Meaning) -> float:
    lengths = float((first * first).sum() * (second * second).sum()) ** 0.5
    return float((first * second).sum()) / lengths if lengths else 0.0


@cache
def _table() -> tuple[dict[str, int], NDArray[np.int8]]:
    with files(__package__).joinpath(VECTORS_FILE).open("rb") as file, np.load(file) as stored:
        words = stored["words"].tobytes().decode().split()
        return dict(zip(words, range(len(words)), strict=True)), stored["vectors"]
