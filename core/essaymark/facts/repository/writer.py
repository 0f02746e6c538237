"""Writes an extractions file from sorted rows, holding only its index in memory."""

import hashlib
import zlib
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter
from typing import BinaryIO

import msgspec
import numpy as np
from backports import zstd

from essaymark.facts.repository.known_names import (
    NAMES_PER_BUCKET,
    KnownName,
    bucket_of,
    names_of_subject,
)
from essaymark.facts.repository.layout import BLOCK_ROWS, FORMAT, MAGIC, Summary, term_key
from essaymark.facts.repository.rows import Row
from essaymark.facts.repository.terms import INDEX_RULES, UNINDEXED, normalise

COMPRESSION_LEVEL = 3
VERSION_DIGITS = 16


def write_extractions(rows: Iterable[Row], file: BinaryIO) -> str:
    """Returns the version. The rows must be sorted, with no triple twice."""
    out, index, digest = _Output(file), _Index(), hashlib.sha256()
    lines = index.noting(rows)
    while block := "".join(islice(lines, BLOCK_ROWS)).encode():
        digest.update(block)
        out.write_block(block)
    buckets = index.name_buckets()
    for bucket in buckets:
        out.write_block("".join(f"{key}\t{name}\t{n}\n" for key, name, n in bucket).encode())
    blocks_end = out.block_starts[-1]
    out.write(bytes(-blocks_end % 8))
    out.write(np.array(out.block_starts, "<u8").tobytes())
    keys, starts, slots = index.arrays()
    for numbers in (keys, starts, slots):
        out.write(numbers.astype("<u4").tobytes())
    version = digest.hexdigest()[:VERSION_DIGITS]
    sizes = (index.rows, len(buckets), len(keys), len(slots), blocks_end)
    summary = msgspec.json.encode(Summary(FORMAT, version, *sizes, out.checksum, INDEX_RULES))
    out.write(summary + len(summary).to_bytes(4, "little"))
    return version


class _Output:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.checksum, self.block_starts = file, 0, [len(MAGIC)]
        self.compressor = zstd.ZstdCompressor(
            options={
                zstd.CompressionParameter.compression_level: COMPRESSION_LEVEL,
                zstd.CompressionParameter.checksum_flag: 1,
            }
        )
        self.write(MAGIC)

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.checksum = zlib.crc32(data, self.checksum)

    def write_block(self, data: bytes) -> None:
        frame = self.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
        self.write(frame)
        self.block_starts.append(self.block_starts[-1] + len(frame))


class _Index:
    def __init__(self) -> None:
        self.rows = 0
        self.keys = array("I")
        self.keys_in_slot = array("H")
        self.names: list[KnownName] = []

    def noting(self, rows: Iterable[Row]) -> Iterator[str]:
        for subject, run in groupby(rows, key=attrgetter("subject")):
            about, subject_keys = list(run), _term_keys(subject)
            self.names += names_of_subject(about)
            self.rows += len(about)
            for row in about:
                value_keys = _term_keys(row.value)
                self.keys.extend(subject_keys + value_keys)
                self.keys_in_slot.extend((len(subject_keys), len(value_keys)))
                yield row.line + "\n"

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        entries = np.array(self.keys, np.uint64)
        entries <<= np.uint64(32)
        entries |= np.repeat(np.arange(2 * self.rows, dtype=np.uint32), self.keys_in_slot)
        entries.sort()
        slots, keys = entries.astype(np.uint32), (entries >> np.uint64(32)).astype(np.uint32)
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))[: len(keys)]
        return keys[starts], np.append(starts, len(slots)), slots

    def name_buckets(self) -> list[list[KnownName]]:
        count = len(self.names) // NAMES_PER_BUCKET + 1
        buckets: list[list[KnownName]] = [[] for _ in range(count)]
        for known in self.names:
            buckets[bucket_of(known.key, count)].append(known)
        return buckets


@lru_cache(maxsize=2**14)
def _term_keys(text: str) -> tuple[int, ...]:
    return tuple({term_key(word) for word in normalise(text) if word not in UNINDEXED})
