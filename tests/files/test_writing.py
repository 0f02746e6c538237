import csv
import re
from pathlib import Path

import msgspec
import openpyxl
import pytest

from essaymark import Result, files
from essaymark.errors import InputError

RECORDS = [
    (Result(essay_id="1788", status="unscorable", reason="blank"), {"score": "-3", "zip": "007"}),
    (
        Result(
            essay_id="=1+1",
            status="scored",
            score=4,
            raw_score=4.25,
            interval=(3, 5),
            traits={"voice": 3},
        ),
        {"score": "2.5", "input_score": "@SUM(A1)", "=note": " =cmd", "zip": "1234567890123456"},
    ),
]


def test_a_csv_keeps_numbers_defuses_formulas_and_renames_clashes(tmp_path):
    files.write_results(tmp_path / "new" / "out.csv", RECORDS)
    first, second = csv.DictReader((tmp_path / "new" / "out.csv").read_text().splitlines())
    assert (first["score"], first["input_input_score"], first["trait_voice"]) == ("", "-3", "")
    assert (second["score"], second["interval_high"], second["trait_voice"]) == ("4", "5", "3")
    assert [second[name] for name in ("essay_id", "input_score", "'=note")] == [
        "'=1+1",
        "'@SUM(A1)",
        "' =cmd",
    ]


@pytest.mark.parametrize("essay_id", ["-Nx7", "=1+1", "-3", "'tis", "'-3", "007"])
def test_an_id_survives_a_round_trip_through_csv(essay_id):
    lines = b"".join(files.csv_chunks(["essay_id"], [[essay_id]])).decode().splitlines()
    assert files.as_before_export(lines[1]) == essay_id


def test_a_workbook_holds_numbers_as_numbers_ids_as_text_and_no_formula(tmp_path):
    files.write_results(tmp_path / "out.xlsx", RECORDS)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    header, *rows = sheet.values
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    assert (first["essay_id"], first["zip"], first["input_input_score"]) == ("1788", "007", -3)
    assert (second["essay_id"], second["raw_score"]) == ("=1+1", 4.25)
    assert second["zip"] == "1234567890123456"
    assert not any(cell.data_type == "f" for row in sheet.iter_rows() for cell in row)


def test_a_cell_too_long_for_excel_says_that_it_was_cut(tmp_path):
    files.write_table(tmp_path / "out.xlsx", ["note"], [["x" * 40_000]])
    _, (cell,) = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert len(cell) == 32_767
    assert "cut to fit" in cell[-80:]


def test_json_lines_hold_whole_results(tmp_path):
    files.write_results(tmp_path / "out.jsonl", RECORDS)
    results = msgspec.json.Decoder(Result).decode_lines((tmp_path / "out.jsonl").read_bytes())
    assert results == [result for result, _ in RECORDS]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_work_that_fails_midway_leaves_the_earlier_file_alone(tmp_path, name):
    def records():
        yield RECORDS[0]
        raise InputError("stopped")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match="stopped"):
        files.write_results(tmp_path / name, records())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_output_that_cannot_be_written_is_refused_beforehand(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"\.csv, \.xlsx or \.jsonl"):
        files.check_output(tmp_path / "out.pdf")
    with pytest.raises(InputError, match="not a folder"):
        files.check_output(tmp_path / "file" / "out.csv")


def test_the_manual_names_every_column_and_field():
    page = (Path(__file__).parents[2] / "docs/reference/results.md").read_text()
    assert {*files.Layout().header, *Result.__struct_fields__} <= set(re.findall(r"`(\w+)`", page))
