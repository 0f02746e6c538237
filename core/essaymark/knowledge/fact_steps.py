"""Building extractions: extract from each shard, then merge."""

from collections.abc import Iterable
from pathlib import Path

from essaymark.facts.extraction.articles import article_rows, without_asides
from essaymark.facts.repository.merging import merge, write_sorted
from essaymark.facts.repository.rows import TripleRow
from essaymark.knowledge.shards import read_shard
from essaymark.knowledge.tasks import FileBuild, Task


def build_extractions(job: FileBuild, out: Path) -> str:
    parts = job.run_on_shards("Extracting facts", "extract")
    job.progress("Merging facts", 0, 1)
    version = merge([job.base, *parts] if job.base else parts, out)
    job.progress("Merging facts", 1, 1)
    return version


def extract(task: Task, out: Path) -> None:
    extract_shard(read_shard(task.shards, task.start), out)


def extract_shard(documents: Iterable[tuple[str, str]], out: Path) -> None:
    """A document is a title, which may be empty, and a text with a paragraph on each line."""
    from essaymark.analysis.analyser import shared_analyser  # Counting pairs needs no parser.

    rows: list[TripleRow] = []
    for title, text in documents:
        paragraphs = text.splitlines()
        analyses = shared_analyser().analyse([without_asides(p) for p in paragraphs])
        rows += article_rows(title, paragraphs[0] if paragraphs else "", analyses)
    write_sorted(sorted(rows), out)
