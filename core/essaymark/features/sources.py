"""Use of the prompt and its reading passage."""

import math
from dataclasses import dataclass

from essaymark.analysis import Analysis
from essaymark.features.wording import Wording, mean

BORROWED_PHRASE_WORDS = 4
PASSAGE_PARTS = 10
UNKNOWN = math.nan
"""Stands for the training essays' mean, so that an absent prompt neither helps nor harms."""


@dataclass(frozen=True)
class Source:
    """A prompt's text or its passage, indexed once for all its essays."""

    uses: dict[str, int]
    phrases: frozenset[tuple[str, ...]]
    first_use: dict[str, float]
    """How far through the text each content word first appears, from 0 to 1."""

    @classmethod
    def of(cls, analysis: Analysis) -> "Source":
        wording = Wording(analysis)
        first_use: dict[str, float] = {}
        for number, topic in enumerate(wording.sentence_topics):
            for lemma in topic:
                first_use.setdefault(lemma, number / wording.sentences)
        return cls(dict(wording.topics), frozenset(_phrases(wording.words)), first_use)


def source_use(wording: Wording, prompt: Source | None, passage: Source | None) -> dict[str, float]:
    features = _shared("prompt", wording, prompt) | _shared("passage", wording, passage)
    if passage is None:
        return features | dict.fromkeys(("passage_coverage", "own_ideas"), UNKNOWN)
    details = [word for word in wording.topics if passage.uses.get(word) == 1]
    return features | {
        "passage_coverage": len({int(passage.first_use[word] * PASSAGE_PARTS) for word in details}),
        "own_ideas": sum(word not in passage.uses for word in wording.topics),
    }


def _shared(name: str, wording: Wording, source: Source | None) -> dict[str, float]:
    names = [f"{name}_{end}" for end in ("similarity", "words", "sentences", "phrases")]
    if source is None:
        return dict.fromkeys(names, UNKNOWN)
    shared = [word for word in wording.topics if word in source.uses]
    product = sum(math.sqrt(wording.topics[word] * source.uses[word]) for word in shared)
    borrowed = sum(phrase in source.phrases for phrase in _phrases(wording.words))
    values = (
        product / math.sqrt(max(wording.topics.total() * sum(source.uses.values()), 1)),
        len(shared) / max(len(source.uses), 1),
        mean([len(t & source.uses.keys()) / max(len(t), 1) for t in wording.sentence_topics]),
        wording.rate(borrowed),
    )
    return dict(zip(names, values, strict=True))


def _phrases(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[i:] for i in range(BORROWED_PHRASE_WORDS)), strict=False))
