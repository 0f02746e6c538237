"""Parsing and entity recognition, a move at a time."""

from collections.abc import Sequence, Set
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc

from essaymark.analysis.graphs import Floats, Graph, open_network
from essaymark.analysis.record import Entity
from essaymark.analysis.spacy_internals import NO_TOKEN, Transitions


class Parse(NamedTuple):
    heads: tuple[int, ...]
    labels: tuple[str, ...]
    sentences: tuple[range, ...]


class _Stepper:
    def __init__(self, transitions: Transitions) -> None:
        self._transitions = transitions
        self._scorer = open_network(f"{transitions.name}-moves", self._build)

    def _build(self, graph: Graph) -> list[str]:
        """From the tokens that each state looks at to a score for every move."""
        tokens, context = graph.input("tokens", np.float32), graph.input("context", np.int32)
        side_by_side = graph.apply("Flatten", graph.apply("Gather", tokens, context))
        states = graph.maxout(side_by_side, self._transitions.hidden)
        return [graph.affine(states, self._transitions.output)]

    def _scores(self, tokens: Floats, context: NDArray[np.int32]) -> Floats:
        return self._scorer.run(None, {"tokens": tokens, "context": context})[0]

    def _with_no_token(self, pieces: Sequence[Floats]) -> Floats:
        return np.concatenate([*pieces, self._transitions.no_token])


class Parser(_Stepper):
    """spaCy's transition system, stepped for every paragraph of many texts at once."""

    def parse(self, texts: Sequence[Floats], paragraphs: Sequence[Sequence[range]]) -> list[Parse]:
        lengths = [len(paragraph) for each in paragraphs for paragraph in each]
        scores = partial(self._scores, self._with_no_token(texts))
        docs = iter(self._transitions.annotate(lengths, scores))
        return [self._read(list(islice(docs, len(each)))) for each in paragraphs]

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
    """Outside an entity, spaCy's recogniser sees the next token alone. So the best move can be
    found for every token at once, and only the entities that those moves begin are stepped.
    """

    def __init__(self, transitions: Transitions) -> None:
        super().__init__(transitions)
        numbers = transitions.move_numbers
        self._is_begin = np.array([name[0] == "B" for name in numbers])
        self._needs_entity = np.array([name[0] in "IL" or name == "U-" for name in numbers])
        self._labels = [name[2:] for name in numbers]

    def recognise(
        self, tokens: Floats, numbers: Sequence[int], openers: Set[int]
    ) -> tuple[Entity, ...]:
        """Among the tokens with these numbers. No entity crosses a gap or into a new sentence."""
        moves = self._transitions.move_numbers
        steps = enumerate(pairwise([*numbers, -1]))
        lasts = {row for row, (here, after) in steps if after != here + 1 or after in openers}
        context = np.full((len(tokens), self._transitions.slots), NO_TOKEN, np.int32)
        context[:, 0] = np.arange(len(tokens))
        tokens = self._with_no_token([tokens])
        scores = self._scores(tokens, context)
        scores[:, self._needs_entity] = -np.inf
        scores[np.array([*lasts])[:, None], self._is_begin] = -np.inf
        best = scores.argmax(axis=1)
        entities: list[Entity] = []
        for start in np.flatnonzero(best != moves["O"]).tolist():
            if entities and numbers[start] < entities[-1].stop:
                continue
            last, label, is_open = start, self._labels[best[start]], self._is_begin[best[start]]
            while is_open and (last := last + 1) not in lasts:
                (row,) = self._scores(tokens, np.array([[last, start, last - 1]], np.int32))
                is_open = row[moves[f"I-{label}"]] >= row[moves[f"L-{label}"]]
            entities.append(Entity(numbers[start], numbers[last] + 1, label))
        return tuple(entities)
