"""Looking up how strongly words are associated (section 2)."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from essaymark.association import pair_file
from essaymark.association.mapped_copy import LARGE_COUNT, MappedCopy, hash_words, mapped_copy
from essaymark.association.triangle import Integers, first_cell
from essaymark.system.settings import read_settings

_CACHED_PAIRING_WORDS = 512


def pointwise_mutual_information(
    together: ArrayLike, product_alone: ArrayLike, paragraphs: int
) -> NDArray[np.float64]:
    """Equation 1, log2 P(x, y) / (P(x) P(y)), each probability being a share of paragraphs.

    `together` counts the paragraphs with both words; `product_alone` multiplies those with each.
    """
    return np.log2(np.multiply(together, float(paragraphs)) / product_alone)


class Associations(Struct, frozen=True):
    """The pairs among some words that the corpus has seen."""

    words: list[str]
    seen: Integers
    """Which of all the words' pairings these are."""
    pmi: NDArray[np.float64]

    def members(self, chosen: Integers | slice) -> tuple[Integers, Integers]:
        """Indices into `words` of the commoner and the rarer word of some of the pairs."""
        rarer, commoner = _pairings(len(self.words))
        return commoner[self.seen[chosen]], rarer[self.seen[chosen]]


class PairCounts:
    """One version of the counts, memory-mapped."""

    def __init__(self, copy: MappedCopy) -> None:
        self.summary = copy.manifest.summary
        self.version = self.summary.version
        self._arrays = copy.arrays
        self._dense_ranks = {word: rank for rank, word in enumerate(copy.manifest.dense_words)}

    @classmethod
    def open(cls, path: Path) -> "PairCounts":
        """The counts in a pack's file. The first use on a machine unpacks them into the cache."""
        version = pair_file.read_summary(path).version
        cache = read_settings().cache
        # Reading the whole copy for its checksum would take longer than scoring an essay.
        return cls(mapped_copy(version, cache, lambda: pair_file.read_counts(path), verify=False))

    def associations(self, words: Iterable[str]) -> Associations:
        """PMI for every pair of these lower-case words, leaving out pairs that were never seen."""
        ranked = sorted(self._ranks(set(words)))
        ranks = np.array([rank for rank, _ in ranked], np.int64)
        rarer, commoner = _pairings(len(ranks))
        together = self._together(ranks, first_cell(ranks)[rarer] + ranks[commoner])
        seen = np.flatnonzero(together > 0)
        alone = self._arrays.word_counts[ranks]
        pmi = pointwise_mutual_information(
            together[seen], (alone[rarer] * alone[commoner])[seen], self.summary.paragraphs
        )
        return Associations([word for _, word in ranked], seen, pmi)

    def _ranks(self, words: set[str]) -> list[tuple[int, str]]:
        dense, hashes = self._dense_ranks, self._arrays.rare_hashes
        ranked = [(dense[word], word) for word in words if word in dense]
        if len(hashes) and (others := [word for word in words if word not in dense]):
            wanted = hash_words(others)
            places = np.minimum(hashes.searchsorted(wanted), len(hashes) - 1)
            for index in np.flatnonzero(hashes[places] == wanted).tolist():
                ranked.append((int(self._arrays.rare_ranks[places[index]]), others[index]))
        return ranked

    def _together(self, ranks: Integers, cells: Integers) -> NDArray[np.float64]:
        arrays = self._arrays
        dense_words = int(ranks.searchsorted(len(self._dense_ranks)))
        rows = [arrays.dense.take(cells[: first_cell(dense_words - 1)])]
        if dense_words < len(ranks):
            rows.append(self._listed(ranks, dense_words))
        together = np.concatenate(rows, dtype=np.float64)
        large = np.flatnonzero(together == LARGE_COUNT)
        together[large] = arrays.large_counts[arrays.large_cells.searchsorted(cells[large])]
        return together

    def _listed(self, ranks: Integers, first: int) -> NDArray[np.uint16]:
        """The counts of each rare word, from index `first` on, with each word before it."""
        arrays, rows = self._arrays, ranks[first:] - len(self._dense_ranks)
        starts, stops = arrays.row_starts[rows], arrays.row_starts[rows + 1]
        narrow, indices = ranks.astype(arrays.partners.dtype), np.arange(first, len(ranks))
        wanted = [narrow[:index] for index in indices.tolist()]
        # A search always lands inside its row, which ends with the rare word itself.
        within = [
            arrays.partners[start:stop].searchsorted(partners)
            for start, stop, partners in zip(starts.tolist(), stops.tolist(), wanted, strict=True)
        ]
        places = np.concatenate(within) + starts.repeat(indices)
        return arrays.partner_counts[places] * (arrays.partners[places] == np.concatenate(wanted))


class PairLookup(Struct, frozen=True):
    """One pair's PMI, with the counts of paragraphs that it comes from."""

    first: str
    second: str
    first_count: int
    second_count: int
    together: int
    paragraphs: int
    pmi: float | None


def look_up(path: Path, first: str, second: str) -> PairLookup:
    """One pair, straight from a pack's file: quick even for a pack that was never unpacked."""
    paragraphs = pair_file.read_summary(path).paragraphs
    vocabulary = pair_file.read_vocabulary(path)
    ranks = {word: rank for rank, word in enumerate(vocabulary.words) if word in (first, second)}
    alone = [vocabulary.counts[ranks[word]] if word in ranks else 0 for word in (first, second)]
    together = pair_file.read_count(path, ranks[first], ranks[second]) if all(alone) else 0
    pmi = None
    if together:
        pmi = float(pointwise_mutual_information(together, alone[0] * alone[1], paragraphs))
    return PairLookup(first, second, alone[0], alone[1], together, paragraphs, pmi)


def _pairings(words: int) -> tuple[Integers, Integers]:
    """Each index with each lower one. Those for fewer words are a prefix of those for more."""
    large = words > _CACHED_PAIRING_WORDS
    higher, lower = np.tril_indices(words, -1) if large else _cached_pairings()
    return higher[: first_cell(words - 1)], lower[: first_cell(words - 1)]


@cache
def _cached_pairings() -> tuple[Integers, Integers]:
    return np.tril_indices(_CACHED_PAIRING_WORDS, -1)
