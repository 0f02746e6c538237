import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from essaymark.association.triangle import decode, encode, first_cell, split_rows

COUNTS = st.integers(1, 40) | st.integers(1, 2**31 - 1)


@st.composite
def rows(draw):
    start = draw(st.integers(0, 40) | st.integers(0, 20_000_000))
    return start, [
        {**draw(st.dictionaries(st.integers(0, row), COUNTS, max_size=20)), row: draw(COUNTS)}
        for row in range(start, start + draw(st.integers(1, 5)))
    ]


def cells_of(start, drawn):
    entries = sorted(
        (first_cell(row) + column, count)
        for row, counts in enumerate(drawn, start)
        for column, count in counts.items()
    )
    return np.array(entries).T


@given(rows())
def test_decoding_gives_back_every_cell_and_count(case):
    start, drawn = case
    cells, counts = cells_of(start, drawn)
    assert np.array_equal(decode(encode(start, start + len(drawn), cells, counts)), (cells, counts))


@given(rows())
def test_a_rows_bytes_do_not_depend_on_its_block(case):
    start, drawn = case
    alone = [
        encode(row, row + 1, *cells_of(row, [counts])).data
        for row, counts in enumerate(drawn, start)
    ]
    assert split_rows(encode(start, start + len(drawn), *cells_of(start, drawn))) == alone


def test_the_encoding_is_the_documented_one():
    # Row 40: 1 in column 0, 2 in column 3, 5 in column 4 and 100 on the diagonal.
    block = encode(40, 41, *cells_of(40, [{0: 1, 3: 2, 4: 5, 40: 100}]))
    assert list(block.data) == [0, 9, 11, 0x8A, 0x01, 0x87, 0x03]
