"""Tags, parses and entities for a batch of texts. Each paragraph is one document to spaCy."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, compress, count
from operator import ne

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.characters import Omission
from essaymark.analysis.convolutions import PADDING, TokenEncoder, Window
from essaymark.analysis.graphs import Floats
from essaymark.analysis.lemmas import Lemmatiser
from essaymark.analysis.lexicon import is_name
from essaymark.analysis.paratext import citations
from essaymark.analysis.reading import Body, read_text
from essaymark.analysis.record import Analysis
from essaymark.analysis.spacy_internals import Pipeline
from essaymark.analysis.stepping import Parse, Parser, Recogniser
from essaymark.analysis.tokenizer import Tokenised, Tokenizer
from essaymark.analysis.tokens import is_word
from essaymark.records.results import LeftOut
from essaymark.system.processes import batches_by_size

BATCH_CHARACTERS = 200_000
"""Enough text to share the fixed cost of each parser step, and little enough to spare memory."""
NAME_REACH = 2
"""Entities are looked for this many tokens to either side of a proper noun or a capital."""


class Analyser:
    """Runs on one thread, and may be made before a fork. Not to be shared between threads."""

    def __init__(self) -> None:
        self._pipeline = pipeline = Pipeline()
        self._tokenizer = Tokenizer()
        self._lemmatiser = Lemmatiser()
        heads = [pipeline.tagger, pipeline.parser.projection]
        self._shared_encoder = TokenEncoder("shared", pipeline.shared_network, heads)
        heads = [pipeline.recogniser.projection]
        self._entity_encoder = TokenEncoder("entities", pipeline.entity_network, heads)
        self._parser = Parser(pipeline.parser)
        self._recogniser = Recogniser(pipeline.recogniser)

    def analyse(self, texts: Sequence[str], *, whole: bool = False) -> list[Analysis]:
        """One analysis per text, which does not depend on the other texts.

        With `whole`, as for a prompt, no header, title or references are left out.
        """
        analyses: dict[int, Analysis] = {}
        for numbers in _batches(texts):
            batch = self._analyse([texts[number] for number in numbers], whole)
            analyses.update(zip(numbers, batch, strict=True))
        return [analyses[number] for number in range(len(texts))]

    def _analyse(self, texts: Sequence[str], whole: bool) -> Iterator[Analysis]:
        bodies = [read_text(text, whole=whole) for text in texts]
        tokens = [self._tokenizer.tokens(body.text) for body in bodies]
        windows = list(map(self._window, tokens))
        vectors, tag_scores, for_parser = zip(*self._shared_encoder.encode(windows), strict=True)
        parses = self._parser.parse(for_parser, [each.paragraphs for each in tokens])
        analyses = list(map(self._record, texts, bodies, tokens, vectors, tag_scores, parses))
        return self._with_entities(analyses, windows)

    def _window(self, tokens: Tokenised) -> Window:
        gap = [PADDING] * self._shared_encoder.reach  # Keeps paragraphs out of each other's view.
        forms, places = gap.copy(), np.arange(len(tokens.words))
        for paragraph in tokens.paragraphs:
            places[paragraph.start : paragraph.stop] += len(forms) - paragraph.start
            forms += tokens.forms[paragraph.start : paragraph.stop]
            forms += gap
        return Window(forms, places)

    def _with_entities(self, analyses: list[Analysis], whole: list[Window]) -> Iterator[Analysis]:
        """The second encoder would cost as much as the first, but few tokens are near a name."""
        nears = [_around(_likely_names(each), NAME_REACH, len(each)) for each in analyses]
        windows = []
        for near, (forms, places) in zip(nears, whole, strict=True):
            if len(near):
                seen = _around(places[near], self._entity_encoder.reach, len(forms))
                shown = [forms[place] for place in seen.tolist()]
                windows.append(Window(shown, seen.searchsorted(places[near])))
        encoded = self._entity_encoder.encode(windows)
        for analysis, near in zip(analyses, nears, strict=True):
            if len(near):
                openers = {sentence.start for sentence in analysis.sentences}
                entities = self._recogniser.recognise(next(encoded)[1], near.tolist(), openers)
                analysis = replace(analysis, entities=entities)
            yield analysis

    def _record(
        self,
        text: str,
        body: Body,
        tokens: Tokenised,
        vectors: Floats,
        tag_scores: Floats,
        parse: Parse,
    ) -> Analysis:
        sentences, starts = parse.sentences, tokens.starts
        best = np.arange(len(tag_scores)), tag_scores.argmax(axis=1)
        tags = tuple(map(self._pipeline.tag_names.__getitem__, best[1].tolist()))
        best_scores, tag_scores[best] = tag_scores[best], -np.inf
        sums = np.add.reduceat(vectors, np.array([s.start for s in sentences], np.intp))
        lengths = np.array([len(sentence) for sentence in sentences], np.float32)[:, None]
        return Analysis(
            text=text,
            words=tokens.words,
            lower=tokens.lower,
            word_indices=tokens.word_indices,
            starts=starts,
            ends=tokens.ends,
            touches=tokens.touches,
            tags=tags,
            lemmas=tuple(map(self._lemmatiser.lemma, tokens.lower, tags)),
            heads=parse.heads,
            labels=parse.labels,
            sentences=sentences,
            paragraphs=tokens.paragraphs,
            entities=(),
            masks=tokens.masks,
            citations=frozenset(
                index
                for start, end in citations(body.text)
                for index in range(bisect_left(starts, start), bisect_left(starts, end))
            ),
            tag_margins=best_scores - tag_scores[best[0], tag_scores.argmax(axis=1)],
            sentence_vectors=np.divide(sums, lengths, dtype=np.float32),
            left_out=dict(map(self._left_out, body.omissions)),
        )

    def _left_out(self, omission: Omission) -> tuple[LeftOut, list[list[str]]]:
        paragraphs = self._tokenizer.paragraphs(omission.text)
        words = sum(map(is_word, chain.from_iterable(paragraphs)))
        return LeftOut(omission.reason, omission.start, omission.end, words), paragraphs


@cache
def shared_analyser() -> Analyser:
    """The one analyser that a process needs."""
    return Analyser()


def _likely_names(analysis: Analysis) -> NDArray[np.intp]:
    words, lower = analysis.words, analysis.lower
    openers = {sentence.start for sentence in analysis.sentences}
    likely = [
        index
        for index in compress(count(), map(ne, words, lower))
        if words[index][0].isupper()
        and words[index] != "I"
        and (index not in openers or is_name(lower[index]))
    ]
    likely += compress(count(), map({"NNP", "NNPS"}.__contains__, analysis.tags))
    return np.array(likely, np.intp)


def _around(places: NDArray[np.intp], reach: int, size: int) -> NDArray[np.intp]:
    chosen = np.zeros(size, bool)
    chosen.put(places[:, None] + np.arange(-reach, reach + 1), True, mode="clip")
    return np.flatnonzero(chosen)


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Texts of like length go together, so that their parses finish together."""
    order = sorted(range(len(texts)), key=lambda number: -len(texts[number]))
    return batches_by_size(order, lambda number: len(texts[number]) + 1, BATCH_CHARACTERS)
