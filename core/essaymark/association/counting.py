"""The first-order co-occurrence model (section 2).

Two words co-occur when a paragraph holds both, in any order, at any distance, however often. With
X the matrix of which paragraphs hold which words, the counts are X transposed times X. That
product is too large to hold, so it is made a few rows at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, pairwise

import numpy as np
from msgspec import Struct
from scipy import sparse

from essaymark.association.triangle import Integers, RowBlock, encode, first_cell
from essaymark.system.processes import batches_by_size

BLOCK_PAIRS = 500_000
MIN_ROW_RANGES = 16
"""So that the work spreads over cores even when memory would allow one range."""


class Paragraphs(Struct, frozen=True):
    """Paragraphs as sets of words: `members` indexes `words`, `sizes[i]` of them for the i-th."""

    words: list[str]
    sizes: bytes
    members: bytes

    @classmethod
    def of(cls, paragraphs: Iterable[set[str]]) -> "Paragraphs":
        numbers: dict[str, int] = defaultdict(count().__next__)
        sizes: list[int] = []
        members: list[int] = []
        for words in filter(None, paragraphs):
            sizes.append(len(words))
            members += map(numbers.__getitem__, words)
        packed = (np.array(values, "<i4").tobytes() for values in (sizes, members))
        return cls(list(numbers), *packed)

    def __len__(self) -> int:
        return len(self.sizes) // 4

    def word_counts(self) -> Iterator[tuple[str, int]]:
        """How many of the paragraphs hold each word."""
        counts = np.bincount(np.frombuffer(self.members, "<i4"))
        return zip(self.words, counts.tolist(), strict=True)

    def matrix(self, ranks: Mapping[str, int]) -> sparse.csr_array:
        """These paragraphs' rows of X. Words without a rank are dropped."""
        ranked = np.array([ranks.get(word, -1) for word in self.words], np.int32)
        columns = ranked[np.frombuffer(self.members, "<i4")]
        kept = columns >= 0
        ends = np.cumsum(np.frombuffer(self.sizes, "<i4"))
        starts = np.append(0, np.cumsum(kept)[ends - 1]).astype(np.int32)
        ones = np.ones(starts[-1], np.int8)
        return sparse.csr_array((ones, columns[kept], starts), shape=(len(self), len(ranks)))


def rank_words(counts: Mapping[str, int]) -> list[str]:
    """From the commonest down; ties in alphabetical order."""
    return sorted(sorted(counts), key=counts.__getitem__, reverse=True)


def plan_rows(company: Integers, earlier: Integers, pair_limit: int) -> list[tuple[int, int]]:
    """Ranges of rows that each hold about `pair_limit` pairs at most, and take similar time.

    A word's `company` is the summed size of the paragraphs that hold it, which bounds its new
    partners. `earlier` is how many it already has.
    """
    rows = len(company)
    # A range is multiplied out as a rectangle, which is at most twice its part of the triangle.
    pairs = np.minimum(company + earlier, 2 * np.arange(1, rows + 1))
    work = company * np.cumsum(company, dtype=float)
    share = np.maximum(pairs / pair_limit, MIN_ROW_RANGES * work / max(work.sum(), 1))
    starts = np.flatnonzero(np.diff(np.floor(np.cumsum(share) - share), prepend=-1))
    return list(pairwise([*starts.tolist(), rows]))


def count_rows(
    start: int, stop: int, parts: Iterable[sparse.csr_array], entry_limit: int
) -> sparse.csr_array:
    """Rows `start` to `stop` of the product, from parts of X that have `stop` columns."""
    total = sparse.csr_array((stop - start, stop), dtype=np.int32)
    for batch in batches_by_size(parts, lambda part: part.nnz, entry_limit):
        paragraphs = sparse.vstack(batch, "csr", np.int32)
        batch.clear()  # The product needs the memory.
        product = paragraphs[:, start:].T.tocsr() @ paragraphs
        total = total + product if total.nnz else product
    return total


def encode_rows(start: int, rows: sparse.csr_array) -> Iterator[tuple[RowBlock, int]]:
    """The rows' part of the triangle, in blocks, each with its number of pairs."""
    cuts = np.flatnonzero(np.diff(rows.indptr[:-1] // BLOCK_PAIRS, prepend=-1)).tolist()
    for low, high in pairwise([*cuts, rows.shape[0]]):
        entries = slice(rows.indptr[low], rows.indptr[high])
        row = np.repeat(np.arange(low, high) + start, np.diff(rows.indptr[low : high + 1]))
        columns, counts = rows.indices[entries], rows.data[entries].astype(np.int64)
        kept = columns <= row
        cells, counts = _sorted_by_cell((first_cell(row) + columns)[kept], counts[kept])
        yield encode(start + low, start + high, cells, counts), len(cells) - (high - low)


def _sorted_by_cell(cells: Integers, counts: Integers) -> tuple[Integers, Integers]:
    # One sort of both packed together is several times faster than sorting indices.
    lowest, bits = int(cells.min()), int(counts.max()).bit_length()
    packed = np.sort((cells - lowest) << bits | counts)
    return (packed >> bits) + lowest, packed & ((1 << bits) - 1)
