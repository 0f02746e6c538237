"""An essay's sentences, the words that each uses, and how alike each two are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from essaymark.analysis import Analysis
from essaymark.measure.material import Material
from essaymark.measure.padding.vocabulary import Vocabulary, formula_direction

MOST_BLOCKS = 128
MOST_TERMS = 800
"""Past these, sentences are grouped and the least used stems ignored, which bounds the work."""
# A word begins to be general, and is wholly so, at these cosines with talk about arguing.
GENERAL_COSINES = 0.2, 0.5
# In bits of PMI. Honest writing averages about 1.5 and shuffled words about -1.
LEAST_ORDINARY_ADJACENCY, ADJACENCY_CAP = 0.25, 3.0
PRIOR_LENGTH = 0.5
"""Added to a block's vector's, so that a block with few words is like no other."""

_NAME_LABELS = frozenset({"PERSON", "GPE", "ORG", "WORK_OF_ART", "EVENT", "LOC", "FAC", "NORP"})

Values = NDArray[np.floating]
Chosen = NDArray[np.bool_]
"""Whether each block is."""
Measures = dict[str, NDArray]


class Blocks:
    """A block is a sentence, in all but the longest essays. Arrays have a row for each."""

    def __init__(self, analysis: Analysis, material: Material, vocabulary: Vocabulary) -> None:
        self.analysis, self.material, self.vocabulary = analysis, material, vocabulary
        rows, terms = vocabulary.rows, vocabulary.terms
        self.step = -(-len(analysis.sentences) // MOST_BLOCKS)
        starts = [sentence.start for sentence in analysis.sentences]
        edges = [*starts[:: self.step], len(analysis)]
        breaks = {*(paragraph.start for paragraph in analysis.paragraphs), len(analysis)}
        self.edges, self.is_break = np.array(edges), np.array([edge in breaks for edge in edges])
        """For each edge, whether a paragraph starts or ends there."""
        self.tokens = self.edges[1:] - self.edges[:-1]
        self.of_token = np.arange(len(self.tokens)).repeat(self.tokens)
        self.names, self.new_names = self._count_names()

        is_word, is_legible = rows["letters"] > 0, rows["legible"]
        bits = within(analysis.adjacency, -ADJACENCY_CAP, ADJACENCY_CAP)
        self.token_disorder = (LEAST_ORDINARY_ADJACENCY - bits) * is_legible
        """Only legible pairs are judged: poor spelling is not poor word order."""
        self.token_disorder[1:] *= is_legible[:-1]
        by_token = is_word, is_word > is_legible, rows["letters"], rows["rare"], rows["personal"]
        self.words, self.misspelt, self.letters, self.rare, self.personal, self.disorder = (
            np.add.reduceat(np.array([*by_token, self.token_disorder]), edges[:-1], axis=1)
        )

        uses = np.zeros((len(self.tokens), len(terms.stems)), np.float32)
        self.of_content = self.of_token[vocabulary.content]
        uses[self.of_content, vocabulary.term_numbers] = 1
        one_use = np.zeros(len(terms.stems), np.intp)
        one_use[vocabulary.term_numbers] = np.arange(len(vocabulary.content))
        kept = (-terms.uses).argsort(kind="stable")[:MOST_TERMS]
        self.uses, one_use = uses.take(kept, axis=1), one_use[kept]
        """A column for each term, the most used first."""
        self.users = self.uses.sum(axis=0)
        self.term_rarity = terms.rarity[kept]
        self.term_directions = vocabulary.directions.take(one_use, axis=0)
        self.term_in_prompt = np.maximum(*terms.prompt_weights)[kept]
        self.weights = self.uses * self.term_rarity
        self.meanings = self.weights @ self.term_directions
        self.shared = self.weights @ self.weights.T
        self.alike = self.meanings @ self.meanings.T
        lengths = np.sqrt(self.alike.diagonal()) + PRIOR_LENGTH
        self.cosines = without_diagonal(self.alike / lengths / lengths[:, None])

        low, high = GENERAL_COSINES
        nearness = (self.term_directions @ formula_direction() - low) / (high - low)
        generality = within(nearness, vocabulary.content_rows["formula"][one_use], 1)
        self.rarity = self.uses @ self.term_rarity
        self.prompt_words = self.weights @ self.term_in_prompt
        self.general = self.weights @ generality
        self.on_subject = self.weights @ ((1 - generality) * np.log(self.users))
        """The weight of the particular words that other blocks use too."""

        sizes = np.array(list(map(len, analysis.sentences)), np.float32)
        voices = analysis.sentence_vectors * sizes[:, None]
        if self.step > 1:
            voices = np.add.reduceat(voices, np.arange(0, len(voices), self.step))
        voices -= self.tokens[:, None] / len(analysis) * (sizes @ analysis.sentence_vectors)
        self.voices = voices @ voices.T

    def sentences(self, chosen: Chosen) -> NDArray[np.intp]:
        """The numbers of the sentences in the chosen blocks."""
        return np.flatnonzero(np.repeat(chosen, self.step)[: len(self.analysis.sentences)])

    def _count_names(self) -> Values:
        """Those that the prompt and passage do not supply; and of those, the ones used once."""
        analysis, counts = self.analysis, np.zeros((2, len(self.tokens)))
        unsaid = analysis.masks | analysis.citations
        lasts = [
            stop - 1
            for _, stop, label in analysis.entities
            if label in _NAME_LABELS
            and stop - 1 not in unsaid
            and analysis.words[stop - 1][0].isupper()
            and analysis.lower[stop - 1] not in self.material.vocabulary
        ]
        uses = Counter(analysis.lower if lasts else ())
        for last in lasts:
            counts[0, self.of_token[last]] += 1
            counts[1, self.of_token[last]] += uses[analysis.lower[last]] == 1
        return counts


def blocks_of(analyses: Sequence[Analysis], materials: Sequence[Material]) -> list[Blocks | None]:
    """None for an empty text. Each step runs over the whole batch, which is quicker."""
    for analysis in analyses:
        _ = analysis.adjacency
    vocabularies = list(map(Vocabulary.of, analyses, materials))
    return [
        Blocks(analysis, material, vocabulary) if analysis.sentences else None
        for analysis, material, vocabulary in zip(analyses, materials, vocabularies, strict=True)
    ]


def within(values: Values, low: ArrayLike, high: ArrayLike) -> Values:
    """As `clip`, whose checks take longer than the work on arrays this small."""
    return np.minimum(np.maximum(values, low), high)


def without_diagonal(square: Values) -> Values:
    """In place."""
    square.flat[:: len(square) + 1] = 0
    return square
