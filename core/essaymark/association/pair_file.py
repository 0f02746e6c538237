"""The pair counts of a pack: a zip of a summary, the vocabulary and the triangle's blocks."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from backports import zstd
from msgspec import Struct

from essaymark.association.triangle import RowBlock, decode, first_cell
from essaymark.errors import KnowledgeError

PAIRS_FILE = "pairs.zip"
FORMAT = 1

_SUMMARY, _VOCABULARY, _ROWS = "summary.json", "vocabulary.json.zst", "rows/"
# Counts hardly repeat, so chance matches cost more than they save: leave it to entropy coding.
_ENTROPY_CODING: dict[int, int] = {
    zstd.CompressionParameter.strategy: zstd.Strategy.fast,
    zstd.CompressionParameter.min_match: 7,
    zstd.CompressionParameter.hash_log: 6,
}


class PairSummary(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str
    paragraphs: int
    words: int
    pairs: int
    pruned: bool


class PairVocabulary(Struct, frozen=True):
    words: list[str]
    """From the commonest down; ties in alphabetical order."""
    counts: list[int]
    """How many paragraphs hold each word."""
    paragraphs: int
    pruned: bool
    """Whether the corpus had other words, which were not counted."""


class ContentHash:
    """A version: the same for the same counts, however they were built, cut up or stored."""

    def __init__(self, vocabulary: PairVocabulary) -> None:
        self._digest = hashlib.sha256(msgspec.json.encode(vocabulary))

    def add(self, block: RowBlock) -> None:
        self._digest.update(block.data)

    @property
    def version(self) -> str:
        return self._digest.hexdigest()[:16]


@dataclass(frozen=True)
class StoredCounts:
    """Counts on their way out of a file or a database."""

    summary: PairSummary
    vocabulary: PairVocabulary
    unchecked_blocks: Iterable[RowBlock]
    origin: str

    def blocks(self) -> Iterator[RowBlock]:
        """Every block in order; fails at the end if they are not what the version promises."""
        content = ContentHash(self.vocabulary)
        for block in self.unchecked_blocks:
            content.add(block)
            yield block
        if content.version != self.summary.version:
            raise self.damage()

    def damage(self) -> KnowledgeError:
        return KnowledgeError(
            f"The pair counts in {self.origin} are damaged: their content does not match "
            f"version {self.summary.version}."
        )


def write_counts(
    path: Path, vocabulary: PairVocabulary, blocks: Iterable[tuple[RowBlock, int]]
) -> PairSummary:
    """From the blocks in order, each with its number of pairs."""
    content = ContentHash(vocabulary)
    pairs = 0
    with zipfile.ZipFile(path, "w") as archive:
        for block, block_pairs in blocks:
            content.add(block)
            pairs += block_pairs
            packed = zstd.compress(block.data, options=_ENTROPY_CODING)
            archive.writestr(zipfile.ZipInfo(_member(block.start, block.stop)), packed)
        summary = PairSummary(
            version=content.version,
            paragraphs=vocabulary.paragraphs,
            words=len(vocabulary.words),
            pairs=pairs,
            pruned=vocabulary.pruned,
        )
        packed = zstd.compress(msgspec.json.encode(vocabulary))
        archive.writestr(zipfile.ZipInfo(_VOCABULARY), packed)
        archive.writestr(zipfile.ZipInfo(_SUMMARY), msgspec.json.encode(summary))
    return summary


def read_counts(path: Path) -> StoredCounts:
    def blocks() -> Iterator[RowBlock]:
        with _opened(path) as archive:
            for start, stop in _row_ranges(archive):
                yield _block(archive, start, stop)

    return StoredCounts(read_summary(path), read_vocabulary(path), blocks(), str(path))


def read_summary(path: Path) -> PairSummary:
    with _opened(path) as archive:
        document = archive.read(_SUMMARY)
        check_format(msgspec.json.decode(document, type=dict).get("format"), str(path))
        return msgspec.json.decode(document, type=PairSummary)


def check_format(found: object, origin: str) -> None:
    if found != FORMAT:
        raise KnowledgeError(
            f"The pair counts in {origin} are in format {found}, and this essaymark reads "
            f"format {FORMAT}. Use the release that built them, or build them again."
        )


def read_vocabulary(path: Path) -> PairVocabulary:
    with _opened(path) as archive:
        return msgspec.json.decode(zstd.decompress(archive.read(_VOCABULARY)), type=PairVocabulary)


def row_ranges(path: Path) -> list[tuple[int, int]]:
    with _opened(path) as archive:
        return _row_ranges(archive)


def read_block(path: Path, start: int, stop: int) -> RowBlock:
    with _opened(path) as archive:
        return _block(archive, start, stop)


def read_count(path: Path, one: int, other: int) -> int:
    """The count of one pair of ranks, without unpacking the rest."""
    start, stop = next(rows for rows in row_ranges(path) if max(one, other) < rows[1])
    cells, counts = decode(read_block(path, start, stop))
    return int(counts[cells == first_cell(max(one, other)) + min(one, other)].sum())


def _member(start: int, stop: int) -> str:
    return f"{_ROWS}{start}-{stop}"


def _row_ranges(archive: zipfile.ZipFile) -> list[tuple[int, int]]:
    names = (name.removeprefix(_ROWS) for name in archive.namelist() if name.startswith(_ROWS))
    return [(int(start), int(stop)) for start, stop in (name.split("-") for name in names)]


def _block(archive: zipfile.ZipFile, start: int, stop: int) -> RowBlock:
    return RowBlock(start, stop, zstd.decompress(archive.read(_member(start, stop))))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except FileNotFoundError as error:
        raise KnowledgeError(
            f"There are no pair counts at {path}. Make them with `essaymark knowledge build`."
        ) from error
    except (zipfile.BadZipFile, zstd.ZstdError, KeyError, ValueError) as error:
        raise KnowledgeError(
            f"{path} is damaged, or is not a file of pair counts ({error}). "
            "Copy it or build it again."
        ) from error
