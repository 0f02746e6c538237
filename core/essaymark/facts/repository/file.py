"""The extractions file, and how it is written from sorted rows with only its index in memory.

MAGIC
blocks        zstd frames: first the rows, sorted, BLOCK_ROWS to a frame; then buckets of names
block_starts  uint64: where each frame starts, and where the last ends
term_keys     uint32: the CRC-32 of each term, sorted
term_starts   uint32: where each term's slots start, and where the last end
slots         uint32: twice a row's number, plus 1 if the term is in its value, not its subject
sentences     format 2: zstd frames, a line for each row; then uint64, where each starts and ends
summary       JSON
its length    uint32
"""

import hashlib
import zlib
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, BinaryIO

import msgspec
import numpy as np
from backports import zstd

from essaymark.facts.repository.known_names import KnownName, bucket_of, names_of_subject
from essaymark.facts.repository.rows import TripleRow, added_up
from essaymark.facts.repository.terms import INDEX_RULES, UNINDEXED, normalise, term_key

EXTRACTIONS_FILE = "extractions.bin"
MAGIC = b"essaymark facts\n"
FORMAT = 2
BLOCK_ROWS, SENTENCE_BLOCK_ROWS, NAMES_PER_BUCKET = 32, 128, 32
SENTENCE_BYTES_IN_MEMORY = 2**22
VERSION_DIGITS = 16

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**48)]


class Format(msgspec.Struct, frozen=True):
    format: int


class Summary(Format, frozen=True):
    version: str
    """A hash of the rows and sentences, so the same whichever file or database holds them."""
    rows: Count
    buckets: Count
    terms: Count
    slots: Count
    blocks_end: Count
    checksum: int
    """The CRC-32 of all that comes before the summary."""
    rules: str = "f10cf5ce8f0eb7c1"
    """The `INDEX_RULES` that made the names and terms. 0.1.0 did not write its own."""
    sentence_bytes: Count = 0
    imports: dict[str, float] = {}
    """The hash of each file that was imported, and the lowest confidence that was taken from it."""


def write_extractions(
    rows: Iterable[TripleRow],
    file: BinaryIO,
    imports: dict[str, float] | None = None,
    level: int = 6,
) -> str:
    """Returns the version. The rows must be sorted; `level` is their sentences' compression."""
    file.write(MAGIC)
    with SpooledTemporaryFile(SENTENCE_BYTES_IN_MEMORY) as spool:
        out, sentences, index = _Output(file, MAGIC), _Output(spool, level=level), _Index()
        noted, has_sentences = index.noting(added_up(rows)), False
        while run := list(islice(noted, SENTENCE_BLOCK_ROWS)):
            for start in range(0, len(run), BLOCK_ROWS):
                out.write_block(row.line for row in run[start : start + BLOCK_ROWS])
            sentences.write_block(row.sentence for row in run)
            has_sentences = has_sentences or any(row.sentence for row in run)
        # Rows without sentences keep the version that they had in format 1.
        out.digest.update(sentences.digest.digest() * has_sentences)
        version = out.digest.hexdigest()[:VERSION_DIGITS]
        for bucket in (buckets := index.name_buckets()):
            out.write_block(f"{key}\t{name}\t{weight}" for key, name, weight in bucket)
        keys, starts, slots = index.arrays()
        out.write(bytes(-out.starts[-1] % 8) + np.array(out.starts, "<u8").tobytes())
        for numbers in (keys, starts, slots):
            out.write(numbers.astype("<u4").tobytes())
        if has_sentences:
            sentences.write(np.array(sentences.starts, "<u8").tobytes())
            spool.seek(0)
            while piece := spool.read(SENTENCE_BYTES_IN_MEMORY):
                out.write(piece)
    sizes = (index.rows, len(buckets), len(keys), len(slots), out.starts[-1])
    rest = (out.checksum, INDEX_RULES, sentences.starts[-1] * has_sentences, imports or {})
    summary = msgspec.json.encode(Summary(FORMAT, version, *sizes, *rest))
    file.write(summary + len(summary).to_bytes(4, "little"))
    return version


class _Output:
    def __init__(self, file: IO[bytes], written: bytes = b"", level: int = 3) -> None:
        self.file, self.checksum, self.starts = file, zlib.crc32(written), [len(written)]
        self.digest, option = hashlib.sha256(), zstd.CompressionParameter
        self.compressor = zstd.ZstdCompressor(
            options={option.compression_level: level, option.checksum_flag: 1}
        )

    def write(self, data: bytes) -> None:
        self.file.write(data)
        self.checksum = zlib.crc32(data, self.checksum)

    def write_block(self, lines: Iterable[str]) -> None:
        self.digest.update(data := "".join(line + "\n" for line in lines).encode())
        self.write(frame := self.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME))
        self.starts.append(self.starts[-1] + len(frame))


class _Index:
    def __init__(self) -> None:
        self.rows = 0
        self.keys = array("I")
        self.keys_in_slot = array("H")
        self.names: list[KnownName] = []

    def noting(self, rows: Iterable[TripleRow]) -> Iterator[TripleRow]:
        for subject, run in groupby(rows, key=attrgetter("subject")):
            about, subject_keys = list(run), _term_keys(subject)
            self.names += names_of_subject(about)
            self.rows += len(about)
            for row in about:
                value_keys = _term_keys(row.value)
                self.keys.extend(subject_keys + value_keys)
                self.keys_in_slot.extend((len(subject_keys), len(value_keys)))
                yield row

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
