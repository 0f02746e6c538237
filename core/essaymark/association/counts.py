"""Looking up how strongly words are associated (section 2)."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from essaymark.association import pair_file
from essaymark.association.mapped_copy import LARGE_COUNT, MappedCopy, hash_words, mapped_copy
from essaymark.association.triangle import Integers, first_cell
from essaymark.settings import read_settings

_CACHED_PAIRING_WORDS = 512


def pointwise_mutual_information(
    together: ArrayLike, first: ArrayLike, second: ArrayLike, paragraphs: int
) -> NDArray[np.float64]:
    """Equation 1, log2 P(x, y) / (P(x) P(y)), each probability being a share of paragraphs."""
    return np.log2(np.multiply(together, float(paragraphs)) / np.multiply(first, second))


class Associations(Struct, frozen=True):
    """The pairs among some words that the corpus has seen; `first` and `second` index `words`."""

    words: list[str]
    first: Integers
    second: Integers
    pmi: NDArray[np.float64]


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
        together = self._together(ranks, rarer, commoner)
        seen = np.flatnonzero(together)
        rarer, commoner = rarer[seen], commoner[seen]
        alone = self._arrays.word_counts[ranks]
        pmi = pointwise_mutual_information(
            together[seen], alone[rarer], alone[commoner], self.summary.paragraphs
        )
        return Associations([word for _, word in ranked], commoner, rarer, pmi)

    def pmi(self, first: str, second: str) -> float | None:
        """None for two words that never shared a paragraph."""
        values = self.associations((first, second)).pmi
        return float(values[0]) if len(values) else None

    def pmi_matrix(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Each word against each; NaN for an unseen pair, and for a word against itself."""
        found = self.associations(words)
        unknown = len(found.words)
        matrix = np.full((unknown + 1, unknown + 1), np.nan)
        matrix[found.first, found.second] = matrix[found.second, found.first] = found.pmi
        place = {word: index for index, word in enumerate(found.words)}
        places = np.array([place.get(word, unknown) for word in words], np.int64)
        return matrix[places][:, places]

    def _ranks(self, words: set[str]) -> list[tuple[int, str]]:
        dense, hashes = self._dense_ranks, self._arrays.rare_hashes
        ranked = [(dense[word], word) for word in words if word in dense]
        if len(hashes) and (others := [word for word in words if word not in dense]):
            wanted = hash_words(others)
            places = np.minimum(hashes.searchsorted(wanted), len(hashes) - 1)
            for index in np.flatnonzero(hashes[places] == wanted).tolist():
                ranked.append((int(self._arrays.rare_ranks[places[index]]), others[index]))
        return ranked

    def _together(self, ranks: Integers, rarer: Integers, commoner: Integers) -> Integers:
        arrays, dense_rows = self._arrays, len(self._dense_ranks)
        cells = first_cell(ranks)[rarer] + ranks[commoner]
        dense_words = int(ranks.searchsorted(dense_rows))
        rows = [arrays.dense.take(cells[: first_cell(dense_words - 1)])]
        narrow = ranks.astype(arrays.partners.dtype)
        for index, rank in enumerate(ranks[dense_words:].tolist(), dense_words):
            start, stop = arrays.row_starts[rank - dense_rows : rank - dense_rows + 2].tolist()
            partners, wanted = arrays.partners[start:stop], narrow[:index]
            places = partners.searchsorted(wanted)  # In range, as a row ends with its own word.
            rows.append(arrays.partner_counts[start:stop][places] * (partners[places] == wanted))
        together = np.concatenate(rows, dtype=np.int64)
        large = np.flatnonzero(together == LARGE_COUNT)
        together[large] = arrays.large_counts[arrays.large_cells.searchsorted(cells[large])]
        return together


class Lookup(Struct, frozen=True):
    """One pair's PMI, with the counts of paragraphs that it comes from."""

    first: str
    second: str
    first_count: int
    second_count: int
    together: int
    paragraphs: int
    pmi: float | None


def look_up(path: Path, first: str, second: str) -> Lookup:
    """One pair, straight from a pack's file: quick even for a pack that was never unpacked."""
    paragraphs = pair_file.read_summary(path).paragraphs
    vocabulary = pair_file.read_vocabulary(path)
    ranks = {word: rank for rank, word in enumerate(vocabulary.words) if word in (first, second)}
    alone = [vocabulary.counts[ranks[word]] if word in ranks else 0 for word in (first, second)]
    together = pair_file.read_count(path, ranks[first], ranks[second]) if all(alone) else 0
    pmi = None
    if together:
        pmi = float(pointwise_mutual_information(together, alone[0], alone[1], paragraphs))
    return Lookup(first, second, alone[0], alone[1], together, paragraphs, pmi)


def _pairings(words: int) -> tuple[Integers, Integers]:
    """Each index with each lower one. Those for fewer words are a prefix of those for more."""
    large = words > _CACHED_PAIRING_WORDS
    higher, lower = np.tril_indices(words, -1) if large else _cached_pairings()
    return higher[: first_cell(words - 1)], lower[: first_cell(words - 1)]


@cache
def _cached_pairings() -> tuple[Integers, Integers]:
    return np.tril_indices(_CACHED_PAIRING_WORDS, -1)
