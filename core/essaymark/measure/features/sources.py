"""Use of the prompt and its reading passage."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from essaymark.analysis import Analysis
from essaymark.measure.features.meaning import DIMENSIONS, Meaning, likeness
from essaymark.measure.features.wording import Wording

BORROWED_PHRASE_WORDS = 4
PASSAGE_PARTS = 10
UNKNOWN = math.nan
"""Stands for the training essays' mean, so that an absent prompt neither helps nor harms."""


@dataclass(frozen=True)
class SourceText:
    """A prompt's text or its passage, indexed once for all its essays."""

    uses: dict[str, int]
    phrases: frozenset[tuple[str, ...]]
    first_use: dict[str, float]
    """How far through the text each content word first appears, from 0 to 1."""
    meaning: Meaning

    @classmethod
    def of(cls, analysis: Analysis) -> "SourceText":
        wording = Wording(analysis)
        first_use: dict[str, float] = {}
        for number, topic in enumerate(wording.sentence_topics):
            for lemma in topic:
                first_use.setdefault(lemma, number / wording.sentences)
        phrases = frozenset(_phrases(wording.words))
        return cls(dict(wording.topics), phrases, first_use, wording.meaning)


_ABSENT = SourceText({}, frozenset(), {}, np.zeros(DIMENSIONS))


class Sources(NamedTuple):
    prompt: SourceText | None = None
    passage: SourceText | None = None
    faithful_use: float | None = None


def source_use(wording: Wording, sources: Sources) -> dict[str, float]:
    prompt, passage, faithful_use = sources
    asked, read = prompt or _ABSENT, passage or _ABSENT
    phrases = _phrases(wording.words) if prompt or passage else []
    echoed, borrowed = (bytes(map(each.phrases.__contains__, phrases)) for each in (asked, read))
    of_prompt = _shared("prompt", wording, asked, echoed) | {
        "opening_on_prompt": len(wording.opening & asked.uses.keys()) / max(len(asked.uses), 1),
        "close_on_prompt": len(wording.close & asked.uses.keys()) / max(len(asked.uses), 1),
    }
    details = [word for word in wording.topics if read.uses.get(word) == 1]
    of_passage = _shared("passage", wording, read, borrowed) | {
        "passage_coverage": len({int(read.first_use[word] * PASSAGE_PARTS) for word in details}),
        "own_ideas": len(wording.topics.keys() - read.uses),
        "unquoted_phrases": wording.rate(_unquoted_phrases(wording, borrowed)),
        "faithful_use": math.sqrt(faithful_use or 0),
    }
    return _if_given(prompt, of_prompt) | _if_given(passage, of_passage)


def _if_given(source: SourceText | None, features: dict[str, float]) -> dict[str, float]:
    return features if source else dict.fromkeys(features, UNKNOWN)


def _shared(name: str, wording: Wording, source: SourceText, is_taken: bytes) -> dict[str, float]:
    uses, topics = source.uses, wording.topics
    shared = topics.keys() & uses.keys()
    # An exact sum, since a set's order differs between processes.
    product = math.fsum([math.sqrt(topics[word] * uses[word]) for word in shared])
    return {
        f"{name}_similarity": product / math.sqrt(max(topics.total() * sum(uses.values()), 1)),
        f"{name}_likeness": likeness(wording.meaning, source.meaning),
        f"{name}_words": len(shared) / max(len(uses), 1),
        f"{name}_share": sum(map(topics.__getitem__, shared)) / max(topics.total(), 1),
        f"{name}_phrases": wording.rate(is_taken.count(1)),
    }


def _unquoted_phrases(wording: Wording, is_borrowed: bytes) -> int:
    """Phrases borrowed from the passage, in sentences that hold no quotation mark."""
    lower, edges = wording.analysis.lower, pairwise(accumulate(wording.sentence_lengths, initial=0))
    return sum(
        found
        for sentence, (start, stop) in zip(wording.analysis.sentences, edges, strict=True)
        if (found := is_borrowed.count(1, start, stop))
        and '"' not in lower[sentence.start : sentence.stop]
    )


def _phrases(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[i:] for i in range(BORROWED_PHRASE_WORDS)), strict=False))
