"""Each distinct token is embedded once, for both encoders."""

from collections.abc import Sequence

import numpy as np

from essaymark.analysis import graphs
from essaymark.analysis.graphs import Floats
from essaymark.analysis.spacy_internals import Pipeline
from essaymark.analysis.tokens import Form

CACHED_FORMS = 2**15
PADDING = Form("", "", False)
"""Embeds as zeros."""


class Embeddings:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._networks = (pipeline.shared_network, pipeline.entity_network)
        self._mixers = [graphs.mixer(network.mix) for network in self._networks]
        self._width = len(pipeline.shared_network.mix.gain)
        self._start_afresh(CACHED_FORMS)

    def vectors(self, forms: Sequence[Form]) -> Floats:
        """Encoders by tokens by width."""
        try:
            rows = list(map(self._row_of.__getitem__, forms))
        except KeyError:
            self._learn(forms)
            rows = list(map(self._row_of.__getitem__, forms))
        return self._table.take(rows, axis=1)

    def _start_afresh(self, capacity: int) -> None:
        self._row_of = {PADDING: 0}
        self._table = np.zeros((len(self._networks), capacity, self._width), np.float32)

    def _learn(self, forms: Sequence[Form]) -> None:
        distinct = dict.fromkeys(forms)
        if len(self._row_of) + len(distinct) > self._table.shape[1]:
            self._start_afresh(max(CACHED_FORMS, len(distinct) + 1))
        new = [form for form in distinct if form not in self._row_of]
        rows = range(len(self._row_of), len(self._row_of) + len(new))
        attributes = self._pipeline.attributes(new)
        for table, network, mixer in zip(self._table, self._networks, self._mixers, strict=True):
            table[rows] = mixer.run(None, {"embeddings": network.hash_embeddings(attributes)})[0]
        self._row_of.update(zip(new, rows, strict=True))
