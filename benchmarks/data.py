"""The public essay sets that the benchmarks run on. They are not part of the project."""

import csv
import gzip
import os
import random
from pathlib import Path

SETTING = "ESSAYMARK_SHARED_DATA"


def shared_data() -> Path:
    folder = os.environ.get(SETTING)
    if not folder or not Path(folder).is_dir():
        raise SystemExit(f"Set {SETTING} to the folder of public data; see docs/benchmarks.md.")
    return Path(folder)


def essay_rows(name: str) -> list[dict[str, str]]:
    """Every row of `asap`, `persuade` or `ielts`."""
    path = shared_data() / "essays" / f"{name}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def sample_rows(name: str, count: int, seed: int = 0) -> list[dict[str, str]]:
    return random.Random(seed).sample(essay_rows(name), count)


def sample_texts(name: str, count: int, seed: int = 0) -> list[str]:
    return [row["text"] for row in sample_rows(name, count, seed)]
