"""Writes `transformers`' own states for fixed texts, which the encoder is tested against.

uv run --with torch --with transformers --no-project scripts/encoder_reference.py
"""

import json
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

REPOSITORY, REVISION = "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
LAYERS = 6
TEXTS = (
    "Many student thinks that homework is waste of time, but I am not agree with they.",
    "The café's naïve owner (aged 71) didn't expect 3,000 visitors. They came anyway! Why?",
)
OUT = Path(__file__).parent.parent / "tests" / "analysis" / "pretrained" / "reference.npz"


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)
    model = AutoModel.from_pretrained(REPOSITORY, revision=REVISION).eval()
    arrays = {"texts": np.array(json.dumps(TEXTS))}
    states = []
    last_attention = model.encoder.layer[LAYERS - 1].attention.output
    last_attention.register_forward_hook(lambda _module, _inputs, output: states.append(output))
    for number, text in enumerate(TEXTS):
        inputs = tokenizer(f" {text}", return_tensors="pt")
        with torch.no_grad():
            model(**inputs)
        arrays[f"ids{number}"] = inputs["input_ids"][0, 1:-1].numpy()
        arrays[f"states{number}"] = states[-1][0, 1:-1].numpy().astype(np.float16)
    np.savez_compressed(OUT, **arrays)


if __name__ == "__main__":
    main()
