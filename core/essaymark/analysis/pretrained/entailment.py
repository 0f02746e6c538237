"""DeBERTa-v3-xsmall, tuned to tell whether one sentence follows from another."""

from functools import cache
from typing import NamedTuple

import numpy as np

from essaymark.analysis.pretrained.runtime import GraphBuilder, open_transformer
from essaymark.analysis.pretrained.weights import ENTAILMENT

VERSION = "1"
MAX_PIECES = 128
"""Of a pair. Up to this distance the model tells every relative position apart."""

_LAYERS, _HEADS, _HEAD_WIDTH = 12, 6, 64
_SAME_POSITION = 256
_EPSILON = 1e-7
_SCALE = (3 * _HEAD_WIDTH) ** -0.5
_GELU_FLOOR = 0.2


class Inference(NamedTuple):
    contradiction: float
    entailment: float
    neutral: float
    pieces: int
    """The length of the pair, to which its cost is proportional."""


class Entailment:
    def __init__(self) -> None:
        self._tokenizer, self._session = open_transformer(ENTAILMENT, VERSION, _build)

    def infer(self, premise: str, hypothesis: str) -> Inference:
        """A pair that is too long to read whole is neutral."""
        ids = self._tokenizer.ids(premise, hypothesis)
        if (length := len(ids)) > MAX_PIECES:
            return Inference(0, 0, 1, 0)
        places = np.arange(length)
        distances = np.tile(places[:, None] - places + length - 1, (1, _HEADS, 1, 1))
        inputs = {
            "ids": np.array([ids], np.int64),
            "window": np.arange(1 - length, length) + _SAME_POSITION,
            "to_keys": distances,
            "to_queries": 2 * (length - 1) - distances,
        }
        contradiction, entailment, neutral = self._session.run(None, inputs)[0].ravel().tolist()
        return Inference(contradiction, entailment, neutral, length)


@cache
def shared_entailment() -> Entailment:
    return Entailment()


def _build(graph: GraphBuilder) -> list[str]:
    ids = graph.input("ids")
    for name in ("window", "to_keys", "to_queries"):
        graph.input(name)
    words = graph.apply("Gather", graph.tensor("deberta.embeddings.word_embeddings.weight"), ids)
    rows = graph.normalised(words, "deberta.embeddings.LayerNorm", _EPSILON)
    for number in range(_LAYERS):
        rows = _layer(graph, rows, f"deberta.encoder.layer.{number}")
    rows = graph.apply("Gather", rows, np.array(0), axis=1)
    for name, after in (("pooler.dense", "Gelu"), ("classifier", "Softmax")):
        weights, bias = graph.tensor(f"{name}.weight"), graph.tensor(f"{name}.bias")
        rows = graph.apply(after, graph.apply("Gemm", rows, weights, bias, transB=1))
    return [rows]


def _layer(graph: GraphBuilder, rows: str, layer: str) -> str:
    def product(rows: str, name: str) -> str:
        """Each piece is scaled to its own peak, or the pair's highest would coarsen the others."""
        peaks = graph.apply("ReduceMax", graph.apply("Abs", rows), axes=[-1])
        peaks = graph.apply("Add", peaks, np.array([_GELU_FLOOR], np.float32))
        scaled = graph.product(graph.apply("Div", rows, peaks), graph.tensor(f"{name}.weight"))
        return graph.apply("Add", graph.apply("Mul", scaled, peaks), graph.tensor(f"{name}.bias"))

    def added(rows: str, change: str, name: str) -> str:
        total = graph.apply("Add", rows, product(change, f"{layer}.{name}.dense"))
        return graph.normalised(total, f"{layer}.{name}.LayerNorm", _EPSILON)

    query, key, value = (
        f"{layer}.attention.self.{name}_proj" for name in ("query", "key", "value")
    )
    queries, keys, values = (graph.linear(rows, name) for name in (query, key, value))
    from_keys = _by_position(graph, keys, query, "to_queries")
    bias = graph.apply(
        "Add",
        _by_position(graph, queries, key, "to_keys"),
        graph.apply("Transpose", from_keys, perm=[0, 1, 3, 2]),
    )
    attended = graph.apply(
        "MultiHeadAttention", queries, keys, values, "", "", bias, num_heads=_HEADS, scale=_SCALE
    )
    rows = added(rows, attended, "attention.output")
    hidden = graph.apply("Gelu", graph.linear(rows, f"{layer}.intermediate.dense"))
    return added(rows, hidden, "output")


def _by_position(graph: GraphBuilder, rows: str, projection: str, distances: str) -> str:
    """Disentangled attention (He et al. 2021): each piece against the others' relative places."""
    places = graph.tensor("deberta.encoder.rel_embeddings.weight")
    places = places - places.mean(axis=1, keepdims=True)
    places /= np.sqrt(places.var(axis=1, keepdims=True) + _EPSILON)
    gain, shift = (graph.tensor(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
    weights, bias = (graph.tensor(f"{projection}.{part}") for part in ("weight", "bias"))
    table = ((places * gain + shift) @ weights.T + bias) * np.float32(_SCALE)
    table = table.reshape(-1, _HEADS, _HEAD_WIDTH).transpose(1, 0, 2).copy()
    window = graph.apply(
        "Transpose", graph.apply("Gather", table, "window", axis=1), perm=[0, 2, 1]
    )
    heads = graph.apply("Reshape", rows, np.array([1, -1, _HEADS, _HEAD_WIDTH]))
    scores = graph.apply("MatMul", graph.apply("Transpose", heads, perm=[0, 2, 1, 3]), window)
    return graph.apply("GatherElements", scores, distances, axis=3)
