"""Text that does not belong with the rest of its essay, in subject or in voice."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.measure.signals.vocabulary import Vocabulary
from essaymark.measure.stretches import Finding, span_of
from essaymark.results import Span

MOST_BLOCKS = 48
"""Sentences are grouped into at most this many blocks, which bounds the work."""
FEWEST_PASSAGE_WORDS = 45
FEWEST_OTHER_WORDS = 15
MOST_SHARED_BY_STRAY = 0.1
NEAR_BLOCKS = 3
ORDINARY_BLOCKS = 5
LEAST_BLOCK_RARITY = 5.0
"""A line of dialogue has too few content words to be expected to share any."""

# Fitted by logistic regression, to tell essays with added prose from honest ones, then rounded.
WEIGHTS = {
    "shared_words": -3.7,
    "passage_size": 1.3,
    "other_size": 1.1,
    "change_of_voice": 3.0,
    "longer_words": 2.0,
    "prompt_words": -1.5,
    "paragraph_edges": 2.6,
    "ends_essay": 1.5,
}


class Blocks:
    """An essay's sentences, or runs of them, and how alike each two are."""

    def __init__(self, analysis: Analysis, vocabulary: Vocabulary) -> None:
        self.analysis = analysis
        self.vocabulary = vocabulary
        step = -(-len(analysis.sentences) // MOST_BLOCKS)
        starts = np.array([*(sentence.start for sentence in analysis.sentences), len(analysis)])
        self.edges = np.append(starts[:-1:step], len(analysis))
        sizes = np.diff(self.edges)

        terms = vocabulary.terms
        uses = np.zeros((len(sizes), len(terms.stems)), np.float32)
        blocks = np.repeat(np.arange(len(sizes)), sizes)[vocabulary.stems != 0]
        uses[blocks, vocabulary.term_numbers] = terms.rarity[vocabulary.term_numbers]
        self.shared = uses @ uses.T
        self.rarity = uses.sum(axis=1)
        self.prompt_rarity = uses @ (terms.prompt_weights.sum(axis=0) > 0)

        voices = analysis.sentence_vectors * np.diff(starts)[:, None].astype(np.float32)
        voices = np.add.reduceat(voices, np.arange(0, len(voices), step))
        voices -= np.outer(sizes / np.float32(len(analysis)), voices.sum(axis=0))
        self.voices = voices @ voices.T

    def digression(self) -> Finding:
        firsts, stops, measures = self.passages()
        if not len(firsts):
            return Finding(-np.inf)
        oddness = sum(WEIGHTS[name] * values for name, values in measures.items())
        worst = int(np.argmax(oddness))
        start, stop = self.edges[[firsts[worst], stops[worst]]].tolist()
        return Finding(float(np.max(oddness)), (span_of(self.analysis, start, stop),))

    def passages(self) -> tuple[NDArray[np.intp], NDArray[np.intp], dict[str, NDArray[np.float64]]]:
        """Every run of blocks that is long enough, measured against the rest of the essay."""
        analysis, is_word = self.analysis, self.vocabulary.is_word
        letters = np.fromiter(map(len, analysis.words), np.int64, len(analysis)) * is_word
        kinds = [is_word, letters, np.ones_like(letters)]
        by_block = np.add.reduceat(kinds, self.edges[:-1], axis=1)
        rows = [*by_block, self.rarity, self.prompt_rarity, self.shared.sum(axis=0)]
        totals = np.zeros((len(rows), len(self.edges)))
        np.cumsum(rows, axis=1, out=totals[:, 1:])

        firsts, stops = _runs(len(self.edges))
        words = totals[0, stops] - totals[0, firsts]
        fits = (words >= FEWEST_PASSAGE_WORDS) & (totals[0, -1] - words >= FEWEST_OTHER_WORDS)
        firsts, stops = firsts[fits], stops[fits]
        inside = totals[:, stops] - totals[:, firsts]
        outside = totals[:, -1:] - inside
        words, lengths, tokens, rarity, prompt_rarity, shared = zip(inside, outside, strict=True)

        within = _square_sums(self.shared, firsts, stops)
        across = shared[0] - within
        overlap = across / np.sqrt(np.abs(within * (shared[1] - across)) + 1)
        spread = (np.diagonal(self.voices) / np.diff(self.edges)).mean() + 1e-6
        voice = _square_sums(self.voices, firsts, stops) * (1 / tokens[0] + 1 / tokens[1]) / spread
        on_prompt = [(hit + 1) / (of + 10) for hit, of in zip(prompt_rarity, rarity, strict=True)]
        breaks = {*(paragraph.start for paragraph in analysis.paragraphs), len(analysis)}
        is_break = np.array([edge in breaks for edge in self.edges.tolist()], np.float64)
        measures = {
            "shared_words": np.log(np.abs(overlap) + 0.03),
            "passage_size": np.log(words[0]),
            "other_size": np.log(words[1]),
            "change_of_voice": np.log(np.abs(voice) + 0.1),
            "longer_words": (lengths[0] / words[0] - lengths[1] / words[1]).clip(-1.5, 1.5),
            "prompt_words": np.log(on_prompt[0] / on_prompt[1]) * self.prompt_rarity.any(),
            "paragraph_edges": is_break[firsts] + is_break[stops],
            "ends_essay": stops == len(self.edges) - 1,
        }
        return firsts, stops, measures

    def strays(self, tokens: list[int]) -> tuple[Span, ...]:
        """Of the blocks that hold these tokens, those that share next to nothing with any other."""
        numbers = np.unique(self.edges.searchsorted(tokens, side="right") - 1)
        with_itself = np.diagonal(self.shared)
        with_others = (self.shared - np.diag(with_itself)).max(axis=1)
        is_stray = with_others < MOST_SHARED_BY_STRAY * (with_itself + 1)
        return tuple(
            span_of(self.analysis, *self.edges[number : number + 2].tolist())
            for number in numbers[is_stray[numbers]]
        )

    def disconnection(self) -> Finding:
        """The share of blocks that have no content word in common with any nearby."""
        near = np.triu(np.tril(self.shared > 0, NEAR_BLOCKS), 1)
        alone = ~(near.any(axis=0) | near.any(axis=1)) & (self.rarity >= LEAST_BLOCK_RARITY)
        return Finding(float(alone.sum() / (len(alone) + ORDINARY_BLOCKS)))


@cache
def _runs(edges: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    return np.triu_indices(edges, 1)


def _square_sums(
    matrix: NDArray[np.float32], firsts: NDArray[np.intp], stops: NDArray[np.intp]
) -> NDArray[np.float64]:
    """For each run, the sum of a symmetric matrix over all pairs of its blocks."""
    totals = np.zeros((len(matrix) + 1,) * 2)
    totals[1:, 1:] = matrix.cumsum(axis=0, dtype=np.float64).cumsum(axis=1)
    return totals[stops, stops] + totals[firsts, firsts] - 2 * totals[firsts, stops]
