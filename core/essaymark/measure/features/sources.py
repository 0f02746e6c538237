"""Use of the prompt and its reading passage."""

import math
from dataclasses import dataclass

import numpy as np

from essaymark.analysis import Analysis
from essaymark.measure.features.meaning import DIMENSIONS, Meaning, likeness
from essaymark.measure.features.wording import Wording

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
    meaning: Meaning

    @classmethod
    def of(cls, analysis: Analysis) -> "Source":
        wording = Wording(analysis)
        first_use: dict[str, float] = {}
        for number, topic in enumerate(wording.sentence_topics):
            for lemma in topic:
                first_use.setdefault(lemma, number / wording.sentences)
        phrases = frozenset(_phrases(wording.words))
        return cls(dict(wording.topics), phrases, first_use, wording.meaning)


_ABSENT = Source({}, frozenset(), {}, np.zeros(DIMENSIONS))


def source_use(
    wording: Wording, prompt: Source | None, passage: Source | None, faithful_use: float
) -> dict[str, float]:
    asked, read = prompt or _ABSENT, passage or _ABSENT
    of_prompt = _shared("prompt", wording, asked) | {
        "opening_on_prompt": len(wording.opening & asked.uses.keys()) / max(len(asked.uses), 1),
        "close_on_prompt": len(wording.close & asked.uses.keys()) / max(len(asked.uses), 1),
    }
    details = [word for word in wording.topics if read.uses.get(word) == 1]
    of_passage = _shared("passage", wording, read) | {
        "passage_coverage": len({int(read.first_use[word] * PASSAGE_PARTS) for word in details}),
        "own_ideas": sum(word not in read.uses for word in wording.topics),
        "unquoted_phrases": wording.rate(_unquoted_phrases(wording, read)),
        "faithful_use": math.sqrt(faithful_use),
    }
    return _if_given(prompt, of_prompt) | _if_given(passage, of_passage)


def _if_given(source: Source | None, features: dict[str, float]) -> dict[str, float]:
    return features if source else dict.fromkeys(features, UNKNOWN)


def _shared(name: str, wording: Wording, source: Source) -> dict[str, float]:
    uses, topics = source.uses, wording.topics
    shared = [word for word in topics if word in uses]
    product = sum(math.sqrt(topics[word] * uses[word]) for word in shared)
    phrases = _phrases(wording.words) if source.phrases else []
    return {
        f"{name}_similarity": product / math.sqrt(max(topics.total() * sum(uses.values()), 1)),
        f"{name}_likeness": likeness(wording.meaning, source.meaning),
        f"{name}_words": len(shared) / max(len(uses), 1),
        f"{name}_share": sum(topics[word] for word in shared) / max(topics.total(), 1),
        f"{name}_phrases": wording.rate(sum(map(source.phrases.__contains__, phrases))),
    }


def _unquoted_phrases(wording: Wording, passage: Source) -> int:
    """Phrases borrowed from the passage, in sentences that hold no quotation mark."""
    if not passage.phrases:
        return 0
    lower = wording.analysis.lower
    sentences = (lower[each.start : each.stop] for each in wording.analysis.sentences)
    quoting = np.repeat(['"' in sentence for sentence in sentences], wording.sentence_lengths)
    phrases = zip(_phrases(wording.words), quoting.tolist(), strict=False)
    return sum(phrase in passage.phrases for phrase, quoted in phrases if not quoted)


def _phrases(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[i:] for i in range(BORROWED_PHRASE_WORDS)), strict=False))
