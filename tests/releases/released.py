"""What the releases left in their folders, and how it is compared with today's answers."""

import csv
import gzip
import io
import json
from pathlib import Path

from essaymark import Essay

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/database.dump"))


def recorded(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


def probe_essays(release):
    return [
        Essay(row["essay_id"], row["text"], row["prompt_id"], row["base_score"])
        for row in recorded(release, "probes")
    ]


def scores_of(results):
    return {result.essay_id: (result.score, result.raw_score) for result in results}


def parse_reply(path, body):
    if "format=csv" in path:
        return list(csv.DictReader(io.StringIO(body, newline="")))
    if "format=jsonl" in path:
        return [json.loads(line) for line in body.split("\n") if line]
    return json.loads(body)


def without_new_fields(now, released):
    """A later release may add a field to a reply, and may change nothing that was there."""
    if isinstance(now, dict) and isinstance(released, dict):
        return {key: without_new_fields(now[key], released[key]) for key in released if key in now}
    if isinstance(now, list) and isinstance(released, list) and len(now) == len(released):
        return [without_new_fields(*pair) for pair in zip(now, released, strict=True)]
    return now
