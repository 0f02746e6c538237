"""Reads an extractions file where it lies: opening one costs the same whatever its size."""

import io
import mmap
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, count, repeat, takewhile
from pathlib import Path

import msgspec
import numpy as np
from backports import zstd
from numpy.typing import NDArray

from essaymark.errors import KnowledgeError
from essaymark.facts.repository.known_names import (
    DOMINANT_SHARE,
    KnownName,
    bearers,
    bucket_of,
    corrected,
)
from essaymark.facts.repository.layout import (
    BLOCK_ROWS,
    FORMAT,
    MAGIC,
    SENTENCE_BLOCK_ROWS,
    Format,
    Summary,
    term_key,
)
from essaymark.facts.repository.rows import Row, added_up
from essaymark.facts.repository.terms import INDEX_RULES, Terms
from essaymark.facts.repository.writer import write_extractions

CACHED_BLOCKS = 4096
CACHED_SENTENCE_BLOCKS = 128
CACHED_LOOKUPS = 8192
MAX_SUMMARY_BYTES = 2**24

Slots = NDArray[np.integer]
Found = tuple[Row, bool]
"""A row, and whether the words asked for first are in its value rather than its subject."""


class Extractions:
    def __init__(self, content: bytes | mmap.mmap, origin: str) -> None:
        self._content, self._origin = content, origin
        self._summary = summary = self._read_summary()
        self.version, self.imports = summary.version, summary.imports
        self.has_current_index = summary.rules == INDEX_RULES
        offset = summary.blocks_end + -summary.blocks_end % 8
        blocks = summary.row_blocks + summary.buckets
        self._index_end = offset + 8 * (blocks + 1) + 4 * (2 * summary.terms + 1 + summary.slots)
        starts = summary.sentence_blocks + bool(summary.sentence_bytes)
        self._summary_start = self._index_end + summary.sentence_bytes + 8 * starts
        if self._summary_start != len(content) - 4 - self._summary_length() or not summary.buckets:
            raise self._damaged()
        self._block_starts = np.frombuffer(content, "<u8", blocks + 1, offset)
        offset += self._block_starts.nbytes
        numbers = np.frombuffer(content, "<u4", (self._index_end - offset) // 4, offset)
        self._sentence_starts = np.frombuffer(
            content, "<u8", starts, self._summary_start - 8 * starts
        )
        # Plain views, as bisecting and indexing a memoryview is far quicker than calling numpy.
        self._term_keys = numbers[: summary.terms].data
        self._term_starts = numbers[summary.terms : 2 * summary.terms + 1].data
        self._all_slots = numbers[2 * summary.terms + 1 :]

        self._lines = lru_cache(CACHED_BLOCKS)(self._read_lines)
        self._bucket = lru_cache(CACHED_BLOCKS // 4)(self._read_bucket)
        self._sentences = lru_cache(CACHED_SENTENCE_BLOCKS)(self._read_sentences)
        self._slots = lru_cache(CACHED_LOOKUPS)(self._find_slots)

    @classmethod
    def open(cls, path: Path) -> "Extractions":
        try:
            with path.open("rb") as file:
                return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), str(path))
        except (OSError, ValueError) as error:
            raise KnowledgeError(f"The extractions in {path} cannot be read: {error}") from error

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "Extractions":
        """A small repository, held in memory."""
        write_extractions(added_up(sorted(rows)), file := io.BytesIO())
        return cls(file.getvalue(), "memory")

    def __len__(self) -> int:
        return self._summary.rows

    def __iter__(self) -> Iterator[Row]:
        return map(Row.parse, self.lines())

    def lines(self) -> Iterator[str]:
        """All the rows in order, each with its sentence, tab-separated."""
        rows = chain.from_iterable(map(self._read_lines, range(self._summary.row_blocks)))
        blocks = map(self._read_sentences, range(self._summary.sentence_blocks))
        return map("{}\t{}".format, rows, chain(chain.from_iterable(blocks), repeat("")))

    def with_sentence(self, row: Row) -> Row:
        """A row that was looked up here, with the sentence that it came from if that was kept."""
        if row.sentence:
            return row
        number = bisect_left(range(len(self)), row[:3], key=lambda number: self._row(number)[:3])
        return self._with_sentence(row, number)

    def _with_sentence(self, row: Row, number: int) -> Row:
        if not self._summary.sentence_bytes:
            return row
        block, place = divmod(number, SENTENCE_BLOCK_ROWS)
        return row._replace(sentence=self._sentences(block)[place])

    def verify(self) -> None:
        """Reads the whole file, to be sure that it is as it was written."""
        if zlib.crc32(memoryview(self._content)[: self._summary_start]) != self._summary.checksum:
            raise self._damaged()

    def count(self, terms: Terms) -> int:
        """How many arguments hold all these terms."""
        return len(self._slots(terms))

    def about(self, terms: Terms, limit: int | None = None, in_value: bool = False) -> list[Row]:
        """Rows whose subject, or else whose value, holds all these terms."""
        slots = self._slots(terms)
        return [row for row, _ in self._rows(slots[slots % 2 == in_value][:limit])]

    def with_subject(self, subject: str, limit: int, sentences: bool = False) -> list[Row]:
        """Rows whose subject is written just so. They lie together, since rows are sorted."""
        start = bisect_left(range(len(self)), subject, key=lambda number: self._row(number).subject)
        rows = map(self._row, range(start, min(start + limit, len(self))))
        found = list(takewhile(lambda row: row.subject == subject, rows))
        return list(map(self._with_sentence, found, count(start))) if sentences else found

    def between(self, first: Terms, second: Terms, limit: int | None = None) -> list[Found]:
        """Rows with all of `first` in one argument and all of `second` in the other.

        Past the limit they are sampled evenly, so that the cost does not grow with the file.
        """
        ones = self._slots(first)
        if not len(ones) or not len(others := self._slots(second)):
            return []
        # A row's two slots differ in their last bit.
        is_rarer = len(ones) <= len(others)
        slots = _common(ones ^ 1, others) ^ 1 if is_rarer else _common(others ^ 1, ones)
        if limit is not None and len(slots) > limit:
            slots = slots[:: -(-len(slots) // limit)]
        return self._rows(slots)

    def known_as(self, terms: Terms) -> str | None:
        """The subject that this name, short name or alias stands for."""
        weights = self._bearers(terms)
        least = DOMINANT_SHARE * weights.total()
        return next((name for name, weight in weights.items() if weight >= least), None)

    def bearers(self, terms: Terms) -> list[str]:
        """All the subjects that it may stand for, the best known first."""
        return [name for name, _ in self._bearers(terms).most_common()]

    def _bearers(self, terms: Terms) -> Counter[str]:
        key = " ".join(terms)
        return bearers(key, self._bucket(bucket_of(key, self._summary.buckets)))

    def respelt(self, terms: Terms) -> Terms | None:
        """The known name that these terms are a light misspelling of."""
        key = " ".join(terms)
        right = corrected(key, self._bucket(bucket_of(key, self._summary.buckets)))
        return tuple(right.split()) if right else None

    def _find_slots(self, terms: Terms) -> Slots:
        if len(terms) > 1:
            rarest, *rest = sorted((self._slots((term,)) for term in terms), key=len)
            for slots in rest:
                rarest = _common(rarest, slots) if len(rarest) else rarest
            return rarest
        key = term_key(terms[0]) if terms else -1
        place = bisect_left(self._term_keys, key)
        if place == len(self._term_keys) or self._term_keys[place] != key:
            return self._all_slots[:0]
        return self._all_slots[self._term_starts[place] : self._term_starts[place + 1]]

    def _rows(self, slots: Slots) -> list[Found]:
        return [(self._row(slot // 2), slot % 2 == 1) for slot in slots.tolist()]

    def _row(self, number: int) -> Row:
        try:
            return Row.parse(self._lines(number // BLOCK_ROWS)[number % BLOCK_ROWS])
        except (IndexError, TypeError, ValueError) as error:
            raise self._damaged() from error

    def _read_lines(self, block: int) -> list[str]:
        return self._read_frame(*self._block_starts[block : block + 2].tolist())

    def _read_sentences(self, block: int) -> list[str]:
        start, stop = self._sentence_starts[block : block + 2].tolist()
        return self._read_frame(self._index_end + start, self._index_end + stop)

    def _read_frame(self, start: int, stop: int) -> list[str]:
        try:
            return zstd.decompress(self._content[start:stop]).decode().split("\n")[:-1]
        except zstd.ZstdError as error:
            raise self._damaged() from error

    def _read_bucket(self, bucket: int) -> list[KnownName]:
        fields = (line.split("\t") for line in self._read_lines(self._summary.row_blocks + bucket))
        return [KnownName(key, name, int(weight)) for key, name, weight in fields]

    def _summary_length(self) -> int:
        return int.from_bytes(self._content[-4:], "little")

    def _read_summary(self) -> Summary:
        if self._content[: len(MAGIC)] != MAGIC:
            raise KnowledgeError(f"{self._origin} is not a file of extractions.")
        document = self._content[-4 - min(self._summary_length(), MAX_SUMMARY_BYTES) : -4]
        try:
            if (found := msgspec.json.decode(document, type=Format).format) not in (1, FORMAT):
                raise KnowledgeError(
                    f"The extractions in {self._origin} are in format {found}, and this essaymark "
                    f"reads formats up to {FORMAT}. Upgrade it, or build the pack again."
                )
            return msgspec.json.decode(document, type=Summary)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise self._damaged() from error

    def _damaged(self) -> KnowledgeError:
        return KnowledgeError(
            f"The extractions in {self._origin} are damaged or cut short. Copy or build them again."
        )


def _common(few: Slots, many: Slots) -> Slots:
    """Those of `few` that are in `many`, which is sorted and not empty."""
    return few[many.take(many.searchsorted(few), mode="clip") == few]
