"""Rebuild word_vectors.npz from the word table of all-MiniLM-L6-v2 (Apache-2.0).

uv run --with huggingface_hub --with safetensors python scripts/build_word_vectors.py
"""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.cluster.vq import kmeans2

from essaymark.analysis.lexicon import STOP_WORDS, frequencies
from essaymark.measure.features import meaning

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = 14_000
TOPIC_WORDS = 5000
SHORTEST_WORD = 3
LARGEST_STEP = 31


def main() -> None:
    with safe_open(hf_hub_download(MODEL, "model.safetensors"), "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    tokens = Path(hf_hub_download(MODEL, "vocab.txt")).read_text(encoding="utf-8").split("\n")
    rows, zipf = {token: row for row, token in enumerate(tokens)}, frequencies()
    usable = [word for word in rows if word.isascii() and word.isalpha() and word in zipf]
    content = [word for word in usable if len(word) >= SHORTEST_WORD and word not in STOP_WORDS]
    words = sorted(content, key=lambda word: (-zipf[word], word))[:WORDS]

    vectors = table[[rows[word] for word in words]].astype(float)
    vectors = unit(vectors - vectors.mean(axis=0))
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    reduced = unit(vectors @ axes[:, ::-1][:, : meaning.DIMENSIONS])
    topics, _ = kmeans2(reduced[:TOPIC_WORDS], meaning.TOPICS, minit="points", seed=0)
    size = LARGEST_STEP / np.abs(reduced).max()
    np.savez_compressed(
        Path(meaning.__file__).with_name(meaning.VECTORS_FILE),
        words=np.frombuffer(" ".join(words).encode(), np.uint8),
        vectors=np.round(reduced * size).astype(np.int8),
        topics=np.round(unit(topics) * size).astype(np.int8),
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    main()
