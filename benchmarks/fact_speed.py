"""The speed of extracting and checking facts: `python -m benchmarks.fact_speed`."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.claims import passages, starter
from benchmarks.timing import STOCK_BATCH_SIZE, alternate, report, seconds, stock_pipeline
from essaymark.analysis.analyser import shared_analyser
from essaymark.facts import Extractions, check_facts
from essaymark.facts.repository.merging import write_sorted
from essaymark.facts.repository.rows import TripleRow
from essaymark.knowledge.corpus import read_documents
from essaymark.knowledge.fact_steps import extract_shard
from essaymark.system.processes import collect_rarely
from tests.public_data import sample_rows, shared_data

ARTICLES = 3
ESSAYS = 500
GROWTH = 10


def extraction(folder: Path) -> None:
    """Each round has articles of its own, so that no cache has seen them."""
    corpus = read_documents([shared_data() / "corpus" / "wiki-vital4-00.jsonl.zst"])
    rounds = [list(islice(corpus, ARTICLES)) for _ in range(3)]
    ours, theirs, nlp = iter(rounds), iter(rounds), stock_pipeline()
    shared_analyser().analyse(["Loading is not timed."])

    def stock() -> None:
        paragraphs = [line for _, text in next(theirs) for line in text.splitlines()]
        list(nlp.pipe(paragraphs, batch_size=STOCK_BATCH_SIZE))

    times = alternate({"ours": lambda: extract_shard(next(ours), folder / "shard"), "stock": stock})
    ratio = times["stock"] / times["ours"]
    report("Extracting and indexing articles", f"{ratio:.1f}x", "stock spaCy only parsing them")


def grown(rows: Extractions) -> Iterator[TripleRow]:
    """Every triple under GROWTH predicates, so that each query has GROWTH times the matches."""
    about: list[TripleRow] = []
    for row in rows:
        if about and row.subject != about[0].subject:
            yield from sorted(about)
            about = []
        about += (row._replace(predicate="also " * n + row.predicate) for n in range(GROWTH))
    yield from sorted(about)


def checking(folder: Path) -> None:
    """Timed on essays not seen before, after as many again have warmed the caches."""
    rows, own = sample_rows("persuade", 2 * ESSAYS), passages()
    analyses = shared_analyser().analyse([row["text"] for row in rows])
    essays = [(a, own.get(row["prompt_id"])) for a, row in zip(analyses, rows, strict=True)]
    write_sorted(grown(starter()), folder / "grown")
    for pack in (starter(), Extractions.open(folder / "grown")):

        def check(part: slice, pack: Extractions = pack) -> None:
            for analysis, passage in essays[part]:
                check_facts(analysis, pack, passage)

        first = seconds(lambda: check(slice(ESSAYS)))
        later = seconds(lambda: check(slice(ESSAYS, None)))
        figure, cold = (f"{1000 * time / ESSAYS:.2f} ms" for time in (later, first))
        report(
            f"Checking an essay, {len(pack):,} extractions",
            figure,
            f"{cold} for the first {ESSAYS}",
        )


if __name__ == "__main__":
    collect_rarely()  # as the command and the worker do
    with tempfile.TemporaryDirectory() as temporary:
        extraction(Path(temporary))
        checking(Path(temporary))
