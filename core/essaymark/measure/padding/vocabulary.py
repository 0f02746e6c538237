"""What kind of word each token of an essay is, as arrays."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis, is_word
from essaymark.analysis.lexicon import frequency, is_name
from essaymark.analysis.lexicon.lists import read_words
from essaymark.measure.features.meaning import directions, unit_vectors, vector_number
from essaymark.measure.frozen import stem_of
from essaymark.measure.material import UNKNOWN_ZIPF, Material, rarity

COMMONEST_RARE_WORD = 3.4
OPENING_LETTERS = 4
CACHED_TOKENS = 2**15
LEAST_PAST_SHARE_OF_STORY = 0.2
# Shares of a story's tokens.
LEAST_PERSON_SHARE, MOST_TEXT_TALK_SHARE = 0.02, 0.008

_FORMULA_WORDS = read_words(__package__, "formula_words.txt")
_SELF = frozenset({"i", "me", "my"})
_PERSONS = _SELF | {"we", "he", "she", "his", "her"}
_TEXT_TALK = frozenset({"author", "narrator", "paragraph", "passage", "excerpt", "text", "reader"})
_FIELDS = {"stem": "I", "opening": "I", "vector": "i", "zipf": "f", "rarity": "f", "letters": "B"}
_FIELDS |= dict.fromkeys(("legible", "rare", "formula", "personal"), "?")
_ROW = np.dtype(list(_FIELDS.items()), align=True)
_PACKER = struct.Struct("".join(_FIELDS.values()) + "0I")


@dataclass(frozen=True)
class Stems:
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
    terms: Stems
    content: NDArray[np.intp]
    """The tokens that are content words."""
    content_rows: NDArray[np.void]
    term_numbers: NDArray[np.intp]
    """For each content word, its place in `terms`."""
    directions: NDArray[np.float32]
    """For each content word, its unit vector."""

    @classmethod
    def of(cls, analysis: Analysis, material: Material) -> "Vocabulary":
        lower = analysis.lower
        rows = np.frombuffer(bytearray().join(map(_ROWS.__getitem__, lower)), _ROW)
        if analysis.masks:
            rows[list(analysis.masks)] = 0
        is_rare = rows["rare"]
        for index in is_rare.nonzero()[0].tolist():
            is_rare[index] = lower[index] not in material.vocabulary

        content = rows["stem"].nonzero()[0]
        own = rows.take(content)
        stems = np.array(sorted(set(own["stem"].tolist())), np.uint32)
        numbers, firsts = stems.searchsorted(own["stem"]), np.full(len(stems), len(own))
        np.minimum.at(firsts, numbers, np.arange(len(own)))
        weights = [list(map(of.get, stems.tolist(), repeat(0.0))) for of in material.subjects]
        vectors = unit_vectors().take(own["vector"], axis=0)
        meaning = own["rarity"] @ vectors
        near_prompt = material.key_directions @ vectors.take(firsts, axis=0).T
        terms = Stems(
            stems=stems,
            uses=np.bincount(numbers).astype(np.float32),
            zipfs=own["zipf"][firsts],
            rarity=own["rarity"][firsts],
            prompt_weights=np.array(weights, np.float32),
            prompt_cosines=near_prompt.max(axis=0, initial=0),
            nearness_to_prompt=float(meaning @ material.direction / (np.linalg.norm(meaning) + 1)),
            subject_stems=sum(map(len, material.subjects)),
            has_passage=bool(material.passage.words),
            has_subject=material.has_subject
            and not (material.asks_for_story and _is_story(analysis)),
        )
        return cls(rows, terms, content, own, numbers, vectors)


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


class _Rows(dict[str, bytes]):
    """Quicker than `lru_cache`, which reorders its entries at every use."""

    def __missing__(self, token: str) -> bytes:
        if len(self) >= CACHED_TOKENS:
            self.clear()
        return self.setdefault(token, _packed_row(token))


_ROWS = _Rows()


def _packed_row(token: str) -> bytes:
    row: dict[str, float] = {"vector": -1, "legible": token in (".", ",")}
    if is_word(token):
        zipf = frequency(token)
        row = {
            "stem": stem_of(token),
            "opening": crc32(token[:OPENING_LETTERS].encode()),
            "vector": vector_number(token),
            "zipf": zipf or UNKNOWN_ZIPF,
            "rarity": rarity(zipf),
            "letters": min(len(token), 255),
            "legible": zipf > 0,
            "rare": 0 < zipf < COMMONEST_RARE_WORD and not is_name(token),
            "formula": token in _FORMULA_WORDS,
            "personal": token in _SELF,
        }
    return _PACKER.pack(*map(row.get, _FIELDS, repeat(0)))
