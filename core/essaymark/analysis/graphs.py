"""Building ONNX graphs, and running them on one thread."""

import gzip
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from essaymark.system.atomic import replacing
from essaymark.system.downloads import LANGUAGE_MODEL
from essaymark.system.settings import read_settings

Floats = NDArray[np.float32]

_BUILDERS = ("graphs.py", "convolutions.py", "stepping.py", "spacy_internals.py")
"""A kept graph is named after this code, so that a stale one is never run."""
_MICROSOFT_OPERATORS = frozenset({"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"})


class Affine(NamedTuple):
    weights: Floats
    """Outputs by inputs, with an axis of pieces between them in a maxout layer."""
    bias: Floats


class Graph:
    """Values are known by their names. An array given as an operand becomes a constant."""

    def __init__(self, opset: int) -> None:
        import onnx  # It takes a second to import, and so built graphs are kept.

        self._onnx = onnx
        opsets = [{"version": opset}, {"domain": "com.microsoft", "version": 1}]
        self._model = onnx.ModelProto(ir_version=9, opset_import=opsets)
        self._graph = self._model.graph

    def input(self, name: str, dtype: type = np.int64) -> str:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.add(name=name, type={"tensor_type": {"elem_type": kind}})
        return name

    def apply(self, operator: str, *operands: str | NDArray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"value{len(self._graph.node)}"
        domain = "com.microsoft" if operator in _MICROSOFT_OPERATORS else ""
        node = self._onnx.helper.make_node(operator, names, [output], domain=domain, **attributes)
        self._graph.node.append(node)
        return output

    def split(self, rows: str, parts: int) -> list[str]:
        first = self.apply("Split", rows, num_outputs=parts)
        others = [f"{first}_{number}" for number in range(1, parts)]
        self._graph.node[-1].output.extend(others)
        return [first, *others]

    def reshaped(self, values: str, *shape: int) -> str:
        return self.apply("Reshape", values, np.array(shape, np.int64))

    def affine(self, rows: str, layer: Affine) -> str:
        """ONNX Runtime packs constant weights ahead of time, and then sums each row in one fixed
        order. So, unlike under BLAS, a row's result ignores the rows beside it."""
        return self.apply("Gemm", rows, layer.weights.T, layer.bias)

    def maxout(self, rows: str, layer: Affine) -> str:
        pieces = zip(layer.weights.swapaxes(0, 1), layer.bias.T, strict=True)
        return self.apply("Max", *(self.affine(rows, Affine(*piece)) for piece in pieces))

    def serialised(self, outputs: Sequence[str]) -> bytes:
        for name in outputs:
            self._graph.output.add(name=name, type={"tensor_type": {"elem_type": 1}})
        return self._model.SerializeToString()

    def _constant(self, values: NDArray) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(values, name))
        return name


def open_network(
    name: str, build: Callable[[Graph], Sequence[str]]
) -> onnxruntime.InferenceSession:
    """A part of spaCy's model, built once and kept. `build` returns the outputs."""
    code = zlib.crc32(b"".join(files(__package__).joinpath(n).read_bytes() for n in _BUILDERS))
    path = read_settings().cache / "graphs" / f"{LANGUAGE_MODEL.name}-{code:x}-{name}.onnx.gz"
    try:
        content = gzip.decompress(path.read_bytes())  # For its checksum.
    except (OSError, EOFError, zlib.error):
        content = b""
    if not content:
        graph = Graph(opset=19)
        content = graph.serialised(build(graph))
        with suppress(OSError):  # Without a writable cache, each start takes a second more.
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(gzip.compress(content, 0))
    options = session_options()
    options.enable_cpu_mem_arena = False
    return open_session(content, options)


def session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # No thread pool: processes give the parallelism, and a session then survives a fork.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return options


def open_session(
    graph: Path | bytes, options: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
