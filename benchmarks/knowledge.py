"""Time and memory to count the corpus's pairs, load them into Postgres and profile an essay.

python -m benchmarks.knowledge           every tenth document of the corpus
python -m benchmarks.knowledge --whole   all of it
"""

import argparse
import json
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import psutil
from sqlalchemy import text

from benchmarks.timing import alternate, report, seconds
from essaymark.analysis.analyser import Analyser
from essaymark.association import PAIRS_FILE, PairCounts, profile, read_summary
from essaymark.knowledge import STARTER
from essaymark.knowledge.corpus import read_documents
from essaymark_cli.stack.postgres import Postgres
from essaymark_store import knowledge, schema
from essaymark_store.database import transaction
from tests.public_data import sample_texts, shared_data
from tests.real_stack import User

ESSAY_WORDS = range(350, 451)


def write_tenth(corpus: Path, out: Path) -> Path:
    with out.open("w", encoding="utf-8") as lines:
        for document in islice(read_documents([corpus]), 0, None, 10):
            print(json.dumps(document._asdict()), file=lines)
    return out


def size_of(folder: Path) -> int:
    total = 0
    with suppress(FileNotFoundError):  # The build is still adding and removing files.
        for path in folder.rglob("*"):
            total += path.stat().st_size
    return total


def build(corpus: Path, folder: Path) -> Path:
    pack, memory, disk = folder / "pack", 0, 0
    start = time.perf_counter()
    with User(folder).launch("knowledge", "build", corpus, "--only=pairs", "--out", pack) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(run.pid)
                family = [parent, *parent.children(recursive=True)]
                memory = max(memory, sum(process.memory_info().rss for process in family))
            disk = max(disk, size_of(pack))
            time.sleep(0.2)
        assert run.returncode == 0, run.communicate()[1]
    summary = read_summary(pack / PAIRS_FILE)
    counted = f"{summary.pairs:,} pairs, {summary.words:,} words, {summary.paragraphs:,} paragraphs"
    report("Count pairs", f"{time.perf_counter() - start:.0f} s", counted)
    report("  peak resident memory, all processes", f"{memory / 1e9:.2f} GB")
    report("  peak disk", f"{disk / 1e9:.2f} GB", f"{size_of(pack) / 1e6:.0f} MB when done")
    return pack / PAIRS_FILE


@contextmanager
def database(folder: Path) -> Iterator[str]:
    server = Postgres(folder, secrets.token_hex())
    server.start()
    try:
        server.wait_until_ready()
        schema.migrate(server.url)
        yield server.url
    finally:
        server.stop()


def store(name: str, file: Path, url: str, cache: Path) -> PairCounts:
    def load() -> None:
        with transaction(url) as connection:
            knowledge.load_pairs(connection, file)

    summary, table_size = read_summary(file), text("SELECT pg_total_relation_size('pair_rows')")
    with transaction(url) as connection:
        before = connection.scalar(table_size)
    loading = seconds(load)
    with transaction(url) as connection:
        size = connection.scalar(table_size) - before
        each = f"{size / summary.pairs:.2f} bytes a pair, {size / 1e6:.0f} MB with the index"
        report(f"Load {name} into Postgres", f"{loading:.1f} s", each)
        start, copies = time.perf_counter(), size_of(cache)
        counts = knowledge.local_pairs(connection, summary.version, cache)
        copy = f"{(size_of(cache) - copies) / 1e6:.0f} MB"
        report("  make a machine's copy", f"{time.perf_counter() - start:.1f} s", copy)
    return counts


def time_profiles(packs: dict[str, PairCounts]) -> None:
    texts = [each for each in sample_texts("persuade", 1000) if len(each.split()) in ESSAY_WORDS]
    essays = Analyser().analyse(texts)
    contenders = {
        name: lambda counts=counts: [profile(essay, counts) for essay in essays]
        for name, counts in packs.items()
    }
    for name, taken in alternate(contenders, rounds=5).items():
        report(f"Profile a 400-word essay with {name}", f"{1000 * taken / len(essays):.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole", action="store_true")
    whole = parser.parse_args().whole
    with tempfile.TemporaryDirectory() as scratch:
        folder, corpus = Path(scratch), shared_data() / "corpus"
        built = build(corpus if whole else write_tenth(corpus, folder / "tenth.jsonl"), folder)
        files = {"the starter": STARTER / PAIRS_FILE, "the corpus" if whole else "a tenth": built}
        with database(folder) as url:
            packs = {
                name: store(name, file, url, folder / "copies") for name, file in files.items()
            }
        time_profiles(packs)


if __name__ == "__main__":
    main()
