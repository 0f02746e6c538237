"""Pair counts unpacked into plain arrays, which all of a machine's processes map and share.

The rows of the commonest words are dense, so that a lookup is one read. The rest are sorted lists.
"""

import hashlib
import math
import mmap
import shutil
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from essaymark.association.pair_file import PairSummary, StoredCounts
from essaymark.association.triangle import RowBlock, decode, first_cell, rows_and_columns
from essaymark.errors import KnowledgeError
from essaymark.system.atomic import replacing

MAX_DENSE_WORDS = 16_384
DENSE_CELLS_PER_PAIR = 4
"""Keeps the copy of a small corpus small."""
LARGE_COUNT = 65_535
"""Stands for any count too large for 16 bits; the true one is in `large_counts`."""
UNUSED_COPY_SECONDS = 30 * 24 * 3600

_FOLDER = "pair-counts-1"
_MANIFEST = "manifest.json"


class Arrays(NamedTuple):
    word_counts: NDArray
    rare_hashes: NDArray
    rare_ranks: NDArray
    dense: NDArray
    row_starts: NDArray
    partners: NDArray
    partner_counts: NDArray
    large_cells: NDArray
    large_counts: NDArray


_TYPES = {
    "word_counts": "<f8",
    "rare_hashes": "<u8",
    "rare_ranks": "<u4",
    "dense": "<u2",
    "row_starts": "<i8",
    "partners": "<u4",
    "partner_counts": "<u2",
    "large_cells": "<i8",
    "large_counts": "<i8",
}


class Manifest(Struct, frozen=True):
    summary: PairSummary
    dense_words: list[str]
    sizes: dict[str, int]
    checksums: dict[str, int]
    rules: int = 1511933196
    """The `_rules()` that made the arrays. 0.1.0 did not write its own."""


class MappedCopy(NamedTuple):
    manifest: Manifest
    arrays: Arrays


def hash_words(words: Iterable[str]) -> NDArray[np.uint64]:
    """Rare words are found by hash, so that no process need hold millions of strings."""
    digests = (hashlib.blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<u8")


def _rules() -> int:
    return zlib.crc32(repr((LARGE_COUNT, _TYPES, hash_words(["essay"]).tolist())).encode())


def mapped_copy(
    version: str, cache: Path, fetch: Callable[[], StoredCounts], *, verify: bool
) -> MappedCopy:
    """This machine's copy of a version, made from `fetch()` if it is missing, damaged or stale.

    Without `verify`, checksums are compared only for files written to since the copy was made.
    """
    if not version.isalnum():  # It comes from a user's file, and is about to name a folder.
        raise KnowledgeError(f"{version[:40]!r} is not a version of pair counts.")
    folder = cache / _FOLDER / version
    if copy := _map(folder, verify):
        return copy
    from filelock import FileLock  # A slow import, which only the first use needs.

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if copy := _map(folder, verify):
            return copy
        shutil.rmtree(folder, ignore_errors=True)
        _remove_unused(folder.parent)
        stored = fetch()
        try:
            with replacing(folder) as temporary:
                _unpack(stored, temporary)
        except (IndexError, ValueError) as error:  # Rows that are not a triangle.
            raise stored.damage() from error
        if copy := _map(folder, verify=False):
            return copy
    raise KnowledgeError(f"The copy of the pair counts in {folder} cannot be read back.")


def _map(folder: Path, verify: bool) -> MappedCopy | None:
    try:
        checksum, document = (folder / _MANIFEST).read_bytes().split(b"\n", 1)
        if int(checksum) != zlib.crc32(document):
            return None
        manifest = msgspec.json.decode(document, type=Manifest)
        if manifest.rules != _rules():
            return None
        made = (folder / _MANIFEST).stat().st_mtime_ns
        for name in _TYPES:
            state = (folder / name).stat()
            if state.st_size != manifest.sizes[name]:
                return None
            doubted = verify or state.st_mtime_ns > made
            if doubted and _checksum(folder / name) != manifest.checksums[name]:
                return None
        arrays = Arrays(**{name: _map_array(folder / name) for name in _TYPES})
    except (FileNotFoundError, ValueError):
        return None
    return MappedCopy(manifest, arrays)


def _map_array(path: Path) -> NDArray:
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.peek(1) else b""
    return np.frombuffer(data, _TYPES[path.name])


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _remove_unused(copies: Path) -> None:
    # Safe even while a process has one mapped: its pages outlive the files' names.
    for manifest in copies.glob(f"*/{_MANIFEST}"):
        if time.time() - manifest.stat().st_atime > UNUSED_COPY_SECONDS:
            shutil.rmtree(manifest.parent, ignore_errors=True)


def _unpack(stored: StoredCounts, folder: Path) -> None:
    words = stored.vocabulary.words
    affordable = math.isqrt(2 * DENSE_CELLS_PER_PAIR * stored.summary.pairs)
    dense_rows = max(1, min(len(words), MAX_DENSE_WORDS, affordable))
    folder.mkdir()
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("wb")) for name in _TYPES}

        def append(**arrays: NDArray) -> None:
            for name, values in arrays.items():
                files[name].write(values.astype(_TYPES[name], copy=False).data)

        hashes = hash_words(words[dense_rows:])
        order = np.argsort(hashes)
        append(word_counts=np.array(stored.vocabulary.counts), row_starts=np.zeros(1))
        append(rare_hashes=hashes[order], rare_ranks=order + dense_rows)
        listed = 0
        for block in stored.blocks():
            arrays = _unpack_block(block, dense_rows, listed)
            listed += len(arrays["partners"])
            append(**arrays)
    sizes = {name: (folder / name).stat().st_size for name in _TYPES}
    checksums = {name: _checksum(folder / name) for name in _TYPES}
    manifest = Manifest(stored.summary, words[:dense_rows], sizes, checksums, _rules())
    document = msgspec.json.encode(manifest)
    (folder / _MANIFEST).write_bytes(b"%d\n%s" % (zlib.crc32(document), document))


def _unpack_block(block: RowBlock, dense_rows: int, listed: int) -> dict[str, NDArray]:
    cells, counts = decode(block)
    large = np.flatnonzero(counts >= LARGE_COUNT)
    capped = np.minimum(counts, LARGE_COUNT).astype(np.uint16)
    first_listed = min(max(dense_rows, block.start), block.stop)
    split = np.searchsorted(cells, first_cell(first_listed))
    dense = np.zeros(first_cell(first_listed) - first_cell(block.start), np.uint16)
    dense[cells[:split] - first_cell(block.start)] = capped[:split]
    rows, columns = rows_and_columns(cells[split:], first_listed, block.stop)
    return {
        "dense": dense,
        "row_starts": listed + np.flatnonzero(rows == columns) + 1,
        "partners": columns,
        "partner_counts": capped[split:],
        "large_cells": cells[large],
        "large_counts": counts[large],
    }
