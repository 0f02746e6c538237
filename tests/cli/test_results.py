import codecs
import csv
import json

import openpyxl
import pytest

from essaymark import Essay
from essaymark.files import EssayRow
from tests.practice import practice_essays
from tests.review.programme import table

TEXT = f"<p>I <b>bel</b>eive \x1b[2J this.</p><p>{practice_essays(1)[0].text}</p>"


@pytest.fixture(scope="module")
def scored(stack):
    essays = [
        EssayRow(1, Essay("007", TEXT, "arts"), {"name": "Zoë"}),
        EssayRow(2, Essay("8", "", "sport"), {"name": "Al"}),
    ]
    stack.client.submit("shaped", essays)
    stack.client.wait("shaped")
    return stack


def test_one_essay_is_shown_whole_and_cannot_steer_the_terminal(scored):
    shown = scored.run("results", "shaped", "--essay=007").stdout
    assert "\x1b" not in shown
    assert practice_essays(1)[0].text in shown
    assert "<p>" not in shown
    for expected in ("Final score", "name  Zoë", '"beleive": ', "Next steps", "Amount written"):
        assert expected in shown


def test_writers_pages_are_written_from_the_service_and_add_no_text_to_the_export(scored, tmp_path):
    asked = ("--writer-pages", tmp_path, "--out", tmp_path / "a.jsonl")
    assert "1 show no score" in scored.run("results", "shaped", *asked).stderr
    page = (tmp_path / "007.html").read_text()
    first = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert "text" not in first
    assert "What to do next" in page
    assert "Zoë" not in page
    measures = scored.client.request("GET", "/v1/measures").json()
    assert first["places"].keys() <= measures.keys()
    assert measures["length"]["name"] == "Amount written"


def test_chosen_columns_of_one_prompt_go_to_a_file_or_are_printed(scored, tmp_path):
    asked = ("results", "shaped", "--columns=essay_id=Student,name", "--prompt-id=sport")
    scored.run(*asked, "--bom", "--out", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == codecs.BOM_UTF8 + b"Student,name\r\n8,Al\r\n"
    printed = scored.run(*asked, "--text", "--json").stdout
    assert json.loads(printed) == {"Student": "8", "name": "Al", "text": ""}
    assert "The columns are" in scored.run("results", "shaped", "--columns=nam", code=1).stderr


def test_the_client_downloads_what_the_service_exports(scored, tmp_path):
    client = scored.client
    client.download("shaped", tmp_path / "a.xlsx", columns={"essay_id": 'No., "own"', "name": "N"})
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)
    assert rows == [('No., "own"', "N"), ("007", "Zoë"), ("8", "Al")]
    client.download("shaped", tmp_path / "a.csv", text=True)
    query = {"format": "csv", "text": True}
    served = client.request("GET", "/v1/administrations/shaped/results", params=query)
    with (tmp_path / "a.csv").open(newline="") as file:
        for ours, theirs in zip(csv.DictReader(file), table(served), strict=True):
            assert dict.fromkeys(theirs, "") | ours == theirs
    client.download("shaped", tmp_path / "a.jsonl", text=True, prompt_id="arts")
    assert json.loads((tmp_path / "a.jsonl").read_text())["text"] == TEXT
