"""spaCy's token encoder: each distinct token embedded once, then convolved in its context."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from essaymark.analysis.graphs import Affine, Floats, Graph, open_network
from essaymark.analysis.spacy_internals import Block, TokenNetwork
from essaymark.analysis.tokens import Form

CACHED_FORMS = 2**15
PADDING = Form("", "", False)
"""Embeds as zeros."""
THINC_EPSILON = 1e-8
WINOGRAD_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
TILE = len(WINOGRAD_POINTS) - 1
"""Winograd's method convolves this many tokens with 8 products, where the plain way takes 18."""


class Window(NamedTuple):
    """Tokens to read, and the places among them of those whose vectors are wanted."""

    forms: list[Form]
    places: NDArray[np.intp]


class TokenEncoder:
    def __init__(self, name: str, network: TokenNetwork, heads: Sequence[Affine]) -> None:
        self._network = network
        self._mixer = open_network(f"{name}-mixer", partial(_mixer, network.mix))
        self._encoder = open_network(name, partial(_encoder, network.convolutions, heads))
        self.reach = len(network.convolutions)
        """How many tokens each one sees on either side."""
        self._start_afresh(CACHED_FORMS)

    def encode(self, windows: Sequence[Window]) -> Iterator[list[Floats]]:
        """For each window, its vectors and then each head's reading of them.

        The windows run one by one, since a tile's rounding depends on all the tokens in it.
        """
        for known, (_, places) in zip(self._rows(windows), windows, strict=True):
            known += [0] * (-len(known) % TILE)
            # The graph's rows hold every tile's first token, then every tile's second, and so on.
            vectors = self._table[np.array(known, np.intp).reshape(-1, TILE).T.ravel()]
            rows = np.arange(len(known)).reshape(TILE, -1).T.ravel()
            seen = np.arange(-1, TILE + 1)[:, None] + np.arange(0, len(known), TILE)
            tiles = rows.take(seen, mode="wrap")
            yield self._encoder.run(None, {"rows": vectors, "tiles": tiles, "kept": rows[places]})

    def _start_afresh(self, capacity: int) -> None:
        self._row_of = {PADDING: 0}
        self._table = np.zeros((capacity, len(self._network.mix.gain)), np.float32)

    def _rows(self, windows: Sequence[Window]) -> list[list[int]]:
        """Where each form's embedding is in the table."""
        distinct = dict.fromkeys(chain.from_iterable(window.forms for window in windows))
        if len(self._row_of) + len(distinct) > len(self._table):
            self._start_afresh(max(CACHED_FORMS, len(distinct) + 1))
        if new := [form for form in distinct if form not in self._row_of]:
            rows = range(len(self._row_of), len(self._row_of) + len(new))
            embeddings = self._network.hash_embeddings(new)
            self._table[rows] = self._mixer.run(None, {"embeddings": embeddings})[0]
            self._row_of.update(zip(new, rows, strict=True))
        return [list(map(self._row_of.__getitem__, window.forms)) for window in windows]


def _mixer(block: Block, graph: Graph) -> list[str]:
    """From a token's hash embeddings, side by side, to its vector."""
    mixed = graph.maxout(graph.input("embeddings", np.float32), block.maxout)
    return [_normalised(graph, mixed, block)]


def _encoder(blocks: Sequence[Block], heads: Sequence[Affine], graph: Graph) -> list[str]:
    rows, tiles = graph.input("rows", np.float32), graph.input("tiles")
    for block in blocks:
        change = _convolved(graph, graph.apply("Gather", rows, tiles), block.maxout)
        rows = graph.apply("Add", rows, _normalised(graph, change, block))
    rows = graph.apply("Gather", rows, graph.input("kept"))
    return [rows, *(graph.affine(rows, head) for head in heads)]


def _normalised(graph: Graph, rows: str, block: Block) -> str:
    return graph.apply("LayerNormalization", rows, block.gain, block.shift, epsilon=THINC_EPSILON)


def _convolved(graph: Graph, tiles: str, layer: Affine) -> str:
    """A maxout layer over each token and its two neighbours, as in Lavin and Gray (2016)."""
    (width, pieces), points = layer.bias.shape, TILE + 2
    interpolation = np.linalg.inv(_evaluation(points)).T.astype(np.float32)
    spread = graph.apply("MatMul", interpolation, graph.reshaped(tiles, points, -1))
    taps = layer.weights.reshape(width, pieces, 3, width)
    filters = np.einsum("pt,okti->piko", _evaluation(3), taps).astype(np.float32)
    parts = graph.split(graph.reshaped(spread, -1, width), points)
    operands = [[*pair] for pair in zip(parts, filters.reshape(points, width, -1), strict=True)]
    # What is added at the point 1 reaches every token of the tile.
    operands[WINOGRAD_POINTS.index(1)].append(layer.bias.T.ravel())
    products = [graph.apply("Gemm", *each) for each in operands]
    stacked = graph.reshaped(graph.apply("Concat", *products, axis=0), points, -1)
    outputs = graph.apply("MatMul", _evaluation(TILE).T.astype(np.float32), stacked)
    by_piece = graph.reshaped(outputs, -1, pieces, width)
    return graph.apply("ReduceMax", by_piece, np.array([1], np.int64), keepdims=0)


def _evaluation(terms: int) -> NDArray[np.floating]:
    """From a polynomial's terms to its values at the points, and at infinity."""
    return np.vstack([np.vander(WINOGRAD_POINTS, terms, increasing=True), np.eye(terms)[-1]])
