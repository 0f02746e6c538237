"""Parsing and entity recognition: spaCy's transition systems, stepped for many texts at once."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc

from essaymark.analysis import graphs
from essaymark.analysis.graphs import Floats
from essaymark.analysis.record import Entity
from essaymark.analysis.spacy_internals import NO_TOKEN, Transitions


class Parse(NamedTuple):
    heads: tuple[int, ...]
    labels: tuple[str, ...]
    sentences: tuple[range, ...]


class _Stepper:
    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._scorer = graphs.move_scorer(transitions.hidden, transitions.output)

    def _scores(self, tokens: Floats, context: NDArray[np.int32]) -> Floats:
        return self._scorer.run(None, {"tokens": tokens, "context": context})[0]

    def _with_no_token(self, pieces: Sequence[Floats]) -> Floats:
        return np.concatenate([*pieces, self._transitions.no_token])

    def _annotate(
        self, texts: Sequence[Floats], runs: Sequence[Sequence[range]]
    ) -> list[list[Doc]]:
        """For each text, a document for each of its runs of tokens."""
        pieces = [
            text[run.start : run.stop]
            for text, its_runs in zip(texts, runs, strict=True)
            for run in its_runs
        ]
        tokens = self._with_no_token(pieces)
        lengths = list(map(len, pieces))
        docs = iter(self._transitions.annotate(lengths, lambda ids: self._scores(tokens, ids)))
        return [list(islice(docs, len(its_runs))) for its_runs in runs]


class Parser(_Stepper):
    def parse(self, texts: Sequence[Floats], paragraphs: Sequence[Sequence[range]]) -> list[Parse]:
        return list(map(self._read, self._annotate(texts, paragraphs)))

    def _read(self, docs: list[Doc]) -> Parse:
        arrays = [doc.to_array(["HEAD", "DEP", "SENT_START"]) for doc in docs]
        to_head, labels, opens = np.concatenate([np.empty((0, 3), np.uint64), *arrays]).T
        starts = np.flatnonzero(opens == 1).tolist()
        return Parse(
            heads=tuple((to_head.astype(np.int64) + np.arange(len(to_head))).tolist()),
            labels=tuple(map(self._transitions.label_names.__getitem__, labels.tolist())),
            sentences=tuple(map(range, starts, [*starts[1:], len(opens)])),
        )


class Recogniser(_Stepper):
    def recognise(
        self, texts: Sequence[Floats], parses: Sequence[Parse]
    ) -> list[tuple[Entity, ...]]:
        runs = list(map(self._worth_stepping, texts, parses))
        return [
            tuple(
                Entity(run.start + entity.start, run.start + entity.end, entity.label_)
                for run, doc in zip(its_runs, docs, strict=True)
                for entity in doc.ents
            )
            for its_runs, docs in zip(runs, self._annotate(texts, runs), strict=True)
        ]

    def _worth_stepping(self, tokens: Floats, parse: Parse) -> list[range]:
        """Each sentence from its first token that could open an entity.

        Outside an entity a state sees the next token alone, and no entity crosses a sentence. So
        the steps left out would all have been "outside", and the answers are unchanged.
        """
        if not len(tokens):
            return []
        context = np.full((len(tokens), self._transitions.slots), NO_TOKEN, np.int32)
        context[:, 0] = np.arange(len(tokens))
        best_moves = self._scores(self._with_no_token([tokens]), context).argmax(axis=1)
        stops = [sentence.stop for sentence in parse.sentences]
        runs: list[range] = []
        for start in np.flatnonzero(best_moves != self._transitions.move_numbers["O"]).tolist():
            if not runs or start >= runs[-1].stop:
                runs.append(range(start, stops[bisect_right(stops, start)]))
        return runs
