"""Building extractions: extract from each shard, then merge."""

from pathlib import Path

from essaymark.knowledge.shards import read_shard
from essaymark.knowledge.tasks import Job, Task

# The extractor is imported on use, so that counting pairs does not load a parser.


def build_extractions(job: Job, out: Path) -> str:
    from essaymark.facts.building import merge

    parts = job.run_on_shards("Extracting facts", "extract")
    job.progress("Merging facts", 0, 1)
    version = merge([job.base, *parts] if job.base else parts, out)
    job.progress("Merging facts", 1, 1)
    return version


def extract(task: Task, out: Path) -> None:
    from essaymark.facts.building import extract_shard

    extract_shard(read_shard(task.shards, task.start), out)
