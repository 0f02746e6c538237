"""An essay's words, counted and looked up once for all the feature groups."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from essaymark.analysis import Analysis
from essaymark.lexicon import STOP_WORDS, frequency, is_spelt_right
from essaymark.measure.features.meaning import meaning_of

CACHED_WORDS = 50_000
LONGEST_WORD = 30
FRAME_SHARE = 0.2
"""The part of the essay at either end that counts as its opening or its close."""


class Wording:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        lower, lemmas, indices = analysis.lower, analysis.lemmas, analysis.word_indices
        self.words = [lower[index] for index in indices]
        self.size = max(len(self.words), 1)
        self.counts = Counter(self.words)
        self.tags = Counter(analysis.tags)
        self.labels = Counter(analysis.labels)

        entries = {word: _look_up(word) for word in self.counts if len(word) <= LONGEST_WORD}
        self.known = {word: entry.frequency for word, entry in entries.items() if entry.known}
        """Zipf frequencies of the words that are spelt right: a misspelling is no rare word."""

        self.meaning = meaning_of(self.counts)

        bounds = [sentence.start for sentence in analysis.sentences] + [len(analysis)]
        edges = np.searchsorted(indices, bounds)
        self.sentence_lengths = np.diff(edges)
        self.sentence_topics = [
            {lemmas[i] for i in indices[start:stop] if lower[i] not in STOP_WORDS}
            for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)
        ]
        """Per sentence, the lemmas of its content words."""
        self.topics = Counter(lemma for topic in self.sentence_topics for lemma in sorted(topic))
        self.sentences = max(len(analysis.sentences), 1)

        topics, frame = self.sentence_topics, max(round(self.sentences * FRAME_SHARE), 1)
        self.opening: set[str] = set().union(*topics[:frame])
        self.body: set[str] = set().union(*topics[frame:-frame])
        self.close: set[str] = set().union(*topics[-frame:])

    def rate(self, count: float) -> float:
        """Per 100 words."""
        return 100 * count / self.size

    def tag_rate(self, *tags: str) -> float:
        return self.rate(sum(self.tags[tag] for tag in tags))

    def label_rate(self, *labels: str) -> float:
        return self.rate(sum(self.labels[label] for label in labels))

    def word_rate(self, *words: str) -> float:
        return self.rate(sum(self.counts[word] for word in words))


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


class _Entry(NamedTuple):
    known: bool
    frequency: float


@lru_cache(CACHED_WORDS)
def _look_up(word: str) -> _Entry:
    return _Entry(is_spelt_right(word), frequency(word))
