"""An essay's words, counted and looked up once for all the feature groups."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from essaymark.analysis import Analysis
from essaymark.analysis.lexicon import STOP_WORDS, frequency, is_spelt_right
from essaymark.measure.errors.spelling import likeliest
from essaymark.measure.features.meaning import meaning_of
from essaymark.records.results import WritingError

CACHED_WORDS = 50_000
LONGEST_WORD = 30
FRAME_SHARE = 0.2
"""The part of the essay at either end that counts as its opening or its close."""


class Wording:
    """Marked errors are read as they were meant, or they would add ideas and sentences."""

    def __init__(self, analysis: Analysis, errors: Sequence[WritingError] = ()) -> None:
        self.marked: defaultdict[str, list[int]] = defaultdict(list)
        """By kind, the first token of each error."""
        for error in errors:
            self.marked[error.code].append(bisect_left(analysis.starts, error.start))
        self.analysis = analysis = _with_fragments_joined(analysis, self.marked["fragment"])
        lower, lemmas = _respelt(analysis, self.marked["spelling"])
        indices = analysis.word_indices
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


def _respelt(analysis: Analysis, misspelt: Sequence[int]) -> tuple[Sequence[str], Sequence[str]]:
    """The lower-case tokens and their lemmas. A slip for a word used elsewhere is that word."""
    if not misspelt:
        return analysis.lower, analysis.lemmas
    lower, lemmas = list(analysis.lower), list(analysis.lemmas)
    lemma_of = dict(zip(lower, lemmas, strict=True))
    for index in misspelt:
        if (word := likeliest(lower[index])) in lemma_of:
            lower[index], lemmas[index] = word, lemma_of[word]
    return lower, lemmas


def _with_fragments_joined(analysis: Analysis, fragments: Sequence[int]) -> Analysis:
    """Each to the sentence before it in its paragraph."""
    joined = set(fragments) - {paragraph.start for paragraph in analysis.paragraphs}
    if not joined:
        return analysis
    kept = [n for n, sentence in enumerate(analysis.sentences) if sentence.start not in joined]
    bounds = [*(analysis.sentences[number].start for number in kept), len(analysis)]
    sentences = tuple(starmap(range, pairwise(bounds)))
    return replace(analysis, sentences=sentences, sentence_vectors=analysis.sentence_vectors[kept])


class _Entry(NamedTuple):
    known: bool
    frequency: float


@lru_cache(CACHED_WORDS)
def _look_up(word: str) -> _Entry:
    return _Entry(is_spelt_right(word), frequency(word))
