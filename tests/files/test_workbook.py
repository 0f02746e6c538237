import datetime
import io
import re
import zipfile

import pytest
import xlsxwriter

from essaymark.errors import ChoiceError, InputError
from essaymark.files.number_formats import shown_moment, shown_number
from tests.files.tables import essay, workbook


def formatted():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("B1", "Spring sitting")
        sheet.write_row("B3", ["ID", "Essay", "score", "sat"])
        sheet.write_row("B4", [1788.0, "One.\r\nTwo.", 0.1 + 0.2])
        sheet.write("E4", datetime.date(2027, 3, 1), book.add_format({"num_format": "d/m/yy"}))
        sheet.write("B5", 7, book.add_format({"num_format": '"S"000'}))
        sheet.write_formula("C5", '="Three."', value="Three.")
        sheet.write_formula("D5", "=7/2", book.add_format({"num_format": "0"}), 3.5)
        sheet.write_formula("E5", '=""', value="")
        sheet.set_row(4, options={"hidden": True})
        sheet.write("XFD9000", "a stray note")
    return buffer.getvalue()


def as_strict(content):
    usual = re.compile(rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/")
    with (
        zipfile.ZipFile(io.BytesIO(content)) as book,
        zipfile.ZipFile(out := io.BytesIO(), "w") as copy,
    ):
        for name in book.namelist():
            copy.writestr(name, usual.sub(rb"purl.oclc.org/ooxml/\1/", book.read(name)))
    return out.getvalue()


@pytest.mark.parametrize("saved", [bytes, as_strict])
def test_cells_read_as_their_owner_sees_them(opened, saved):
    file = opened(saved(formatted()), "")
    first, second, stray = file
    assert (first.row, first.essay.essay_id, first.essay.text) == (4, "1788", "One.\r\nTwo.")
    assert first.columns == {"score": "0.3", "sat": "1/3/27"}
    assert (second.essay.essay_id, second.essay.text) == ("S007", "Three.")
    assert second.columns["score"] == "4"
    assert (stray.row, "outside the header" in stray.reason) == (9000, True)
    assert {
        "Numbers that the sheet shows rounded, read as shown: 1 (row 5).",
        "Hidden rows, read like the others: 1 (row 5).",
    } < set(file.report().notes)


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (123456, r"000\-00\-0000", "000-12-3456"),
        (8, "00000;@", "00008"),
        (1.1, "0.00", "1.10"),
        (0.5, "#.0#", ".5"),
        (12.5, ".00", "12.50"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0", "0.0"),
        (0.85, "0%", "85%"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (1234567, '0.0,,"M"', "1.2M"),
        (-5, "0;(0)", "(5)"),
        (-5, "[Red]0.0", "-5.0"),
        (0, '_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)', "0"),
        (0, '_(* #,##0.00_);_(* (#,##0.00);_(* "-"??_);_(@_)', "0"),
        (5, "[$€-407] 0.00", "€ 5.00"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (2025551234, "[<=9999999]###-####;(###) ###-####", "(202) 555-1234"),
        (42, '"No. "General', "No. 42"),
        (42, "@", "42"),
        (391000000123, "0.00E+00", "391000000123"),
        (3.5, "# ?/?", "3.5"),
        (7, ";;;", "7"),
    ],
)
def test_number_formats(number, code, shown):
    assert shown_number(number, code)[0] == shown


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("dd/mm/yyyy", "04/03/2027"),
        (r"yyyy\-mm\-dd\ hh:mm:ss", "2027-03-04 15:07:09"),
        ("[$-409]mmm d, yyyy h:mm AM/PM;@", "Mar 4, 2027 3:07 PM"),
        ('dddd "the" d', "Thursday the 4"),
        ("mm:ss", "07:09"),
        ("m/d/yy h:mm", "2027-03-04 15:07:09"),
    ],
)
def test_date_formats(code, shown):
    assert shown_moment(datetime.datetime(2027, 3, 4, 15, 7, 9), code) == shown


def test_a_merged_cell_applies_to_all_its_rows_and_no_others(read):
    rows = [("Spring",), ("id", "prompt_id", "text"), (1, "pool", "A."), (2, None, "B."), ()]
    rows += [(3, None, "C."), (4, None, "D.")]

    def merge(book):
        book["Sheet"].merge_cells("A1:C1")
        book["Sheet"].merge_cells("B3:B6")

    assert [row.essay.prompt_id for row in read(workbook(merge, Sheet=rows))] == ["pool"] * 3 + [
        None
    ]


def test_a_header_of_two_merged_rows_is_one_header(read):
    rows = [("id", "text", "Scores"), (None, None, "first", "second"), (1, essay(0), 3, 4)]

    def merge(book):
        for cells in ("A1:A2", "B1:B2", "C1:D1"):
            book["Sheet"].merge_cells(cells)

    (row,) = read(workbook(merge, Sheet=rows))
    assert row.columns == {"Scores": "3", "second": "4"}


def test_a_formula_with_no_value_rejects_its_row_only_where_the_cell_is_needed(opened):
    rows = [("id", "part", "text", "sum"), (1, essay(0), "=B2", 1), (2, essay(1), "Two.", "=1+1")]
    file = opened(workbook(Sheet=rows))
    first, second = file
    assert "'text' is a formula with no saved value" in first.reason
    assert second.columns["sum"] == "#UNCALCULATED!"
    assert any(note.endswith("2 (rows 2, 3).") for note in file.report().notes)


def test_a_cell_with_no_header_is_kept_unless_it_may_be_the_rest_of_the_essay(read):
    rows = [("id", "text"), (1, essay(0), "And so it should."), (2, essay(1), "late")]
    rows += [(3, essay(2), None, essay(3)), *((n, essay(n)) for n in range(4, 40))]
    spilt, late, apart, *_, last = read(workbook(Sheet=[*rows, (40, essay(0), None, None, "x")]))
    assert "column 3 has no header" in spilt.reason
    assert late.columns["column_3"] == "late"
    assert "column 4 has no header" in apart.reason
    assert "outside the header" in last.reason


def test_the_sheet_of_essays_is_found_and_the_others_are_named(opened):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    essays = [("Pupil", "Writing"), ("P1", essay(0))]
    roster = [("student_id", "name", "score"), (1, "Al", 3)]
    file = opened(
        workbook(hide, Notes=[(essay(1),)], Empty=[], Roster=roster, Old=essays, New=essays)
    )
    assert (file.report().sheet, len(list(file))) == ("New", 1)
    assert file.report().notes == ("Other sheets, not read: 'Notes', 'Roster', 'Old' (hidden).",)


def test_two_sheets_of_essays_are_a_question_whatever_their_headers(read):
    two = workbook(
        Monday=[("Name", "prompt_id", "text"), ("Al", "pool", essay(0))],
        Tuesday=[("Pupil", "Writing"), ("Jo", essay(1))],
    )
    with pytest.raises(ChoiceError, match=r"'Monday', 'Tuesday'.*--sheet") as question:
        read(two)
    (monday,), (tuesday,) = (read(two, sheet=sheet.upper()) for sheet in question.value.choices)
    assert tuesday.essay.text == essay(1)
    assert monday.essay.essay_id != tuesday.essay.essay_id
    with pytest.raises(InputError, match="no sheet 'Friday'"):
        read(two, sheet="Friday")
