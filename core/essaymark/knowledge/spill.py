"""What counting keeps on disk between its steps, laid out so that a task reads only its part."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from essaymark.association.triangle import Integers, first_cell, rows_and_columns


def write_index(folder: Path, paragraphs: sparse.csr_array) -> None:
    """Some paragraphs' words and, inverted, each word's paragraphs."""
    by_word = paragraphs.tocsc()
    # Converting back sorts each paragraph's words, which scipy would otherwise do in every task.
    paragraphs, inverted = by_word.tocsr(), by_word.tocoo()
    sizes = np.diff(paragraphs.indptr)
    company = np.bincount(inverted.col, sizes[inverted.row])
    present = np.flatnonzero(company)
    _save(
        folder,
        starts=paragraphs.indptr,
        words=paragraphs.indices,
        posted_words=inverted.col,
        posted_paragraphs=inverted.row,
        company=np.stack([present, company[present].astype(np.int64)]),
    )


def read_company(indexes: Sequence[Path], words: int) -> Integers:
    """For each word, the summed size of the paragraphs that hold it."""
    total = np.zeros(words, np.int64)
    for folder in indexes:
        present, company = _load(folder, "company")
        total[present] += company
    return total


def paragraphs_with(folder: Path, start: int, stop: int) -> sparse.csr_array:
    """The paragraphs that hold a word ranked from `start` up to `stop`, less any rarer words."""
    starts, words, posted = (_load(folder, name) for name in ("starts", "words", "posted_words"))
    low, high = posted.searchsorted(np.array([start, stop], posted.dtype))
    chosen = np.zeros(len(starts) - 1, bool)
    chosen[_load(folder, "posted_paragraphs")[low:high]] = True
    columns = max(stop, int(posted[-1:].sum()) + 1)
    ones = np.ones(len(words), np.int8)
    paragraphs = sparse.csr_array((ones, words, starts), shape=(len(chosen), columns))
    return paragraphs[np.flatnonzero(chosen)][:, :stop]


def write_run(folder: Path, cells: Integers, counts: Integers) -> None:
    """Some of the counts that are being extended, by their cells in the new triangle."""
    order = np.argsort(cells)
    _save(folder, cells=cells[order], counts=counts[order].astype(np.int32))


def row_sizes(runs: Sequence[Path], words: int) -> Integers:
    firsts = first_cell(np.arange(words + 1))
    total = np.zeros(words, np.int64)
    for folder in runs:
        total += np.diff(_load(folder, "cells").searchsorted(firsts))
    return total


def rows_of_runs(runs: Sequence[Path], start: int, stop: int) -> sparse.csr_array:
    pieces = []
    for folder in runs:
        cells = _load(folder, "cells")
        low, high = cells.searchsorted([first_cell(start), first_cell(stop)])
        rows, columns = rows_and_columns(cells[low:high], start, stop)
        counts = _load(folder, "counts")[low:high]
        pieces.append(np.stack([counts, rows - start, columns]).astype(np.int32))
    counts, rows, columns = np.hstack(pieces)
    return sparse.coo_array((counts, (rows, columns)), shape=(stop - start, stop)).tocsr()


def _save(folder: Path, **arrays: NDArray) -> None:
    folder.mkdir()
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)


def _load(folder: Path, name: str) -> NDArray:
    return np.load(folder / f"{name}.npy", mmap_mode="r")
