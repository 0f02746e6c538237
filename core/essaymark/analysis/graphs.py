"""spaCy's networks restated as ONNX graphs over the same weights.

Every product has a constant right-hand side. ONNX Runtime packs those ahead of time and then sums
each row in one fixed order, so, unlike under BLAS, a row's result ignores the rows beside it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]

THINC_EPSILON = 1e-8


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
        self._inputs = [helper.make_tensor_value_info(*item, None) for item in inputs.items()]
        self._nodes: list = []
        self._constants: list = []

    def apply(self, operator: str, *operands: str | NDArray, **attributes: float) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))  # type: ignore[arg-type]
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
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, "network", self._inputs, results, self._constants)
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
        options = onnxruntime.SessionOptions()
        # No thread pool: processes give the parallelism, and a session then survives a fork.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = options.enable_cpu_mem_arena = False
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def _constant(self, values: NDArray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(values), name))
        return name


def mixer(block: Block) -> onnxruntime.InferenceSession:
    """From a token's hash embeddings, side by side, to its vector."""
    graph = Graph(embeddings=TensorProto.FLOAT)
    return graph.session(graph.block("embeddings", block))


def encoder(blocks: Sequence[Block], heads: Sequence[Affine]) -> onnxruntime.InferenceSession:
    """The residual CNN. Gives the vectors in context, then each head's reading of them."""
    graph = Graph(vectors=TensorProto.FLOAT, windows=TensorProto.INT64)
    rows = "vectors"
    for block in blocks:
        rows = graph.apply("Add", rows, graph.block(graph.side_by_side(rows, "windows"), block))
    return graph.session(rows, *(graph.affine(rows, head) for head in heads))


def move_scorer(hidden: Affine, output: Affine) -> onnxruntime.InferenceSession:
    """From the tokens that each state looks at to a score for every move."""
    graph = Graph(tokens=TensorProto.FLOAT, context=TensorProto.INT32)
    states = graph.maxout(graph.side_by_side("tokens", "context"), hidden)
    return graph.session(graph.affine(states, output))
