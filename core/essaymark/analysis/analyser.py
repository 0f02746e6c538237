"""Tags, parses and entities for a batch of texts. Each paragraph is one document to spaCy."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.characters import Omission
from essaymark.analysis.convolutions import PADDING, Convolutions
from essaymark.analysis.graphs import Floats
from essaymark.analysis.lemmas import Lemmatiser
from essaymark.analysis.lexicon import is_name
from essaymark.analysis.paratext import citations
from essaymark.analysis.reading import Body, read_text
from essaymark.analysis.record import Analysis, Entity
from essaymark.analysis.spacy_internals import Pipeline
from essaymark.analysis.stepping import Parse, Parser, Recogniser
from essaymark.analysis.tokenizer import Tokenizer
from essaymark.analysis.tokens import Form, Token, is_word
from essaymark.records.results import LeftOut
from essaymark.system.processes import batches_by_size

BATCH_CHARACTERS = 120_000
"""Enough text to share the fixed cost of each parser step, and little enough to stay in cache."""
NAME_REACH = 2
"""Entities are looked for this many tokens to either side of a proper noun, capital or figure."""


class _Encoded(NamedTuple):
    """A text's tokens in context, before any parser step."""

    text: str
    body: Body
    tokens: list[Token]
    paragraphs: tuple[range, ...]
    forms: list[Form]
    """With a gap around each paragraph."""
    places: NDArray[np.intp]
    """Each token's, among the forms."""
    vectors: Floats
    tag_scores: Floats
    for_parser: Floats


class Analyser:
    """Runs on one thread, and may be made before a fork. Not to be shared between threads."""

    def __init__(self) -> None:
        self._pipeline = pipeline = Pipeline()
        self._tokenizer = Tokenizer()
        self._lemmatiser = Lemmatiser()
        heads = [pipeline.tagger, pipeline.parser.projection]
        self._shared_encoder = Convolutions(pipeline.shared_network, heads)
        heads = [pipeline.recogniser.projection]
        self._entity_encoder = Convolutions(pipeline.entity_network, heads)
        self._parser = Parser(pipeline.parser)
        self._recogniser = Recogniser(pipeline.recogniser)

    def analyse(self, texts: Sequence[str], *, whole: bool = False) -> list[Analysis]:
        """One analysis per text, which does not depend on the other texts.

        With `whole`, as for a prompt, no header, title or references are left out.
        """
        analyses: dict[int, Analysis] = {}
        for numbers in _batches(texts):
            batch = [self._encode(texts[number], whole) for number in numbers]
            parses = self._parser.parse(
                [each.for_parser for each in batch], [each.paragraphs for each in batch]
            )
            analyses.update(zip(numbers, map(self._record, batch, parses), strict=True))
        return [analyses[number] for number in range(len(texts))]

    def _encode(self, text: str, whole: bool) -> _Encoded:
        body = read_text(text, whole=whole)
        paragraphs = self._tokenizer.tokens(body.text)
        gap = [PADDING] * self._shared_encoder.reach  # Keeps paragraphs out of each other's view.
        forms = gap.copy()
        places: list[int] = []
        for tokens in paragraphs:
            places += range(len(forms), len(forms) + len(tokens))
            forms += [token.form for token in tokens]
            forms += gap
        vectors, tag_scores, for_parser = self._shared_encoder.run(forms, places)
        return _Encoded(
            text=text,
            body=body,
            tokens=[token for tokens in paragraphs for token in tokens],
            paragraphs=tuple(starmap(range, pairwise(accumulate(map(len, paragraphs), initial=0)))),
            forms=forms,
            places=np.array(places, np.intp),
            vectors=vectors,
            tag_scores=tag_scores,
            for_parser=for_parser,
        )

    def _entities(
        self, encoded: _Encoded, tags: Sequence[str], sentences: Sequence[range]
    ) -> tuple[Entity, ...]:
        """The second encoder would cost as much as the first, but few tokens are near a name."""
        openers = {sentence.start for sentence in sentences}
        likely = [
            number
            for number, (token, tag) in enumerate(zip(encoded.tokens, tags, strict=True))
            if tag in ("NNP", "NNPS")
            or (first := token.word[0]).isdigit()
            or (
                first.isupper()
                and token.word != "I"
                and (number not in openers or is_name(token.word.lower()))
            )
        ]
        if not likely:
            return ()
        near = _around(np.array(likely), NAME_REACH, len(tags))
        places = encoded.places[near]
        seen = _around(places, self._entity_encoder.reach, len(encoded.forms))
        forms = [encoded.forms[place] for place in seen.tolist()]
        _, readings = self._entity_encoder.run(forms, seen.searchsorted(places))
        return self._recogniser.recognise(readings, near.tolist(), openers)

    def _record(self, encoded: _Encoded, parse: Parse) -> Analysis:
        tokens, sentences = encoded.tokens, parse.sentences
        words = tuple([token.word for token in tokens])
        starts = tuple([token.start for token in tokens])
        best_tags = encoded.tag_scores.argmax(axis=1).tolist()
        tags = tuple(map(self._pipeline.tag_names.__getitem__, best_tags))
        runner_up, best = np.sort(encoded.tag_scores, axis=1)[:, -2:].T
        sums = np.add.reduceat(encoded.vectors, np.array([s.start for s in sentences], np.intp))
        lengths = np.array([len(sentence) for sentence in sentences], np.float32)[:, None]
        return Analysis(
            text=encoded.text,
            words=words,
            starts=starts,
            ends=tuple([token.end for token in tokens]),
            touches=tuple([token.touches for token in tokens]),
            tags=tags,
            lemmas=tuple(map(self._lemmatiser.lemma, words, tags)),
            heads=parse.heads,
            labels=parse.labels,
            sentences=sentences,
            paragraphs=encoded.paragraphs,
            entities=self._entities(encoded, tags, sentences),
            masks=frozenset([index for index, token in enumerate(tokens) if token.is_mask]),
            citations=frozenset(
                index
                for start, end in citations(encoded.body.text)
                for index in range(bisect_left(starts, start), bisect_left(starts, end))
            ),
            tag_margins=best - runner_up,
            sentence_vectors=np.divide(sums, lengths, dtype=np.float32),
            left_out=dict(map(self._left_out, encoded.body.omissions)),
        )

    def _left_out(self, omission: Omission) -> tuple[LeftOut, list[list[str]]]:
        paragraphs = self._tokenizer.paragraphs(omission.text)
        words = sum(map(is_word, chain.from_iterable(paragraphs)))
        return LeftOut(omission.reason, omission.start, omission.end, words), paragraphs


@cache
def shared_analyser() -> Analyser:
    """The one analyser that a process needs."""
    return Analyser()


def _around(places: NDArray[np.intp], reach: int, size: int) -> NDArray[np.intp]:
    chosen = np.zeros(size, bool)
    chosen.put(places[:, None] + np.arange(-reach, reach + 1), True, mode="clip")
    return np.flatnonzero(chosen)


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Texts of like length go together, so that their parses finish together."""
    order = sorted(range(len(texts)), key=lambda number: -len(texts[number]))
    return batches_by_size(order, lambda number: len(texts[number]) + 1, BATCH_CHARACTERS)
