"""Pair counts as one triangle, and its compact encoding.

Words are ranked from the commonest, 0, down. Association is unordered, so a pair has one cell:
in the row of its rarer word and the column of the other. A row ends on the diagonal, which holds
the count of the word itself. Cells are numbered row after row.

The encoding is a run of LEB128 integers, each `4 * value + kind`:

    kind 0, 1   pass `value` empty cells; the next holds 1, or 2
    kind 2      pass `value` + 1 empty cells
    kind 3      the next cell holds `value` + 3

No row is empty, so its bytes do not depend on any other row. Most pairs take one byte.
"""

from typing import TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Rank = TypeVar("Rank", int, Integers)

_SKIP, _LARGE = 2, 3
_MORE_BYTES = 0x80


class RowBlock(Struct, frozen=True):
    """The encoded rows from `start` up to `stop`."""

    start: int
    stop: int
    data: bytes


def first_cell(row: Rank) -> Rank:
    return row * (row + 1) // 2


def cell_of(one: Integers, other: Integers) -> Integers:
    return first_cell(np.maximum(one, other)) + np.minimum(one, other)


def rows_and_columns(cells: Integers, start: int, stop: int) -> tuple[Integers, Integers]:
    """Where sorted cells lie, given that they are in the rows from `start` up to `stop`."""
    firsts = first_cell(np.arange(start, stop + 1))
    rows = np.repeat(np.arange(start, stop), np.diff(np.searchsorted(cells, firsts)))
    return rows, cells - firsts[rows - start]


def encode(start: int, stop: int, cells: Integers, counts: Integers) -> RowBlock:
    """Whole rows, from their occupied cells in order."""
    gaps = np.diff(cells, prepend=first_cell(start) - 1) - 1
    large = counts >= _LARGE
    codes = np.where(large, (counts - _LARGE) * 4 + _LARGE, gaps * 4 + counts - 1)
    after_gap = np.flatnonzero(large & (gaps > 0))
    codes = np.insert(codes, after_gap, (gaps[after_gap] - 1) * 4 + _SKIP)
    return RowBlock(start, stop, _write_integers(codes))


def decode(block: RowBlock) -> tuple[Integers, Integers]:
    """The occupied cells in order, and their counts."""
    codes, _ = _read_integers(block.data)
    kinds = codes & 3
    counts = np.where(kinds == _LARGE, (codes >> 2) + _LARGE, kinds + 1)
    occupied = np.flatnonzero(kinds != _SKIP)
    return _cells_reached(block.start, codes)[occupied], counts[occupied]


def split_rows(block: RowBlock) -> list[bytes]:
    codes, last_bytes = _read_integers(block.data)
    diagonal = first_cell(np.arange(block.start, block.stop) + 1) - 1
    ends = (last_bytes[np.searchsorted(_cells_reached(block.start, codes), diagonal)] + 1).tolist()
    return [block.data[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _cells_reached(start: int, codes: Integers) -> Integers:
    steps = (codes >> 2) * (codes & 3 != _LARGE) + 1
    return np.cumsum(steps) + (first_cell(start) - 1)


def _write_integers(values: Integers) -> bytes:
    lengths = np.ones(len(values), np.int64)
    for bits in range(7, int(values.max()).bit_length(), 7):
        lengths += values >= 1 << bits
    places = np.cumsum(lengths) - lengths
    data = np.empty(places[-1] + lengths[-1], np.uint8)
    while len(values):
        longer = np.flatnonzero(values >= _MORE_BYTES)
        low_bits = values.astype(np.uint8)
        low_bits[longer] |= _MORE_BYTES
        data[places] = low_bits
        values, places = values[longer] >> 7, places[longer] + 1
    return data.tobytes()


def _read_integers(encoded: bytes) -> tuple[Integers, Integers]:
    """The integers, and where the last byte of each is."""
    data = np.frombuffer(encoded, np.uint8)
    last_bytes = np.flatnonzero(data < _MORE_BYTES)
    values = data[last_bytes].astype(np.int64)
    # Read backwards. Index -1 is the final byte, which ends an integer and so stops the first.
    longer = np.flatnonzero(data[last_bytes - 1] >= _MORE_BYTES)
    places = last_bytes[longer] - 1
    while len(longer):
        values[longer] = values[longer] << 7 | data[places] & 0x7F
        still = data[places - 1] >= _MORE_BYTES
        longer, places = longer[still], places[still] - 1
    return values, last_bytes
