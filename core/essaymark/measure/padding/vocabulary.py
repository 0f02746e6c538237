"""What kind of word each token of an essay is, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis, is_word
from essaymark.analysis.lexicon import frequency, is_name
from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.features.meaning import directions
from essaymark.measure.frozen import stem_of
from essaymark.measure.material import UNKNOWN_ZIPF, Material, rarity

COMMONEST_RARE_WORD = 3.4
OPENING_LETTERS = 4
LEAST_PAST_SHARE_OF_STORY = 0.2
# Shares of a story's tokens.
LEAST_PERSON_SHARE, MOST_TEXT_TALK_SHARE = 0.02, 0.008

_FORMULA_WORDS = read_words(__package__, "formula_words.txt")
_SELF = frozenset({"i", "me", "my"})
_PERSONS = _SELF | {"we", "he", "she", "his", "her"}
_TEXT_TALK = frozenset({"author", "narrator", "paragraph", "passage", "excerpt", "text", "reader"})
_ROW = np.dtype(
    [
        ("stem", "u4"),
        ("zipf", "f4"),
        ("rarity", "f4"),
        ("letters", "u1"),
        ("legible", "?"),
        ("rare", "?"),
        ("formula", "?"),
        ("personal", "?"),
        ("opening", "u4"),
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
    prompt_cosines: NDArray[np.float32]
    """Each stem's cosine with the prompt's nearest word: "club" is near "extracurricular"."""
    nearness_to_prompt: float
    """The cosine of the essay's and the prompt's directions among the word vectors."""
    subject_stems: int
    """How many telling stems the prompt and passage have."""
    has_passage: bool
    has_subject: bool
    """False where the prompt is unknown, or leaves the subject to the writer."""


@dataclass(frozen=True)
class Vocabulary:
    rows: NDArray[np.void]
    """One for each token. `stem` is 0 for all but content words, and `letters` for all but words.

    A `legible` token is a known word, a comma or a full stop. A `rare` one is rightly spelt, and
    not supplied by the prompt or passage. `opening` hashes the first letters, which `help` and
    `helpful` share.
    """
    terms: Terms
    content: NDArray[np.intp]
    """The tokens that are content words."""
    term_numbers: NDArray[np.intp]
    """For each of those, its place in `terms`."""
    directions: NDArray[np.float32]
    """For each of those, its unit vector."""

    @classmethod
    def of(cls, analysis: Analysis, material: Material) -> "Vocabulary":
        lower = analysis.lower
        rows = np.frombuffer(bytearray().join(map(_packed_row, lower)), _ROW)
        rows[list(analysis.masks)] = 0
        for index in np.flatnonzero(rows["rare"]).tolist():
            rows["rare"][index] = lower[index] not in material.vocabulary

        content = np.flatnonzero(rows["stem"])
        stems, firsts, numbers, uses = np.unique(
            rows["stem"][content], return_index=True, return_inverse=True, return_counts=True
        )
        weights = [list(map(of.get, stems.tolist(), repeat(0.0))) for of in material.subjects]
        vectors = directions([lower[index] for index in content.tolist()])
        meaning = rows["rarity"][content] @ vectors
        terms = Terms(
            stems=stems,
            uses=uses.astype(np.float32),
            zipfs=rows["zipf"][content[firsts]],
            rarity=rows["rarity"][content[firsts]],
            prompt_weights=np.array(weights, np.float32),
            prompt_cosines=(vectors[firsts] @ material.key_directions.T).max(axis=1, initial=0),
            nearness_to_prompt=float(meaning @ material.direction / (np.linalg.norm(meaning) + 1)),
            subject_stems=sum(map(len, material.subjects)),
            has_passage=bool(material.passage.words),
            has_subject=material.has_subject
            and not (material.asks_for_story and _is_story(analysis)),
        )
        return cls(rows, terms, content, numbers, vectors)


@cache
def formula_direction() -> NDArray[np.float32]:
    """Where talk about arguing lies among the word vectors."""
    total = directions(sorted(_FORMULA_WORDS)).sum(axis=0)
    return total / np.linalg.norm(total)


def tells_of_people(tokens: Sequence[str]) -> bool:
    return sum(map(_PERSONS.__contains__, tokens)) >= LEAST_PERSON_SHARE * len(tokens)


def _is_story(analysis: Analysis) -> bool:
    """It tells what people did, and is not about a text that does so."""
    past, *present = map(analysis.tags.count, ("VBD", "VBZ", "VBP"))
    talk = sum(map(_TEXT_TALK.__contains__, analysis.lower))
    return (
        past >= LEAST_PAST_SHARE_OF_STORY * (past + sum(present))
        and tells_of_people(analysis.lower)
        and talk <= MOST_TEXT_TALK_SHARE * len(analysis)
    )


@lru_cache(maxsize=2**15)
def _packed_row(token: str) -> bytes:
    row = np.zeros((), _ROW)
    row["legible"] = token in (".", ",")
    if is_word(token):
        zipf = frequency(token)
        is_rare = 0 < zipf < COMMONEST_RARE_WORD and not is_name(token)
        measures = stem_of(token), zipf or UNKNOWN_ZIPF, rarity(zipf), min(len(token), 255)
        kinds = zipf > 0, is_rare, token in _FORMULA_WORDS, token in _SELF
        row[()] = (*measures, *kinds, crc32(token[:OPENING_LETTERS].encode()))
    return row.tobytes()
