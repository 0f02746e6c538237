"""Timing side by side, and the stock spaCy that most work is set beside."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

STOCK_BATCH_SIZE = 16
"""The fastest of 1 to 256 on essays; `python -m benchmarks.analysis --find-batch-size` checks."""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def alternate(contenders: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Median seconds of each. They take turns, so that a busy moment falls on all alike."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in times) for name in contenders}


def stock_pipeline() -> Any:
    """The whole of `en_core_web_sm`, as spaCy loads it."""
    import spacy

    from essaymark.system.downloads import language_model

    return spacy.load(language_model())


def report(work: str, figure: str, beside: str = "") -> None:
    print(f"{work:<58} {figure:>16}  {beside}", flush=True)
