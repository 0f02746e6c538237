"""spaCy's networks restated as ONNX graphs over the same weights.

An encoder runs on one text at a time. The other graphs run on many, but each of their products has
a constant right-hand side. ONNX Runtime packs those ahead of time and then sums each row in one
fixed order, so, unlike under BLAS, a row's result ignores the rows beside it.
"""

import runpy
from collections.abc import Sequence
from importlib.metadata import distribution
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]

THINC_EPSILON = 1e-8
WINOGRAD_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
TILE = len(WINOGRAD_POINTS) - 1
"""Winograd's method convolves this many tokens with 8 products, where the plain way takes 18."""

# The file format's messages alone. Importing the rest of `onnx` takes as long as importing spaCy.
_messages = distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")
onnx = SimpleNamespace(**runpy.run_path(str(_messages)))
FLOAT, INT32, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT32, onnx.TensorProto.INT64


class Affine(NamedTuple):
    weights: Floats
    """Outputs by inputs, with an axis of pieces between them in a maxout layer."""
    bias: Floats


class Block(NamedTuple):
    """A maxout layer and its normalisation."""

    maxout: Affine
    gain: Floats
    shift: Floats


class Graph:
    def __init__(self, **inputs: int) -> None:
        self._model = onnx.ModelProto(ir_version=9, opset_import=[{"version": 19}])
        self._graph = self._model.graph
        for name, kind in inputs.items():
            self._graph.input.add(name=name, type={"tensor_type": {"elem_type": kind}})

    def apply(self, operator: str, *operands: str | NDArray, **attributes: float) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"value{len(self._graph.node)}"
        node = self._graph.node.add(op_type=operator, input=names, output=[output])
        for name, value in attributes.items():
            node.attribute.add(name=name, f=value, type=onnx.AttributeProto.FLOAT)
        return output

    def affine(self, rows: str, layer: Affine) -> str:
        return self.apply("Gemm", rows, layer.weights.T, layer.bias)

    def maxout(self, rows: str, layer: Affine) -> str:
        pieces = zip(layer.weights.swapaxes(0, 1), layer.bias.T, strict=True)
        return self.apply("Max", *(self.affine(rows, Affine(*piece)) for piece in pieces))

    def normalised(self, rows: str, block: Block) -> str:
        return self.apply(
            "LayerNormalization", rows, block.gain, block.shift, epsilon=THINC_EPSILON
        )

    def reshaped(self, values: str, *shape: int) -> str:
        return self.apply("Reshape", values, np.array(shape))

    def convolved(self, rows: str, tiles: str, layer: Affine) -> str:
        """A maxout layer over each token and its two neighbours, as in Lavin and Gray (2016)."""
        width, size = len(layer.weights), TILE + 2
        gathered = self.reshaped(self.apply("Gather", rows, tiles), size, -1)
        spread = self.apply("MatMul", np.linalg.inv(_evaluation(size)).T, gathered)
        spread = self.reshaped(spread, size, -1, width)
        pieces = []
        for weights, bias in zip(layer.weights.swapaxes(0, 1), layer.bias.T, strict=True):
            filters = np.einsum("pt,oti->pio", _evaluation(3), weights.reshape(width, 3, width))
            products = self.reshaped(self.apply("MatMul", spread, filters), size, -1)
            piece = self.reshaped(self.apply("MatMul", _evaluation(TILE).T, products), -1, width)
            pieces.append(self.apply("Add", piece, bias))
        return self.apply("Max", *pieces)

    def side_by_side(self, rows: str, indices: str) -> str:
        """For each row of `indices`, the rows that it names, joined end to end."""
        return self.apply("Flatten", self.apply("Gather", rows, indices))

    def session(self, *outputs: str) -> onnxruntime.InferenceSession:
        for name in outputs:
            self._graph.output.add(name=name, type={"tensor_type": {"elem_type": FLOAT}})
        options = onnxruntime.SessionOptions()
        # No thread pool: processes give the parallelism, and a session then survives a fork.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def _constant(self, values: NDArray) -> str:
        name = f"constant{len(self._graph.initializer)}"
        kind, layout = (FLOAT, "<f4") if values.dtype.kind == "f" else (INT64, "<i8")
        content = values.astype(layout).tobytes()
        self._graph.initializer.add(name=name, dims=values.shape, data_type=kind, raw_data=content)
        return name


def _evaluation(terms: int) -> NDArray[np.floating]:
    """From a polynomial's terms to its values at the points, and at infinity."""
    return np.vstack([np.vander(WINOGRAD_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def tiling(tokens: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For a multiple of `TILE` tokens: each one's row in an encoder, and each tile's rows.

    The rows hold every tile's first token, then every tile's second, and so on.
    """
    rows = np.arange(tokens).reshape(TILE, -1).T.ravel()
    seen = np.arange(-1, TILE + 1)[:, None] + np.arange(0, tokens, TILE)
    return rows, rows.take(seen, mode="wrap")


def mixer(block: Block) -> onnxruntime.InferenceSession:
    """From a token's hash embeddings, side by side, to its vector."""
    graph = Graph(embeddings=FLOAT)
    return graph.session(graph.normalised(graph.maxout("embeddings", block.maxout), block))


def encoder(blocks: Sequence[Block], heads: Sequence[Affine]) -> onnxruntime.InferenceSession:
    """The residual CNN. Gives the `kept` rows' vectors in context, and each head's reading."""
    graph = Graph(vectors=FLOAT, tiles=INT64, kept=INT64)
    rows = "vectors"
    for block in blocks:
        change = graph.normalised(graph.convolved(rows, "tiles", block.maxout), block)
        rows = graph.apply("Add", rows, change)
    rows = graph.apply("Gather", rows, "kept")
    return graph.session(rows, *(graph.affine(rows, head) for head in heads))


def move_scorer(hidden: Affine, output: Affine) -> onnxruntime.InferenceSession:
    """From the tokens that each state looks at to a score for every move."""
    graph = Graph(tokens=FLOAT, context=INT32)
    states = graph.maxout(graph.side_by_side("tokens", "context"), hidden)
    return graph.session(graph.affine(states, output))
