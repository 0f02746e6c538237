"""spaCy's networks restated as ONNX graphs over the same weights.

Every product has a constant right-hand side. ONNX Runtime packs those ahead of time and then sums
each row in one fixed order, so, unlike under BLAS, a row's result ignores the rows beside it.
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

    def apply(self, operator: str, *operands: str | Floats, **attributes: float) -> str:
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

    def block(self, rows: str, block: Block) -> str:
        best = self.maxout(rows, block.maxout)
        return self.apply(
            "LayerNormalization", best, block.gain, block.shift, epsilon=THINC_EPSILON
        )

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

    def _constant(self, values: Floats) -> str:
        name, content = f"constant{len(self._graph.initializer)}", values.astype("<f4").tobytes()
        self._graph.initializer.add(name=name, dims=values.shape, data_type=FLOAT, raw_data=content)
        return name


def mixer(block: Block) -> onnxruntime.InferenceSession:
    """From a token's hash embeddings, side by side, to its vector."""
    graph = Graph(embeddings=FLOAT)
    return graph.session(graph.block("embeddings", block))


def encoder(blocks: Sequence[Block], heads: Sequence[Affine]) -> onnxruntime.InferenceSession:
    """The residual CNN. Gives the vectors in context, then each head's reading of them."""
    graph = Graph(vectors=FLOAT, windows=INT64)
    rows = "vectors"
    for block in blocks:
        rows = graph.apply("Add", rows, graph.block(graph.side_by_side(rows, "windows"), block))
    return graph.session(rows, *(graph.affine(rows, head) for head in heads))


def move_scorer(hidden: Affine, output: Affine) -> onnxruntime.InferenceSession:
    """From the tokens that each state looks at to a score for every move."""
    graph = Graph(tokens=FLOAT, context=INT32)
    states = graph.maxout(graph.side_by_side("tokens", "context"), hidden)
    return graph.session(graph.affine(states, output))
