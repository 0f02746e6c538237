"""Coherence: whether each sentence follows from the last, and the essay holds together."""

from itertools import pairwise

import numpy as np

from essaymark.features.wording import Wording, mean

RECENT_SENTENCES = 3
FRAME_SHARE = 0.2
"""The part of the essay at either end that counts as its opening or its close."""


def coherence(wording: Wording) -> dict[str, float]:
    topics = wording.sentence_topics
    neighbours = mean([_overlap(a, b) for a, b in pairwise(topics)])
    half = len(topics) // 2
    distant = mean([_overlap(a, b) for a, b in zip(topics, topics[half:], strict=False)][:half])
    linked = [
        any(topic & earlier for earlier in topics[max(number - RECENT_SENTENCES, 0) : number])
        for number, topic in enumerate(topics)
    ]
    frame = max(round(len(topics) * FRAME_SHARE), 1)
    opening, body, close = (
        set().union(*part) for part in (topics[:frame], topics[frame:-frame], topics[-frame:])
    )
    vectors = wording.analysis.sentence_vectors.astype(np.float64)
    vectors /= np.sqrt((vectors**2).sum(axis=1, keepdims=True)) + 1e-9
    return {
        "neighbour_overlap": neighbours,
        "local_cohesion": neighbours - distant,
        "linked_sentences": mean(linked[1:]),
        "isolated_sentences": mean([all(wording.topics[w] == 1 for w in t) for t in topics]),
        "opening_followed_up": len(opening & body) / max(len(opening), 1),
        "close_returns_to_opening": _overlap(opening, close),
        "close_sums_up": len(close & body) / max(len(close), 1),
        "neighbour_similarity": mean((vectors[1:] * vectors[:-1]).sum(axis=1).tolist()),
        "demonstratives": wording.word_rate("this", "these", "those", "such"),
    }


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first) * len(second), 1) ** 0.5
