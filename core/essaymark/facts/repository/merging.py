"""Joins extractions files, and sorts more rows than memory would hold."""

import heapq
import tempfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.rows import Row, added_up
from essaymark.facts.repository.writer import write_extractions

MAX_OPEN_FILES = 128
RUN_ROWS = 250_000


def write_sorted(rows: Iterable[Row], out: Path) -> str:
    with out.open("wb") as file:
        return write_extractions(added_up(rows), file)


def merge(parts: Sequence[Path], out: Path, more: Iterable[Row] = ()) -> str:
    """Writes the rows of these files and any more, in any order, and returns their version."""
    pending, rows = list(parts), iter(more)
    with tempfile.TemporaryDirectory(prefix=".sorting-", dir=out.parent) as folder:

        def spill(run: Iterable[Row]) -> None:
            write_sorted(run, path := Path(folder) / str(len(pending)))
            pending.append(path)

        while len(last_run := sorted(islice(rows, RUN_ROWS))) == RUN_ROWS:
            spill(last_run)
        done = 0
        while len(pending) - done > MAX_OPEN_FILES:
            spill(heapq.merge(*map(Extractions.open, pending[done : done + MAX_OPEN_FILES])))
            done += MAX_OPEN_FILES
        return write_sorted(heapq.merge(last_run, *map(Extractions.open, pending[done:])), out)
