"""A transformer as an ONNX graph with int8 weights: built once, then mapped by every process."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import tokenizers
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import safe_open

from essaymark.analysis.pretrained.weights import (
    TOKENIZER,
    WEIGHTS,
    Pretrained,
    checked_weights,
    downloads_folder,
    find_weights,
    sha256,
    unmatched,
)
from essaymark.errors import UnavailableError
from essaymark.system.atomic import replacing

Floats = NDArray[np.float32]

LARGEST_WEIGHT = 63
"""Seven bits: AVX2 adds pairs of byte products in 16 bits, which eight could saturate."""
GRAPH, HASHES = "graph.onnx", "sha256.json"
_MICROSOFT_OPERATORS = frozenset({"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"})


class Tokenizer:
    """Marks such as `<mask>` are plain text to it when a writer types them."""

    def __init__(self, file: Path) -> None:
        loaded: Any = tokenizers.Tokenizer.from_file(str(file))
        # Version 1.0 changed these calls, and `transformers` still needs an earlier one.
        if hasattr(loaded, "compile"):
            loaded = loaded.compile()
            self._encode = lambda *texts: loaded.encode(
                texts if texts[1:] else texts[0], encode_special_tokens=True
            )
        else:
            loaded.encode_special_tokens = True
            self._encode = loaded.encode
        self.piece: Callable[[int], str] = loaded.id_to_token

    def ids(self, *texts: str) -> list[int]:
        """Of one text or a pair, with the marks that open and close it."""
        return self._encode(*texts).ids


class Transformer(NamedTuple):
    tokenizer: Tokenizer
    session: onnxruntime.InferenceSession
    """Activations are quantised over a whole run's input, so a run must never mix essays."""


class GraphBuilder:
    """Values are known by their names. An array given as an operand becomes a constant."""

    def __init__(self, weights: Path) -> None:
        import onnx  # Slow to import, and needed once on a machine.

        self._onnx = onnx
        self._weights = safe_open(weights, "numpy")
        opsets = [{"version": 17}, {"domain": "com.microsoft", "version": 1}]
        self._model = onnx.ModelProto(ir_version=9, opset_import=opsets)
        self._graph = self._model.graph

    def tensor(self, name: str) -> Floats:
        return self._weights.get_tensor(name)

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

    def product(self, rows: str, weights: Floats, bias: Floats | None = None) -> str:
        """`rows @ weights.T + bias` in integers, with a scale for each output."""
        scales = np.abs(weights).max(axis=1) / np.float32(LARGEST_WEIGHT)
        integers = np.rint(weights.T / scales).astype(np.int8)
        no_zero_point_then_bias = () if bias is None else ("", bias)
        return self.apply("DynamicQuantizeMatMul", rows, integers, scales, *no_zero_point_then_bias)

    def linear(self, rows: str, layer: str) -> str:
        return self.product(rows, self.tensor(f"{layer}.weight"), self.tensor(f"{layer}.bias"))

    def normalised(self, rows: str, layer: str, epsilon: float) -> str:
        gain, shift = self.tensor(f"{layer}.weight"), self.tensor(f"{layer}.bias")
        return self.apply("LayerNormalization", rows, gain, shift, epsilon=epsilon)

    def save(self, outputs: Sequence[str], folder: Path) -> None:
        for name in outputs:
            self._graph.output.add(name=name, type={"tensor_type": {"elem_type": 1}})
        options = _options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / GRAPH)
        # Weights in a file of their own are mapped, not read. Saving their packed form too keeps
        # each process from holding its own.
        for name, value in {
            "optimized_model_external_initializers_file_name": "weights.bin",
            "save_external_prepacked_constant_initializers": "1",
        }.items():
            options.add_session_config_entry(f"session.{name}", value)
        _session(self._model.SerializeToString(), options)

    def _constant(self, values: NDArray) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(values, name))
        return name


def open_transformer(
    model: Pretrained, version: str, build: Callable[[GraphBuilder], Sequence[str]]
) -> Transformer:
    """`build` returns the graph's outputs. Give it a new `version` whenever it changes."""
    find_weights(model)  # A wrong ESSAYMARK_ENCODERS shows now, not once the cache is emptied.
    folder = downloads_folder() / "graphs" / f"{model.name}-{model.revision[:7]}-{version}"
    if not _is_whole(folder):
        try:
            _build(model, build, folder)
        except OSError as error:
            raise UnavailableError(
                f"{model.repository} could not be prepared in {folder.parent}: {error.strerror}. "
                "The first use of a deep model needs 1.5 GB in a writable ESSAYMARK_CACHE."
            ) from error
    return Transformer(Tokenizer(folder / TOKENIZER), _session(folder / GRAPH, _options()))


def _is_whole(folder: Path) -> bool:
    """Damaged weights would still give scores, so every process checks them."""
    try:
        return not unmatched(folder, json.loads((folder / HASHES).read_bytes()))
    except (OSError, ValueError):
        return False


def _build(model: Pretrained, build: Callable[[GraphBuilder], Sequence[str]], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if _is_whole(folder):
            return
        files = checked_weights(model)
        shutil.rmtree(folder, ignore_errors=True)
        with replacing(folder) as partial:
            partial.mkdir()
            shutil.copyfile(files / TOKENIZER, partial / TOKENIZER)
            graph = GraphBuilder(files / WEIGHTS)
            graph.save(build(graph), partial)
            hashes = {path.name: sha256(path) for path in partial.iterdir()}
            (partial / HASHES).write_text(json.dumps(hashes))


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # No thread pool: processes give the parallelism, and a session then survives a fork.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return options


def _session(
    graph: Path | bytes, options: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
