"""Joins extractions files, sorts more rows than memory would hold, and keeps indexed copies."""

import heapq
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from essaymark.errors import KnowledgeError
from essaymark.facts.repository.extractions import Extractions
from essaymark.facts.repository.file import FORMAT, write_extractions
from essaymark.facts.repository.rows import TripleRow
from essaymark.system.atomic import replacing
from essaymark.system.settings import read_settings

MAX_OPEN_FILES = 128
RUN_ROWS = 250_000


def write_sorted(
    rows: Iterable[TripleRow], out: Path, imports: dict[str, float] | None = None
) -> str:
    with out.open("wb") as file:
        return write_extractions(rows, file, imports)


def merge(
    parts: Sequence[Path],
    out: Path,
    more: Iterable[TripleRow] = (),
    imports: dict[str, float] | None = None,
) -> str:
    """Writes the rows of these files and any more, in any order, and returns their version.

    The first file's record of imports is carried over, unless `imports` takes its place.
    """
    if imports is None and parts:
        imports = Extractions.open(parts[0]).imports
    pending, rows = list(parts), iter(more)
    with tempfile.TemporaryDirectory(prefix=".sorting-", dir=out.parent) as folder:

        def spill(run: Iterable[TripleRow]) -> None:
            write_sorted(run, path := Path(folder) / str(len(pending)))
            pending.append(path)

        while len(last_run := sorted(islice(rows, RUN_ROWS))) == RUN_ROWS:
            spill(last_run)
        done = 0
        while len(pending) - done > MAX_OPEN_FILES:
            spill(heapq.merge(*map(Extractions.open, pending[done : done + MAX_OPEN_FILES])))
            done += MAX_OPEN_FILES
        merged = heapq.merge(last_run, *map(Extractions.open, pending[done:]))
        return write_sorted(merged, out, imports)


def open_indexed(path: Path) -> Extractions:
    """A pack's file, for looking things up; a copy in the cache if other rules made its index."""
    file = Extractions.open(path)
    if file.has_current_index:
        return file
    return indexed_copy(file.version, read_settings().cache, lambda: (row for row in file), path)


def indexed_copy(
    version: str,
    cache: Path,
    fetch: Callable[[], Generator[TripleRow, None, None]],
    origin: Path | str,
) -> Extractions:
    """This machine's copy of a version, made from `fetch()` if it is missing, damaged or stale."""
    from filelock import FileLock  # A slow import, which scoring with a current pack does not need.

    if not version.isalnum():  # It comes from a user's file, and is about to name another.
        raise KnowledgeError(f"{version[:40]!r} is not a version of extractions.")
    path = cache / f"extractions-{FORMAT}" / version
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(KnowledgeError):
            if (copy := Extractions.open(path)).has_current_index:
                copy.verify()
                return copy
        # Closed even if writing fails: a database's COPY left open would hang its rollback.
        with replacing(path) as temporary, closing(fetch()) as rows:
            if write_sorted(rows, temporary) != version:
                raise KnowledgeError(
                    f"The rows of extractions {version} have been changed in {origin}. "
                    "Restore it from a backup."
                )
        return Extractions.open(path)
