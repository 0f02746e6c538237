import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark import files
from essaymark.errors import InputError, TooLargeError
from essaymark.files.formats import BLOCK_BYTES

ESSAYS = [
    ("007", 'Art isn’t a luxury, I think.\n\nAt the café she said "no"; we agreed.'),
    ("3.91E+11", "Music helps.\tIt does."),
    ("a/b", '"Hello," he said.'),
]


def written(rows=ESSAYS, header=("essay_id", "text"), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *rows])
    return buffer.getvalue()


SAME_ESSAYS = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "pipes": written(delimiter="|"),
    "everything quoted": written(quoting=csv.QUOTE_ALL),
    "carriage returns": written(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "no last line break": written().rstrip(),
    "byte order mark": written().encode("utf-8-sig"),
    "UTF-16": written(delimiter="\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + written()).encode("utf-16-be"),
    "gzip": gzip.compress(written().encode()),
    "headers in another case": written(header=(" Essay ID ", "FULL_TEXT")),
    "a title": "Essay\nSpring sitting, hall 2,\n\n" + written(),
    "a separator hint": "sep=;\n" + written(delimiter=";"),
    "empty rows": written([(), ("", ""), ESSAYS[0], (" ", ""), *ESSAYS[1:], ()]),
    "trailing separators": written([(*row, "") for row in ESSAYS], ("essay_id", "text", "")),
    "two files joined": written(ESSAYS[:1]) + "\ufeff" + written(ESSAYS[1:]),
}


@pytest.mark.parametrize("name", ["essays.csv", "essays.tsv", ""])
@pytest.mark.parametrize("variant", SAME_ESSAYS)
def test_however_it_was_saved_and_named_the_essays_are_the_same(texts, variant, name):
    assert texts(SAME_ESSAYS[variant], name) == ESSAYS


@given(
    st.lists(st.text('ab ,;|\t"\n\r\u2028é', max_size=12), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(texts, cells, separator):
    rows = [(f"e{number}", text) for number, text in enumerate(cells)]
    content = written([(*row, "3") for row in rows], ("id", "text", "score"), delimiter=separator)
    assert texts(content) == rows


def test_windows_1252_is_read_unaided(texts):
    assert texts(written().encode("cp1252")) == ESSAYS


def test_another_encoding_is_refused_with_its_line_and_remedy_and_read_when_named(texts):
    content = written().encode("mac-roman")
    with pytest.raises(InputError, match=r"Line 2 of essays.csv is not UTF-8.*macintosh"):
        texts(content)
    assert texts(content, encoding="macintosh") == ESSAYS


@pytest.mark.parametrize("word", ["café", "don’t", "José", "“yes”", "£5", "a—b", "Zoë…", "¨90°¨"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_encoding_is_told_from_the_first_byte_that_shows_it(texts, word, encoding):
    late = f"We wrote {word} on the board."
    content = written([*((n, "word " * 100) for n in range(1200)), ("x", late)])
    assert texts(content.encode(encoding))[-1] == ("x", late)


def test_a_character_cut_by_the_end_of_a_block_is_still_utf_8(texts):
    start = "id,text\n" + "".join(f"{n},{'word ' * 100}\n" for n in range(500)) + "x,"
    text = "a" * (BLOCK_BYTES - len(start) - 1) + "’s"
    assert texts(start + text)[-1] == ("x", text)


def test_a_bad_byte_deep_in_utf_8_is_reported_on_its_own_line(texts):
    content = written([(n, "café " * 100) for n in range(2000)]).encode() + b"x,caf\xe9\n"
    with pytest.raises(InputError, match="Line 2,002 "):
        texts(content)


def test_utf_16_without_a_mark_and_an_unknown_encoding_are_named(texts):
    plain = "id,text\n1,Hello.\n"
    with pytest.raises(InputError, match="--encoding utf-16le"):
        texts(plain.encode("utf-16-le"))
    assert texts(plain.encode("utf-16-le"), encoding="utf-16le") == [("1", "Hello.")]
    with pytest.raises(InputError, match="no encoding called 'zlib'"):
        texts(plain, encoding="zlib")


def test_spaces_typed_after_commas_do_not_break_quoting(texts):
    assert texts('id, text\n1, "Yes, it is."\n') == [("1", "Yes, it is.")]


def test_a_file_of_one_column_keeps_its_commas(read):
    assert [row.essay.text for row in read('text\nYes, it is.\n"No, it is not."\n')] == [
        "Yes, it is.",
        "No, it is not.",
    ]


@pytest.mark.parametrize("later", ['3,"Third, quoted."', "3,Third."])
def test_an_open_quote_is_refused_by_its_line_rather_than_swallowing_rows(texts, later):
    with pytest.raises(InputError, match="starts on line 3 "):
        texts(f'id,text\n1,First.\n2,"Never closed.\n{later}\n')


@pytest.mark.parametrize("third", ['"Quoted."', "Plain.", 'She said no."', '"Hi" he said.'])
def test_an_open_quote_in_a_tab_separated_file_is_text(texts, third):
    found = texts(f'id\ttext\tscore\n2\t"Never closed.\t1\n3\t{third}\t2\n4\tLast.\t3\n')
    expected = "Quoted." if third == '"Quoted."' else third
    assert found == [("2", '"Never closed.'), ("3", expected), ("4", "Last.")]


def test_where_some_rows_span_lines_an_open_quote_is_refused_even_if_a_later_row_closes_it(texts):
    rows = ['1\t"One.\nTwo."\t3', '2\t"Never closed.\t1', '3\tShe said no."\t2']
    with pytest.raises(InputError, match="starts on line 4 "):
        texts("\n".join(["id\ttext\tscore", *rows]))


def test_a_row_with_an_unquoted_comma_is_rejected_rather_than_cut_short(texts):
    first, second = texts("id,text\n1,Yes, it is.\n2,Fine.\n")
    assert "3 cells but the header has 2" in first
    assert second == ("2", "Fine.")


def test_unquoted_commas_on_every_row_do_not_make_the_file_one_column(texts):
    reasons = texts("id,text\n1,Buses are slow, cold, and late.\n2,Trains are fast, warm, dear.\n")
    assert ["4 cells but the header has 2" in reason for reason in reasons] == [True, True]


def test_an_essay_broken_over_unquoted_lines_is_not_scored_in_pieces(texts):
    found = texts("id,text,score\n1,First paragraph.\nSecond paragraph.,4\n2,Fine.,3\n")
    assert ["line break" in reason for reason in found[:2]] == [True, True]
    assert found[2] == ("2", "Fine.")


def test_empty_cells_may_be_left_off_the_end_of_a_row(texts):
    assert texts("id,text,score,note\n1,First.\n2,Second.,3\n") == [
        ("1", "First."),
        ("2", "Second."),
    ]


def test_a_very_long_cell_is_rejected_alone(texts):
    long, short = texts(written([("1", "word " * 200_000), ("2", "Fine.")]))
    assert "1,000,000 characters" in long
    assert short == ("2", "Fine.")


def test_a_picture_that_makes_a_cell_too_long_is_named_as_the_cause(texts):
    (reason,) = texts(written([("1", f"<p>Look.<img src='data:image/png;{'A' * 100_000}'></p>")]))
    assert "embedded pictures" in reason


def test_a_row_of_totals_is_not_an_essay_but_a_group_called_average_is(texts):
    assert texts("id,text,score\n1,Fine.,3\nTotal,,3\n")[1] == "the row sums up the table"
    source = files.Source(io.BytesIO(b"level,m,h\naverage,3,3\nhigh,4,4\naverage,2,3\n"), "")
    assert [row.problem for row in files.read_table(source, ["m"]).rows] == [None] * 3


@pytest.mark.parametrize("filler", [b"\n", b" ", b",", b"a"])
def test_a_compression_bomb_is_refused(texts, filler):
    with pytest.raises(TooLargeError):
        texts(gzip.compress(b"id,text\n1,Fine.\n" + filler * (40 << 20)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n,,\n", "is empty"),
        (gzip.compress(written().encode())[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"%PDF-1.7", "a PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"Save it as \.xlsx"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(texts, content, message):
    with pytest.raises(InputError, match=message):
        texts(content)


@given(st.binary(max_size=60), st.sampled_from([b"", b"id,text\n", b"id\ttext\n", b'{"text":']))
def test_any_bytes_give_rows_or_our_own_error(read, noise, start):
    try:
        rows = read(start + noise)
    except InputError:
        return
    assert all(isinstance(row, files.EssayRow | files.Rejection) for row in rows)
