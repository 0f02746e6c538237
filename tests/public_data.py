"""The public essays and corpus that tests and benchmarks read. They are not in the project."""

import csv
import gzip
import json
import os
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

from backports import zstd

SETTING = "ESSAYMARK_SHARED_DATA"
GENRES = ("wiki-simple", "wiki", "textbooks", "books", "oanc")
HELD_OUT_EVERY = 20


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


def documents(corpus: Path, held_out: bool = False) -> Iterator[tuple[str, str]]:
    """Genres and texts. One document in twenty is held out, to measure false alarms on."""
    for shard in sorted(corpus.glob("*.jsonl.zst")):
        genre = next(name for name in GENRES if shard.name.startswith(name))
        with zstd.open(shard, "rt", encoding="utf-8") as lines:
            for line in lines:
                document = json.loads(line)
                if (zlib.crc32(str(document["id"]).encode()) % HELD_OUT_EVERY == 0) == held_out:
                    yield genre, document["text"]
