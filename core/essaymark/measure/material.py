"""A prompt and its reading passage, indexed once for all their essays."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.lexicon import frequency
from essaymark.analysis.lexicon.lists import read_words
from essaymark.analysis.reading import read_text
from essaymark.measure.features.meaning import directions
from essaymark.measure.frozen import stem_of
from essaymark.measure.matching import TrigramIndex, words_of
from essaymark.records.prompts import Prompt

CACHED_PROMPTS = 256
LONGEST_PROMPT_WORDS = 250
"""A longer prompt holds its own reading passage, which writers may quote."""

FEWEST_SUBJECT_STEMS = 3
MOST_STEMS_OF_OPEN_TASK = 12
MOST_KEY_WORDS = 64

UNKNOWN_ZIPF = 3.5
EMPTY_ZIPF = 6.3
LEAST_RARITY, MOST_RARITY = 0.3, 3.0

_STORY_TASK = re.compile(
    r"\b(?:write|tell|describe|recount)\b(?: \w+){0,3} (?:story|narrative|time|experience|event)\b"
)
# As in "Describe a place that you love" or "Write to someone who has helped you".
_OPEN_TASK = re.compile(
    r"(?:describe|explain|(?:write|tell)(?: \w+){0,6} (?:about|to(?: \w+)?|\w+ing)) "
    r"(?:an?|some\w*|yourself|why you)\b"
)
_INSTRUCTIONS = read_words(__package__, "instructions.txt")


@dataclass(frozen=True)
class Material:
    prompt: TrigramIndex
    passage: TrigramIndex
    vocabulary: frozenset[str]
    subjects: tuple[dict[int, float], dict[int, float]]
    """Of the prompt and of the passage: stems weighted by use and rarity, as a unit vector."""
    direction: NDArray[np.float32]
    """Of both subjects among the word vectors: a unit vector, or zeros."""
    key_directions: NDArray[np.float32]
    """Of each of the prompt's telling words; failing any, of the passage's commonest."""
    has_subject: bool
    """False where the prompt is unknown, or leaves the subject to the writer."""
    asks_for_story: bool


def material_of(prompt: Prompt | None) -> Material:
    return _material(prompt.text or "", prompt.source_text or "") if prompt else _material("", "")


def rarity(zipf: float) -> float:
    """How much a word of this frequency says about a text's subject."""
    return min(max(EMPTY_ZIPF - (zipf or UNKNOWN_ZIPF), LEAST_RARITY), MOST_RARITY)


@lru_cache(maxsize=CACHED_PROMPTS)
def _material(text: str, source_text: str) -> Material:
    prompt, passage = (
        words_of(read_text(part, whole=True).text.text.lower()) for part in (text, source_text)
    )
    telling = [
        [w for w in part if w not in _INSTRUCTIONS and stem_of(w)] for part in (prompt, passage)
    ]
    subjects = _subject(telling[0]), _subject(telling[1])
    key_words = Counter(telling[0] or telling[1]).most_common(MOST_KEY_WORDS)
    stems, task = sum(map(len, subjects)), " ".join(prompt)
    asks_for_story = not passage and _STORY_TASK.search(task) is not None
    is_open = stems <= MOST_STEMS_OF_OPEN_TASK and not asks_for_story and _OPEN_TASK.match(task)
    if len(prompt) > LONGEST_PROMPT_WORDS:
        prompt, passage = [], prompt + passage
    return Material(
        prompt=TrigramIndex.of(prompt),
        passage=TrigramIndex.of(passage),
        vocabulary=frozenset(prompt + passage),
        subjects=subjects,
        direction=_unit(_direction(telling[0]) + _direction(telling[1])),
        key_directions=directions([word for word, _ in key_words]),
        has_subject=stems >= FEWEST_SUBJECT_STEMS and not is_open,
        asks_for_story=asks_for_story,
    )


def _subject(words: list[str]) -> dict[int, float]:
    weights: dict[int, float] = defaultdict(float)
    for word in words:
        weights[stem_of(word)] += rarity(frequency(word))
    length = math.hypot(*weights.values())
    return {stem: weight / length for stem, weight in weights.items()}


def _direction(words: list[str]) -> NDArray[np.float32]:
    return _unit(np.array([rarity(frequency(word)) for word in words], "f4") @ directions(words))


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / (np.linalg.norm(vector) or np.float32(1))
