"""Makes extractions files: from a shard of a corpus, and from other such files."""

from collections.abc import Iterable
from pathlib import Path

from essaymark.analysis.analyser import shared_analyser
from essaymark.facts.extraction.articles import article_rows
from essaymark.facts.extraction.asides import without_asides
from essaymark.facts.repository.merging import merge, write_sorted
from essaymark.facts.repository.rows import Row

__all__ = ["extract_shard", "merge"]


def extract_shard(documents: Iterable[tuple[str, str]], out: Path) -> None:
    """A document is a title, which may be empty, and a text with a paragraph on each line."""
    rows: list[Row] = []
    for title, text in documents:
        paragraphs = text.splitlines()
        analyses = shared_analyser().analyse([without_asides(p) for p in paragraphs])
        rows += article_rows(title, paragraphs[0] if paragraphs else "", analyses)
    write_sorted(sorted(rows), out)
