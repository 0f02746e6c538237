"""Building pair counts.

1. Tasks tokenise the shards into sets of words.
2. The words are ranked, and the paragraphs indexed by rank.
3. When extending, tasks renumber the earlier counts to the new ranks.
4. Tasks count the triangle, each as many rows as fit in its memory.
"""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from scipy import sparse

from essaymark.analysis import is_word
from essaymark.association import counting, pair_file, triangle
from essaymark.association.counting import Paragraphs
from essaymark.association.pair_file import PairVocabulary
from essaymark.errors import InputError
from essaymark.knowledge import spill
from essaymark.knowledge.shards import read_shard
from essaymark.knowledge.tasks import FileBuild, Task
from essaymark.system.atomic import replacing

SHARDS_PER_INDEX = 16
BLOCKS_PER_RUN = 6

BYTES_PER_PAIR = 48
"""At a task's peak: the running total, a product, their sum and the paragraphs multiplied."""
MIN_TASK_PAIRS, MAX_TASK_PAIRS = 1_000_000, 16_000_000

_BASE, _NEW_RANKS, _INDEXES, _RUNS = "base", "new-ranks.npy", "index", "renumber"


def build_pairs(job: FileBuild, out: Path, max_words: int | None, only: Set[str] | None) -> str:
    parts = job.run_on_shards("Tokenising", "tokenise")
    base = pair_file.read_vocabulary(job.base) if job.base else None
    vocabulary = _choose_vocabulary(job, parts, base, max_words, only)
    ranks = {word: rank for rank, word in enumerate(vocabulary.words)}
    company = spill.read_company(_write_indexes(job, parts, ranks), len(ranks))
    runs = _renumber_base(job, job.base, base, ranks) if job.base and base else []
    rows = counting.plan_rows(
        company, spill.row_sizes(runs, len(ranks)), _pair_limit(job.task_memory)
    )
    counted = job.run("Counting pairs", "count", rows)

    def blocks() -> Iterator[tuple[triangle.RowBlock, int]]:
        for done, part in enumerate(counted, 1):
            yield from msgspec.msgpack.decode(
                part.read_bytes(), type=list[tuple[triangle.RowBlock, int]]
            )
            job.progress("Writing pair counts", done, len(counted))

    return pair_file.write_counts(out, vocabulary, blocks()).version


def tokenise(task: Task, out: Path) -> None:
    documents = read_shard(task.shards, task.start)
    lines = (line for document in documents for line in document.text.split("\n"))
    out.write_bytes(msgspec.msgpack.encode(Paragraphs.of(map(word_types, lines))))


def word_types(paragraph: str) -> set[str]:
    """Its words as an essay's would be: in lower case, without numbers or punctuation."""
    tokens = chain.from_iterable(_tokenise()(paragraph))
    return set(filter(is_word, map(str.lower, set(tokens))))


def renumber(task: Task, out: Path) -> None:
    base, new_ranks = Path(task.folder, _BASE), np.load(Path(task.folder, _NEW_RANKS))
    pieces = []
    for start, stop in pair_file.row_ranges(base):
        if task.start <= start < task.stop:
            cells, counts = triangle.decode(pair_file.read_block(base, start, stop))
            rows, columns = triangle.rows_and_columns(cells, start, stop)
            pieces.append((triangle.cell_of(new_ranks[rows], new_ranks[columns]), counts))
    spill.write_run(out, *map(np.concatenate, zip(*pieces, strict=True)))


def count(task: Task, out: Path) -> None:
    indexes, runs = (sorted(Path(task.folder, name).glob("[0-9]*")) for name in (_INDEXES, _RUNS))
    parts = (spill.paragraphs_with(index, task.start, task.stop) for index in indexes)
    rows = counting.count_rows(task.start, task.stop, parts, _pair_limit(task.memory) // 2)
    if runs:
        rows = rows + spill.rows_of_runs(runs, task.start, task.stop)
    out.write_bytes(msgspec.msgpack.encode(list(counting.encode_rows(task.start, rows))))


@cache
def _tokenise() -> Callable[[str], list[list[str]]]:
    from essaymark.analysis.tokenizer import Tokenizer  # Only this step needs spaCy.

    return Tokenizer().paragraphs


def _pair_limit(memory: int) -> int:
    return min(max(memory // BYTES_PER_PAIR, MIN_TASK_PAIRS), MAX_TASK_PAIRS)


def _read_part(path: Path) -> Paragraphs:
    return msgspec.msgpack.decode(path.read_bytes(), type=Paragraphs)


def _choose_vocabulary(
    job: FileBuild,
    parts: Sequence[Path],
    base: PairVocabulary | None,
    max_words: int | None,
    only: Set[str] | None,
) -> PairVocabulary:
    counts: Counter[str] = Counter()
    paragraphs = 0
    for done, part in enumerate(map(_read_part, parts), 1):
        counts.update(dict(part.word_counts()))
        paragraphs += len(part)
        job.progress("Ranking words", done, len(parts))
    if not counts:
        raise InputError("The corpus holds no words.")
    if base:
        counts.update(dict(zip(base.words, base.counts, strict=True)))
        paragraphs += base.paragraphs
        # What pruning dropped cannot be recovered, so only the words it kept stay exact.
        only = set(base.words) if base.pruned else None
    words = [word for word in counting.rank_words(counts) if only is None or word in only]
    if not (words := words[:max_words]):
        raise InputError("The corpus holds none of the vocabulary's words.")
    pruned = len(words) < len(counts) or bool(base and base.pruned)
    return PairVocabulary(words, [counts[word] for word in words], paragraphs, pruned)


def _write_indexes(job: FileBuild, parts: Sequence[Path], ranks: dict[str, int]) -> list[Path]:
    (job.folder / _INDEXES).mkdir(exist_ok=True)
    indexes = []
    for first in range(0, len(parts), SHARDS_PER_INDEX):
        group = parts[first : first + SHARDS_PER_INDEX]
        indexes.append(job.folder / _INDEXES / str(first))
        if not indexes[-1].exists():
            paragraphs = sparse.vstack([_read_part(part).matrix(ranks) for part in group], "csr")
            with replacing(indexes[-1]) as temporary:
                spill.write_index(temporary, paragraphs)
        job.progress("Indexing paragraphs", first + len(group), len(parts))
    return indexes


def _renumber_base(
    job: FileBuild, file: Path, base: PairVocabulary, ranks: dict[str, int]
) -> list[Path]:
    # Copied, because workers on other machines see only the pack that is being built.
    if not (job.folder / _BASE).exists():
        with replacing(job.folder / _NEW_RANKS) as temporary:
            np.save(temporary, np.array([ranks[word] for word in base.words]))
        with replacing(job.folder / _BASE) as temporary:
            shutil.copyfile(file, temporary)
    starts = [start for start, _ in pair_file.row_ranges(job.folder / _BASE)][::BLOCKS_PER_RUN]
    ranges = zip(starts, [*starts[1:], len(base.words)], strict=True)
    return job.run("Renumbering earlier counts", "renumber", ranges)
