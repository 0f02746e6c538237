"""A prompt and its reading passage, indexed once for all their essays."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from essaymark.advisories.stems import rarity, stem_of
from essaymark.lexicon import frequency
from essaymark.lexicon.lists import read_words
from essaymark.prompts import Prompt

CACHED_PROMPTS = 256

_WORD = re.compile(r"[^\W\d_]+")
_CLITIC = re.compile(r"n['’]t\b|(?<=\w)['’](?:s|re|ve|ll|d|m)\b")
_STORY_TASK = re.compile(
    r"\b(?:write|tell|describe|recount)\b(?: \w+){0,3} (?:story|narrative|time|experience|event|day)\b"
)
_INSTRUCTIONS = read_words(__package__, "instructions.txt")

Trigram = tuple[str, str, str]


@dataclass(frozen=True)
class Indexed:
    """Lower-case words, with the first place of each run of three."""

    words: list[str]
    places: dict[Trigram, int]

    @classmethod
    def of(cls, words: list[str]) -> "Indexed":
        runs = trigrams(words)
        return cls(words, dict(zip(reversed(runs), range(len(runs) - 1, -1, -1), strict=True)))


@dataclass(frozen=True)
class Material:
    prompt: Indexed
    passage: Indexed
    vocabulary: frozenset[str]
    subjects: tuple[dict[int, float], dict[int, float]]
    """Of the prompt and of the passage: stems weighted by use and rarity, as a unit vector."""
    asks_for_story: bool


def trigrams(words: list[str]) -> list[Trigram]:
    return list(zip(words, words[1:], words[2:], strict=False))


def material_of(prompt: Prompt | None) -> Material:
    return _material(prompt.text or "", prompt.source_text or "") if prompt else _material("", "")


@lru_cache(maxsize=CACHED_PROMPTS)
def _material(text: str, source_text: str) -> Material:
    prompt, passage = _words(text), _words(source_text)
    return Material(
        prompt=Indexed.of(prompt),
        passage=Indexed.of(passage),
        vocabulary=frozenset(prompt + passage),
        subjects=(_subject(prompt), _subject(passage)),
        asks_for_story=not passage and _STORY_TASK.search(" ".join(prompt)) is not None,
    )


def _subject(words: list[str]) -> dict[int, float]:
    weights: dict[int, float] = defaultdict(float)
    for word in words:
        if word not in _INSTRUCTIONS and (stem := stem_of(word)):
            weights[stem] += rarity(frequency(word))
    length = math.hypot(*weights.values())
    return {stem: weight / length for stem, weight in weights.items()}


def _words(text: str) -> list[str]:
    """Near enough to an analysis's words, with no tokenizer to load."""
    return _WORD.findall(_CLITIC.sub("", unicodedata.normalize("NFKC", text).lower()))
