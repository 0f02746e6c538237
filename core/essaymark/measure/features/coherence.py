"""Coherence: whether each sentence follows from the last, and the essay holds together."""

from bisect import bisect_right
from itertools import pairwise

import numpy as np

from essaymark.measure.features.wording import Wording, mean

RECENT_SENTENCES = 3
PARAGRAPH_TOPICS = 8
"""A line with fewer content words is a title, a greeting or a signature."""
UNLIKE_DISTANCE = 55
"""Squared, between sentences' vectors. It sets the scale that released models know."""


def coherence(wording: Wording) -> dict[str, float]:
    topics = wording.sentence_topics
    neighbours = mean([_overlap(a, b) for a, b in pairwise(topics)])
    half = len(topics) // 2
    distant = mean([_overlap(a, b) for a, b in zip(topics, topics[half:], strict=False)][:half])
    linked = [
        not all(map(topic.isdisjoint, topics[max(number - RECENT_SENTENCES, 0) : number]))
        for number, topic in enumerate(topics)
    ]
    recurring = {topic for topic, uses in wording.topics.items() if uses > 1}
    opening, body, close = wording.opening, wording.body, wording.close
    steps = np.diff(wording.analysis.sentence_vectors.astype(np.float64), axis=0)
    return {
        "neighbour_overlap": neighbours,
        "local_cohesion": neighbours - distant,
        "linked_sentences": mean(linked[1:]),
        "isolated_sentences": mean(list(map(recurring.isdisjoint, topics))),
        "opening_followed_up": len(opening & body) / max(len(opening), 1),
        "close_returns_to_opening": _overlap(opening, close),
        "close_sums_up": len(close & body) / max(len(close), 1),
        "neighbour_similarity": mean((1 - (steps**2).sum(axis=1) / UNLIKE_DISTANCE).tolist()),
        "demonstratives": wording.word_rate("this", "these", "those", "such"),
    } | _between_paragraphs(wording)


def _between_paragraphs(wording: Wording) -> dict[str, float]:
    ends = [paragraph.stop for paragraph in wording.analysis.paragraphs]
    grouped: list[list[set[str]]] = [[] for _ in ends]
    for sentence, topic in zip(wording.analysis.sentences, wording.sentence_topics, strict=True):
        grouped[bisect_right(ends, sentence.start)].append(topic)
    paragraphs = [topics for topics in grouped if sum(map(len, topics)) >= PARAGRAPH_TOPICS]
    wholes = [set().union(*topics) for topics in paragraphs]
    led = mean([_overlap(each[0], set().union(*each[1:])) for each in paragraphs])
    return {
        "paragraph_overlap": mean([_overlap(a, b) for a, b in pairwise(wholes)]),
        "paragraphs_announced": mean([_overlap(wholes[0], each[0]) for each in paragraphs[1:]]),
        "topic_sentences": led,
        "led_paragraphs": led * (len(paragraphs) > 1),
    }


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first) * len(second), 1) ** 0.5
