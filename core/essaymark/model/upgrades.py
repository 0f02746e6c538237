"""Older model files, brought up to date one format at a time, as plain dicts.

A model holds no essays, so an upgrade may rename, drop or rescale, but never refit. A released
upgrade is never edited.
"""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]


def upgraded(model: Document, found_format: int) -> Document:
    for start, upgrade in UPGRADES.items():
        if start >= found_format:
            upgrade(model)
    return model


def _from_format_1(model: Document) -> None:
    """A group may now have several bases, so weights follow the bases' order."""
    groups = [basis["group"] for basis in model["bases"]]
    for scorer in model["scorers"].values():
        scorer["training_essays"] = None
        for target in scorer["targets"].values():
            del target["probe_scores"]
            if (base := target["base"])["type"] == "Learned":
                base["weights"] = [base["weights"][group] for group in groups]
                base["means"] = [base["means"][group] for group in groups]
                base["ngram_mean"] = 0.0  # It is within the mean of `content`.
        if not model["generic"]:
            _silence_unseen_sources(model, scorer)


def _silence_unseen_sources(model: Document, scorer: Document) -> None:
    """Calibration kept a generic model's weights for a prompt or passage that it never saw."""
    seen = scorer["summary"]["features"]
    kind, shape, content = scorer["scaling"]["units"]
    size = len(content) // len(model["features"])
    units = bytearray(content)
    for column, (group, name) in enumerate(model["features"]):
        witness = "prompt_words" if "prompt" in name else "passage_words"
        if group == "source_use" and witness not in seen:
            units[column * size : (column + 1) * size] = bytes(size)
    scorer["scaling"]["units"] = [kind, shape, bytes(units)]


UPGRADES: dict[int, Callable[[Document], None]] = {1: _from_format_1}
"""By the format that each starts from."""
