"""Tags, parses and entities for a batch of texts. Each paragraph is one document to spaCy."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc

from essaymark.analysis import graphs
from essaymark.analysis.embeddings import PADDING, Embeddings
from essaymark.analysis.graphs import Floats
from essaymark.analysis.lemmas import Lemmatiser
from essaymark.analysis.record import Analysis, Entity
from essaymark.analysis.spacy_internals import Pipeline, Transitions
from essaymark.analysis.tokenizer import Tokenizer
from essaymark.analysis.tokens import Token

BATCH_CHARACTERS = 120_000
"""Enough text to share the fixed cost of each parser step, and little enough to stay in cache."""

_INSIDE, _BEGIN = 1, 3  # spaCy's codes for ENT_IOB


class _Encoded(NamedTuple):
    """A text's tokens in context, before any parser step."""

    text: str
    paragraphs: list[list[Token]]
    docs: list[Doc]
    vectors: Floats
    tag_scores: Floats
    parser_input: Floats
    recogniser_input: Floats


class _Stepper:
    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._scorer = graphs.move_scorer(transitions.hidden, transitions.output)

    def annotate(self, docs: list[Doc], inputs: list[Floats]) -> None:
        # spaCy names "no token" as -1, which indexes the last row.
        tokens = np.concatenate([*inputs, self._transitions.no_token])
        run = self._scorer.run
        self._transitions.annotate(
            docs, lambda context: run(None, {"tokens": tokens, "context": context})[0]
        )


class Analyser:
    """Runs on one thread, and may be made before a fork. Not to be shared between threads."""

    def __init__(self) -> None:
        self._pipeline = pipeline = Pipeline()
        self._tokenizer = Tokenizer()
        self._lemmatiser = Lemmatiser()
        self._embeddings = Embeddings(pipeline)
        self._shared_encoder = graphs.encoder(
            pipeline.shared_network.convolutions, [pipeline.tagger, pipeline.parser.projection]
        )
        self._entity_encoder = graphs.encoder(
            pipeline.entity_network.convolutions, [pipeline.recogniser.projection]
        )
        self._parser = _Stepper(pipeline.parser)
        self._recogniser = _Stepper(pipeline.recogniser)

    def analyse(self, texts: Sequence[str]) -> list[Analysis]:
        """One analysis per text, which does not depend on the other texts."""
        analyses: dict[int, Analysis] = {}
        for numbers in _batches(texts):
            batch = [self._encode(texts[number]) for number in numbers]
            docs = [doc for encoded in batch for doc in encoded.docs]
            self._parser.annotate(docs, [encoded.parser_input for encoded in batch])
            self._recogniser.annotate(docs, [encoded.recogniser_input for encoded in batch])
            analyses.update(zip(numbers, map(self._record, batch), strict=True))
        return [analyses[number] for number in range(len(texts))]

    def _encode(self, text: str) -> _Encoded:
        paragraphs = self._tokenizer.tokens(text)
        # Each layer sees one token further, so this gap keeps paragraphs out of each other's view.
        gap = [PADDING] * len(self._pipeline.shared_network.convolutions)
        forms = gap.copy()
        rows: list[int] = []
        for tokens in paragraphs:
            rows += range(len(forms), len(forms) + len(tokens))
            forms += [token.form for token in tokens]
            forms += gap
        kept = np.array(rows, dtype=np.intp)
        shared, entity = self._embeddings.vectors(forms)
        windows = (np.arange(len(forms))[:, None] + (-1, 0, 1)) % len(forms)
        shared, tags, parser = self._shared_encoder.run(
            None, {"vectors": shared, "windows": windows}
        )
        entity, recogniser = self._entity_encoder.run(None, {"vectors": entity, "windows": windows})
        docs = [self._pipeline.blank_doc(len(tokens)) for tokens in paragraphs]
        vectors = np.hstack([shared, entity])[kept]
        return _Encoded(text, paragraphs, docs, vectors, tags[kept], parser[kept], recogniser[kept])

    def _record(self, encoded: _Encoded) -> Analysis:
        tokens = [token for paragraph in encoded.paragraphs for token in paragraph]
        words = tuple([token.word for token in tokens])
        columns = ["HEAD", "DEP", "SENT_START", "ENT_IOB", "ENT_TYPE"]
        arrays = [np.empty((0, 5), np.uint64), *(doc.to_array(columns) for doc in encoded.docs)]
        to_head, labels, opens_sentence, entity_marks, entity_labels = np.concatenate(arrays).T
        names = self._pipeline.label_names
        best_tags = encoded.tag_scores.argmax(axis=1).tolist()
        tags = tuple(map(self._pipeline.tag_names.__getitem__, best_tags))
        runner_up, best = np.sort(encoded.tag_scores, axis=1)[:, -2:].T
        sentences = _runs([*np.flatnonzero(opens_sentence == 1).tolist(), len(tokens)])
        sums = np.add.reduceat(encoded.vectors, np.array([s.start for s in sentences], np.intp))
        return Analysis(
            text=encoded.text,
            words=words,
            starts=tuple([token.start for token in tokens]),
            ends=tuple([token.end for token in tokens]),
            tags=tags,
            lemmas=tuple(map(self._lemmatiser.lemma, words, tags)),
            heads=tuple((to_head.astype(np.int64) + np.arange(len(tokens))).tolist()),
            labels=tuple(map(names.__getitem__, labels.tolist())),
            sentences=sentences,
            paragraphs=_runs([0, *accumulate(map(len, encoded.paragraphs))]),
            entities=tuple(
                Entity(start, stop, names[int(entity_labels[start])])
                for start, stop in _entity_bounds(entity_marks)
            ),
            masks=frozenset([index for index, token in enumerate(tokens) if token.is_mask]),
            tag_margins=best - runner_up,
            sentence_vectors=sums / np.array([len(s) for s in sentences], np.float32)[:, None],
        )


def _batches(texts: Sequence[str]) -> Iterator[list[int]]:
    """Texts of like length go together, so that their parses finish together."""
    batch: list[int] = []
    size = 0
    for number in sorted(range(len(texts)), key=lambda number: -len(texts[number])):
        batch.append(number)
        size += len(texts[number]) + 1
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _runs(bounds: list[int]) -> tuple[range, ...]:
    return tuple(range(start, stop) for start, stop in pairwise(bounds))


def _entity_bounds(marks: NDArray[np.uint64]) -> Iterator[tuple[int, int]]:
    starts = np.flatnonzero(marks == _BEGIN)
    breaks = np.append(np.flatnonzero(marks != _INSIDE), len(marks))
    stops = breaks[np.searchsorted(breaks, starts, side="right")]
    return zip(starts.tolist(), stops.tolist(), strict=True)
