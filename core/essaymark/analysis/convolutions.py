"""A token network: each distinct token embedded once, then convolved in its context."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from essaymark.analysis import graphs
from essaymark.analysis.graphs import Affine, Floats
from essaymark.analysis.spacy_internals import TokenNetwork
from essaymark.analysis.tokens import Form

CACHED_FORMS = 2**15
PADDING = Form("", "", False)
"""Embeds as zeros."""


class Convolutions:
    def __init__(self, network: TokenNetwork, heads: Sequence[Affine]) -> None:
        self._network = network
        self._mixer = graphs.mixer(network.mix)
        self._encoder = graphs.encoder(network.convolutions, heads)
        self.reach = len(network.convolutions)
        """How many tokens each one sees on either side."""
        self._start_afresh(CACHED_FORMS)

    def run(self, forms: Sequence[Form], places: ArrayLike) -> list[Floats]:
        """The vectors of the tokens at those places, then each head's reading of them."""
        forms = [*forms, *[PADDING] * (-len(forms) % graphs.TILE)]
        try:
            known = list(map(self._row_of.__getitem__, forms))
        except KeyError:
            self._learn(forms)
            known = list(map(self._row_of.__getitem__, forms))
        vectors = self._table[np.reshape(known, (-1, graphs.TILE)).T.ravel()]
        rows, tiles = graphs.tiling(len(forms))
        kept = rows[np.asarray(places, np.intp)]
        return self._encoder.run(None, {"vectors": vectors, "tiles": tiles, "kept": kept})

    def _start_afresh(self, capacity: int) -> None:
        self._row_of = {PADDING: 0}
        self._table = np.zeros((capacity, len(self._network.mix.gain)), np.float32)

    def _learn(self, forms: Sequence[Form]) -> None:
        distinct = dict.fromkeys(forms)
        if len(self._row_of) + len(distinct) > len(self._table):
            self._start_afresh(max(CACHED_FORMS, len(distinct) + 1))
        new = [form for form in distinct if form not in self._row_of]
        rows = range(len(self._row_of), len(self._row_of) + len(new))
        embeddings = self._network.hash_embeddings(new)
        self._table[rows] = self._mixer.run(None, {"embeddings": embeddings})[0]
        self._row_of.update(zip(new, rows, strict=True))
