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
from safetensors import safe_open

from essaymark.analysis.graphs import Floats, Graph, open_session, session_options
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

LARGEST_WEIGHT = 63
"""Seven bits: AVX2 adds pairs of byte products in 16 bits, which eight could saturate."""
GRAPH, HASHES = "graph.onnx", "sha256.json"


class PieceTokenizer:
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
    tokenizer: PieceTokenizer
    session: onnxruntime.InferenceSession
    """Activations are quantised over a whole run's input, so a run must never mix essays."""


class GraphBuilder(Graph):
    def __init__(self, weights: Path) -> None:
        super().__init__(opset=17)
        self._weights = safe_open(weights, "numpy")

    def tensor(self, name: str) -> Floats:
        return self._weights.get_tensor(name)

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
        options = session_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / GRAPH)
        # Weights in a file of their own are mapped, not read. Saving their packed form too keeps
        # each process from holding its own.
        for name, value in {
            "optimized_model_external_initializers_file_name": "weights.bin",
            "save_external_prepacked_constant_initializers": "1",
        }.items():
            options.add_session_config_entry(f"session.{name}", value)
        open_session(self.serialised(outputs), options)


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
                "The first use of a deep model needs 1.3 GB in a writable ESSAYMARK_CACHE."
            ) from error
    session = open_session(folder / GRAPH, session_options())
    return Transformer(PieceTokenizer(folder / TOKENIZER), session)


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
