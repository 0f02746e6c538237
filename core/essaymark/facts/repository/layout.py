"""The extractions file.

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

import zlib
from typing import Annotated

from msgspec import Meta, Struct

EXTRACTIONS_FILE = "extractions.bin"
MAGIC = b"essaymark facts\n"
FORMAT = 2
BLOCK_ROWS = 32
SENTENCE_BLOCK_ROWS = 128

Count = Annotated[int, Meta(ge=0, lt=2**48)]


class Format(Struct, frozen=True):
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

    @property
    def row_blocks(self) -> int:
        return -(-self.rows // BLOCK_ROWS)

    @property
    def sentence_blocks(self) -> int:
        return -(-self.rows // SENTENCE_BLOCK_ROWS) if self.sentence_bytes else 0


def term_key(term: str) -> int:
    """Two terms may share a key, which is harmless: a row's own words decide whether it matches."""
    return zlib.crc32(term.encode())
