"""An essay's sentences, the words that each uses, and how alike each two are."""

from collections import Counter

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

_NAME_LABELS = frozenset({"PERSON", "GPE", "ORG", "WORK_OF_ART", "EVENT", "LOC", "FAC", "NORP"})

Floats = NDArray[np.floating]
Chosen = NDArray[np.bool_]
"""Whether each block is."""
Measures = dict[str, Floats]


class Blocks:
    """A block is a sentence, in all but the longest essays. Arrays have a row for each."""

    def __init__(self, analysis: Analysis, material: Material) -> None:
        self.analysis, self.material = analysis, material
        self.vocabulary = vocabulary = Vocabulary.of(analysis, material)
        rows, terms = vocabulary.rows, vocabulary.terms
        self.step = -(-len(analysis.sentences) // MOST_BLOCKS)
        starts = np.array([*(sentence.start for sentence in analysis.sentences), len(analysis)])
        self.edges = np.append(starts[: -1 : self.step], len(analysis))
        breaks = {*(paragraph.start for paragraph in analysis.paragraphs), len(analysis)}
        self.is_break = np.array([edge in breaks for edge in self.edges.tolist()])
        """For each edge, whether a paragraph starts or ends there."""
        self.tokens = np.diff(self.edges)
        self.words = self.total(rows["letters"] > 0)
        self.misspelt = self.total((rows["letters"] > 0) & ~rows["legible"])
        self.of_token = np.repeat(np.arange(len(self.tokens)), self.tokens)
        self.names, self.new_names = self._count_names()
        bits = analysis.adjacency.clip(-ADJACENCY_CAP, ADJACENCY_CAP)
        is_judged = rows["legible"] & np.append(True, rows["legible"][:-1])
        self.disorder = (LEAST_ORDINARY_ADJACENCY - bits) * is_judged
        """For each token. Only legible pairs are judged: poor spelling is not poor word order."""

        uses = np.zeros((len(self.tokens), len(terms.stems)), np.float32)
        uses[self.of_token[vocabulary.content], vocabulary.term_numbers] = 1
        one_use = np.zeros(len(terms.stems), np.intp)
        one_use[vocabulary.term_numbers] = np.arange(len(vocabulary.content))
        kept = np.argsort(-terms.uses, kind="stable")[:MOST_TERMS]
        self.uses = uses[:, kept]
        """A column for each term, the most used first."""
        self.users = self.uses.sum(axis=0)
        self.term_rarity = terms.rarity[kept]
        self.term_directions = vocabulary.directions[one_use[kept]]
        self.weights = self.uses * self.term_rarity
        self.rarity = self.weights.sum(axis=1)
        self.term_in_prompt = terms.prompt_weights.max(axis=0)[kept]
        self.prompt_words = self.weights @ self.term_in_prompt
        self.meanings = self.weights @ self.term_directions
        self.shared = self.weights @ self.weights.T
        self.alike = self.meanings @ self.meanings.T

        low, high = GENERAL_COSINES
        cosines = self.term_directions @ formula_direction()
        is_formula = rows["formula"][vocabulary.content[one_use[kept]]]
        generality = np.maximum(((cosines - low) / (high - low)).clip(0, 1), is_formula)
        self.general = self.weights @ generality
        self.on_subject = self.weights @ ((1 - generality) * np.log(self.users))
        """The weight of the particular words that other blocks use too."""

        voices = analysis.sentence_vectors * np.diff(starts)[:, None].astype(np.float32)
        if self.step > 1:
            voices = np.add.reduceat(voices, np.arange(0, len(voices), self.step))
        voices -= np.outer(self.tokens / len(analysis), voices.sum(axis=0))
        self.voices = voices @ voices.T

    def total(self, by_token: ArrayLike) -> Floats:
        return np.add.reduceat(by_token, self.edges[:-1], dtype=np.float64)

    def sentences(self, chosen: Chosen) -> NDArray[np.intp]:
        """The numbers of the sentences in the chosen blocks."""
        return np.flatnonzero(np.repeat(chosen, self.step)[: len(self.analysis.sentences)])

    def _count_names(self) -> Floats:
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
            counts[:, self.of_token[last]] += 1, uses[analysis.lower[last]] == 1
        return counts


def cosines(products: Floats) -> Floats:
    """Between blocks, from their dot products. A block with few words is like no other."""
    lengths = np.sqrt(np.diagonal(products)) + 0.5
    found = products / lengths / lengths[:, None]
    np.fill_diagonal(found, 0)
    return found
