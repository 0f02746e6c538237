"""A prompt and its reading passage, indexed once for all their essays."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from essaymark.analysis.reading import read_text
from essaymark.lexicon import frequency
from essaymark.lexicon.lists import read_words
from essaymark.measure.frozen import stem_of
from essaymark.measure.matching import Indexed, words_of
from essaymark.prompts import Prompt

CACHED_PROMPTS = 256
LONGEST_PROMPT_WORDS = 250
"""A longer prompt holds its own reading passage, which writers may quote."""

UNKNOWN_ZIPF = 3.5
EMPTY_ZIPF = 6.3
LEAST_RARITY, MOST_RARITY = 0.3, 3.0

_STORY_TASK = re.compile(
    r"\b(?:write|tell|describe|recount)\b(?: \w+){0,3} (?:story|narrative|time|experience|event)\b"
)
_INSTRUCTIONS = read_words(__package__, "instructions.txt")


@dataclass(frozen=True)
class Material:
    prompt: Indexed
    passage: Indexed
    vocabulary: frozenset[str]
    subjects: tuple[dict[int, float], dict[int, float]]
    """Of the prompt and of the passage: stems weighted by use and rarity, as a unit vector."""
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
    subjects = _subject(prompt), _subject(passage)
    if len(prompt) > LONGEST_PROMPT_WORDS:
        prompt, passage = [], prompt + passage
    return Material(
        prompt=Indexed.of(prompt),
        passage=Indexed.of(passage),
        vocabulary=frozenset(prompt + passage),
        subjects=subjects,
        asks_for_story=not passage and _STORY_TASK.search(" ".join(prompt)) is not None,
    )


def _subject(words: list[str]) -> dict[int, float]:
    weights: dict[int, float] = defaultdict(float)
    for word in words:
        if word not in _INSTRUCTIONS and (stem := stem_of(word)):
            weights[stem] += rarity(frequency(word))
    length = math.hypot(*weights.values())
    return {stem: weight / length for stem, weight in weights.items()}
