"""The lower layers of RoBERTa, which read a text in windows of whole sentences."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis import Analysis
from essaymark.analysis.graphs import Floats
from essaymark.analysis.pretrained.runtime import GraphBuilder, open_transformer
from essaymark.analysis.pretrained.weights import ROBERTA
from essaymark.analysis.tokens import stand_in

Integers = NDArray[np.int64]

LAYERS = 6
"""The last stops after its attention: its feed-forward half helped neither scores nor marks."""
MIDDLE_LAYER = 4
WIDTH = 768
WINDOW_PIECES = 126
"""Besides the two marks that open and close a window."""
VERSION = "2"
"""Deep models and the error detector are fitted to these states, so a change needs a new name."""

_HEADS = 12
_EPSILON = 1e-5
_OPEN, _CLOSE = 0, 2
_FIRST_POSITION = 2
_OUTLIERS = {588: 4, 453: 2, 77: 2}
"""Dimensions far larger than the rest, which would use up the range of a byte, and a divisor."""
_GELU_FLOOR = 0.2
"""GELU never falls this far below zero."""


class Pieces(NamedTuple):
    """A text as the encoder's tokenizer cuts it."""

    ids: Integers
    first: Integers
    """For each token of the analysis, the piece that it begins in."""
    last: Integers
    windows: tuple[range, ...]

    def by_token(self, rows: Floats) -> Floats:
        """From a row for each piece to one for each token."""
        return (rows[self.first] + rows[self.last]) / 2


class Encoder:
    def __init__(self) -> None:
        self._tokenizer, self._session = open_transformer(ROBERTA, VERSION, _build)

    def pieces(self, analysis: Analysis) -> Pieces:
        """The words as a rater reads them, so neither layout nor markup reaches the encoder."""
        words = [
            stand_in(word) if index in analysis.masks else word
            for index, word in enumerate(analysis.words)
        ]
        spaced = [not touches for touches in analysis.touches]
        text = "".join(" " * space + word for space, word in zip(spaced, words, strict=True))
        ids = self._tokenizer.ids(text)[1:-1]
        # A piece is spelt with one character for each byte.
        piece_ends = np.cumsum([len(self._tokenizer.piece(each)) for each in ids])
        sizes = np.array([len(word.encode()) for word in words], np.int64)
        word_ends = np.cumsum(sizes + np.array(spaced, np.int64))
        first = np.searchsorted(piece_ends, word_ends - sizes, side="right")
        last = np.searchsorted(piece_ends, word_ends)
        cuts = [0, *(int(first[sentence.start]) for sentence in analysis.sentences[1:]), len(ids)]
        return Pieces(np.array(ids, np.int64), first, last, tuple(_windows(cuts)))

    def states(self, ids: Integers) -> Floats:
        """One window's states after the middle layer and the last: 2 by pieces by `WIDTH`."""
        marked = np.concatenate([[_OPEN], ids, [_CLOSE]])
        inputs = {"ids": marked[None], "positions": np.arange(len(marked)) + _FIRST_POSITION}
        return np.concatenate(self._session.run(None, inputs))[:, 1:-1]


@cache
def shared_encoder() -> Encoder:
    """The one encoder that a process needs."""
    return Encoder()


def _windows(cuts: Sequence[int]) -> Iterator[range]:
    """As many sentences as fit. One that is too long for a window is cut into equal parts."""
    start = 0
    for opens, closes in pairwise(cuts):
        if closes - start <= WINDOW_PIECES:
            continue
        if opens > start:
            yield range(start, opens)
        start = opens
        for parts in range(math.ceil((closes - opens) / WINDOW_PIECES), 1, -1):
            stop = start + (closes - start) // parts
            yield range(start, stop)
            start = stop
    if start < cuts[-1]:
        yield range(start, cuts[-1])


def _build(graph: GraphBuilder) -> list[str]:
    def table(name: str) -> Floats:
        return graph.tensor(f"roberta.embeddings.{name}_embeddings.weight")

    words = graph.apply("Gather", table("word"), graph.input("ids"))
    places = graph.apply(
        "Gather", table("position") + table("token_type"), graph.input("positions")
    )
    rows = graph.apply("Add", words, places)
    states = [graph.normalised(rows, "roberta.embeddings.LayerNorm", _EPSILON)]
    for number in range(LAYERS):
        states.append(_layer(graph, states[-1], number))
    return [states[MIDDLE_LAYER], states[-1]]


def _layer(graph: GraphBuilder, rows: str, number: int) -> str:
    layer = f"roberta.encoder.layer.{number}"
    divisors = np.ones(WIDTH, np.float32)
    divisors[list(_OUTLIERS)] = list(_OUTLIERS.values())

    def products(rows: str, *names: str) -> Iterator[str]:
        """The outliers' size moves into the weights, as in SmoothQuant (Xiao et al. 2023)."""
        smooth = graph.apply("Mul", rows, 1 / divisors)
        for name in names:
            weights, bias = (graph.tensor(f"{layer}.{name}.{part}") for part in ("weight", "bias"))
            yield graph.product(smooth, weights * divisors, bias)

    def added(rows: str, change: str, name: str) -> str:
        total = graph.apply("Add", rows, change)
        return graph.normalised(total, f"{layer}.{name}.LayerNorm", _EPSILON)

    parts = products(rows, *(f"attention.self.{name}" for name in ("query", "key", "value")))
    attended = graph.apply("MultiHeadAttention", *parts, num_heads=_HEADS)
    change = graph.linear(attended, f"{layer}.attention.output.dense")
    rows = added(rows, change, "attention.output")
    if number == LAYERS - 1:
        return rows

    hidden = graph.apply("Gelu", *products(rows, "intermediate.dense"))
    # Each piece is scaled to its own peak, or the window's highest would coarsen all the others.
    peaks = graph.apply("ReduceMax", hidden, axes=[-1])
    peaks = graph.apply("Add", peaks, np.array([_GELU_FLOOR], np.float32))
    weights = graph.tensor(f"{layer}.output.dense.weight")
    change = graph.apply("Mul", graph.product(graph.apply("Div", hidden, peaks), weights), peaks)
    change = graph.apply("Add", change, graph.tensor(f"{layer}.output.dense.bias"))
    return added(rows, change, "output")
