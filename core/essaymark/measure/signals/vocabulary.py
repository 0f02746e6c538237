"""What kind of word each token of an essay is, as arrays."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis, is_word
from essaymark.lexicon import frequency, is_name
from essaymark.lexicon.lists import read_words
from essaymark.measure.frozen import stem_of
from essaymark.measure.material import UNKNOWN_ZIPF, Material, rarity

COMMONEST_RARE_WORD = 3.4
FEWEST_SUBJECT_STEMS = 3
LEAST_PAST_SHARE_OF_STORY = 0.2

_FORMULA_WORDS = read_words(__package__, "formula_words.txt")
_ROW = np.dtype(
    [
        ("stem", "u4"),
        ("zipf", "f4"),
        ("rarity", "f4"),
        ("word", "?"),
        ("legible", "?"),
        ("rare", "?"),
        ("formula", "?"),
    ]
)


@dataclass(frozen=True)
class Terms:
    """An essay's distinct content stems, sorted."""

    stems: NDArray[np.uint32]
    uses: NDArray[np.float32]
    zipfs: NDArray[np.float32]
    rarity: NDArray[np.float32]
    prompt_weights: NDArray[np.float32]
    """Two rows: each stem's weight in the prompt's text, and in its passage."""
    has_subject: bool
    """False where the prompt is unknown, or asks for a story and gets one, on whatever subject."""


@dataclass(frozen=True)
class Vocabulary:
    stems: NDArray[np.uint32]
    """0 for all but content words."""
    is_word: NDArray[np.bool_]
    is_legible: NDArray[np.bool_]
    """A known word, a comma or a full stop."""
    is_rare: NDArray[np.bool_]
    """Rightly spelt, and not supplied by the prompt or passage."""
    is_formula: NDArray[np.bool_]
    terms: Terms
    term_numbers: NDArray[np.intp]
    """For each content word in turn, its place in `terms`."""

    @classmethod
    def of(cls, analysis: Analysis, material: Material) -> "Vocabulary":
        packed = list(map(_packed_row, analysis.lower))
        for index in analysis.masks:
            packed[index] = bytes(_ROW.itemsize)
        rows = np.frombuffer(b"".join(packed), _ROW)
        is_rare = rows["rare"].copy()
        for index in np.flatnonzero(is_rare).tolist():
            is_rare[index] = analysis.lower[index] not in material.vocabulary

        content = np.flatnonzero(rows["stem"])
        stems, firsts, numbers, uses = np.unique(
            rows["stem"][content], return_index=True, return_inverse=True, return_counts=True
        )
        weights = [list(map(of.get, stems.tolist(), repeat(0.0))) for of in material.subjects]
        subject_stems = sum(map(len, material.subjects))
        terms = Terms(
            stems=stems,
            uses=uses.astype(np.float32),
            zipfs=rows["zipf"][content[firsts]],
            rarity=rows["rarity"][content[firsts]],
            prompt_weights=np.array(weights, np.float32),
            has_subject=subject_stems >= FEWEST_SUBJECT_STEMS
            and not (material.asks_for_story and _is_story(analysis)),
        )
        return cls(
            stems=rows["stem"],
            is_word=rows["word"],
            is_legible=rows["legible"],
            is_rare=is_rare,
            is_formula=rows["formula"],
            terms=terms,
            term_numbers=numbers,
        )


def _is_story(analysis: Analysis) -> bool:
    past, *present = map(analysis.tags.count, ("VBD", "VBZ", "VBP"))
    return past >= LEAST_PAST_SHARE_OF_STORY * (past + sum(present))


@lru_cache(maxsize=2**15)
def _packed_row(token: str) -> bytes:
    if not is_word(token):
        return np.array((0, 0, 0, False, token in (".", ","), False, False), _ROW).tobytes()
    zipf = frequency(token)
    is_rare = 0 < zipf < COMMONEST_RARE_WORD and not is_name(token)
    kinds = True, zipf > 0, is_rare, token in _FORMULA_WORDS
    return np.array((stem_of(token), zipf or UNKNOWN_ZIPF, rarity(zipf), *kinds), _ROW).tobytes()
