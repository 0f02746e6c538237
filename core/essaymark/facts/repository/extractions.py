"""Looks things up in an extractions file where it lies: opening costs the same at any size."""

import io
import mmap
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, count, takewhile
from pathlib import Path

import msgspec
import numpy as np
from backports import zstd
from numpy.typing import NDArray

from essaymark.analysis.lexicon import is_spelt_right
from essaymark.errors import KnowledgeError
from essaymark.facts.lists import WORDS
from essaymark.facts.repository import file
from essaymark.facts.repository.known_names import KnownName, bucket_of, corrected
from essaymark.facts.repository.rows import TripleRow
from essaymark.facts.repository.terms import INDEX_RULES, Terms, term_key, terms_of

CACHED_BLOCKS, CACHED_SENTENCE_BLOCKS, CACHED_LOOKUPS = 4096, 128, 8192
MAX_SUMMARY_BYTES = 2**24
MAX_ROWS_LOOKED_UP = 20_000
DOMINANT_SHARE = 0.6
"""`Newton` means Isaac Newton if he has this share of the rows of everything called Newton."""

_ONE = np.uint32(1)

Slots = NDArray[np.integer]


class Extractions:
    def __init__(self, content: bytes | mmap.mmap, origin: str) -> None:
        self._content, self._origin = content, origin
        self._summary_start = len(content) - 4 - int.from_bytes(content[-4:], "little")
        self._summary = summary = self._read_summary()
        self.version, self.imports = summary.version, summary.imports
        self.has_current_index = summary.rules == INDEX_RULES
        self._row_blocks = -(-summary.rows // file.BLOCK_ROWS)
        offset = summary.blocks_end + -summary.blocks_end % 8
        blocks = self._row_blocks + summary.buckets
        self._index_end = offset + 8 * (blocks + 1) + 4 * (2 * summary.terms + 1 + summary.slots)
        starts = -(-summary.rows // file.SENTENCE_BLOCK_ROWS) + 1 if summary.sentence_bytes else 0
        sentences_end = self._index_end + summary.sentence_bytes
        if sentences_end + 8 * starts != self._summary_start or not summary.buckets:
            raise self._damaged()
        self._block_starts = np.frombuffer(content, "<u8", blocks + 1, offset)
        offset += self._block_starts.nbytes
        numbers = np.frombuffer(content, "<u4", (self._index_end - offset) // 4, offset)
        self._sentence_starts = np.frombuffer(content, "<u8", starts, sentences_end)
        # Plain views, as bisecting and indexing a memoryview is far quicker than calling numpy.
        self._term_keys = numbers[: summary.terms].data
        self._term_starts = numbers[summary.terms : 2 * summary.terms + 1].data
        self._all_slots = numbers[2 * summary.terms + 1 :]

        self._lines = lru_cache(CACHED_BLOCKS)(self._read_lines)
        self._bucket = lru_cache(CACHED_BLOCKS // 4)(self._read_bucket)
        self._sentences = lru_cache(CACHED_SENTENCE_BLOCKS)(self._read_sentences)
        self._slots = lru_cache(CACHED_LOOKUPS)(self._find_slots)
        self.bearers = lru_cache(CACHED_LOOKUPS)(self._bearers)
        self.resolve = lru_cache(CACHED_LOOKUPS)(self._resolve)
        self.forms_of = lru_cache(CACHED_LOOKUPS)(self._forms_of)

    @classmethod
    def open(cls, path: Path) -> "Extractions":
        try:
            with path.open("rb") as opened:
                return cls(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ), str(path))
        except (OSError, ValueError) as error:
            raise KnowledgeError(f"The extractions in {path} cannot be read: {error}") from error

    @classmethod
    def of(cls, rows: Iterable[TripleRow]) -> "Extractions":
        """A small repository, held in memory."""
        file.write_extractions(sorted(rows), content := io.BytesIO())
        return cls(content.getvalue(), "memory")

    def __len__(self) -> int:
        return self._summary.rows

    def __iter__(self) -> Iterator[TripleRow]:
        return map(TripleRow.parse, self.lines())

    def lines(self) -> Iterator[str]:
        """All the rows in order, each with its sentence, tab-separated."""
        rows = chain.from_iterable(map(self._read_lines, range(self._row_blocks)))
        return map("{}\t{}".format, rows, chain.from_iterable(map(self._read_sentences, count())))

    def verify(self) -> None:
        """Reads the whole file, to be sure that it is as it was written."""
        if zlib.crc32(memoryview(self._content)[: self._summary_start]) != self._summary.checksum:
            raise self._damaged()

    def count(self, terms: Terms) -> int:
        """How many arguments hold all these terms."""
        return len(self._slots(terms))

    def about(self, terms: Terms, limit: int, in_value: bool = False) -> list[TripleRow]:
        """Rows whose subject, or else whose value, holds all these terms."""
        slots = self._slots(terms)
        return [self._row(slot // 2) for slot in slots[slots % 2 == in_value][:limit].tolist()]

    def with_subject(self, subject: str, limit: int) -> list[TripleRow]:
        """Rows whose subject is written just so, with their sentences. They lie together."""
        return list(takewhile(lambda row: row.subject == subject, self._from((subject,), limit)))

    def with_sentence(self, row: TripleRow) -> TripleRow:
        """A row that was looked up here, with the sentence that it came from if that was kept."""
        return row if row.sentence else next(self._from(row[:3], 1))

    def between(self, first: Terms, second: Terms, limit: int) -> list[tuple[TripleRow, bool]]:
        """Rows with `first` in one argument and `second` in the other, and if in reverse order.

        Past the limit they are sampled evenly, so that the cost does not grow with the file.
        """
        ones = self._slots(first)
        if not len(ones) or not len(others := self._slots(second)):
            return []
        # A row's two slots differ in their last bit.
        is_rarer = len(ones) <= len(others)
        slots = _common(ones ^ _ONE, others) if is_rarer else _common(others ^ _ONE, ones)
        sample = slots[:: -(-len(slots) // limit)].tolist() if len(slots) else ()
        return [(self._row(slot // 2), slot % 2 != is_rarer) for slot in sample]

    def look_up(self, entity: str, phrase: str | None = None) -> list[TripleRow]:
        """The query <entity, ?, phrase>, unfiltered. The best attested rows come first."""
        forms, most = self.forms_of(entity), MAX_ROWS_LOOKED_UP
        if phrase is None:
            rows = {r for f in forms for side in (False, True) for r in self.about(f, most, side)}
        else:
            rows = {row for form in forms for row, _ in self.between(form, terms_of(phrase), most)}

        def rank(row: TripleRow) -> tuple[bool, bool, int, TripleRow]:
            is_own = row.is_from_own_article and terms_of(row.subject)[-1:] == forms[0][-1:]
            return not is_own, terms_of(row.subject) not in forms, -row.times, row

        return sorted(rows, key=rank)

    def _bearers(self, terms: Terms) -> Counter[str]:
        """The subjects that a name, short name or alias may stand for, and how well known."""
        key, weights = " ".join(terms), Counter[str]()
        for known in self._bucket(bucket_of(key, self._summary.buckets)):
            if known.key == key:
                weights[known.name] += known.weight
        return weights

    def _known_as(self, terms: Terms) -> str | None:
        least = DOMINANT_SHARE * (weights := self.bearers(terms)).total()
        return next((name for name, weight in weights.items() if weight >= least), None)

    def _resolve(self, name: str) -> str | None:
        """The repository's own name for `Orwell`, `Jane Austin` or `President Lincoln`."""
        terms = terms_of(name)
        while terms:
            if (known := self._known_as(terms)) or self.count(terms):
                return known
            key, is_word = " ".join(terms), len(terms) == 1 and is_spelt_right(name.lower())
            alike = () if is_word else self._bucket(bucket_of(key, self._summary.buckets))
            if right := corrected(key, alike):
                return self._known_as(tuple(right.split()))
            terms = terms[1:] if terms[0] in WORDS["honorifics"] - WORDS["courtesies"] else ()
        return None

    def _forms_of(self, name: str) -> tuple[Terms, ...]:
        """The ways in which the repository may have written this name; none if it never has."""
        forms = [terms_of(name)]
        if known := self.resolve(name):
            full = terms_of(known)
            # A surname alone finds the full name too, so it comes first.
            forms.insert(forms[0] == full[-len(forms[0]) :], full)
        return tuple(form for form in dict.fromkeys(forms) if self.count(form))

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

    def _from(self, start: tuple[str, ...], limit: int) -> Iterator[TripleRow]:
        first = bisect_left(range(len(self)), start, key=lambda number: self._row(number)[:3])
        for number in range(first, min(first + limit, len(self))):
            block, place = divmod(number, file.SENTENCE_BLOCK_ROWS)
            yield TripleRow(*self._row(number)[:5], self._sentences(block)[place])

    def _row(self, number: int) -> TripleRow:
        try:
            return TripleRow.parse(self._lines(number // file.BLOCK_ROWS)[number % file.BLOCK_ROWS])
        except (IndexError, TypeError, ValueError) as error:
            raise self._damaged() from error

    def _read_lines(self, block: int) -> list[str]:
        return self._read_frame(*self._block_starts[block : block + 2].tolist())

    def _read_sentences(self, block: int) -> list[str]:
        edges = (self._index_end + self._sentence_starts[block : block + 2]).tolist()
        return self._read_frame(*edges) if edges else [""] * file.SENTENCE_BLOCK_ROWS

    def _read_frame(self, start: int, stop: int) -> list[str]:
        try:
            return zstd.decompress(self._content[start:stop]).decode().split("\n")[:-1]
        except zstd.ZstdError as error:
            raise self._damaged() from error

    def _read_bucket(self, bucket: int) -> list[KnownName]:
        fields = (line.split("\t") for line in self._read_lines(self._row_blocks + bucket))
        return [KnownName(key, name, int(weight)) for key, name, weight in fields]

    def _read_summary(self) -> file.Summary:
        if self._content[: len(file.MAGIC)] != file.MAGIC:
            raise KnowledgeError(f"{self._origin} is not a file of extractions.")
        document = self._content[max(self._summary_start, len(self._content) - MAX_SUMMARY_BYTES) :]
        try:
            found = msgspec.json.decode(document[:-4], type=file.Format).format
            if found not in (1, file.FORMAT):
                raise KnowledgeError(
                    f"The extractions in {self._origin} are in format {found}, and this essaymark "
                    f"reads formats up to {file.FORMAT}. Upgrade it, or build the pack again."
                )
            return msgspec.json.decode(document[:-4], type=file.Summary)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise self._damaged() from error

    def _damaged(self) -> KnowledgeError:
        return KnowledgeError(
            f"The extractions in {self._origin} are damaged or cut short. Copy or build them again."
        )


def _common(few: Slots, many: Slots) -> Slots:
    """Those of `few` that are in `many`, which is sorted and not empty."""
    return few[many.take(many.searchsorted(few), mode="clip") == few]
