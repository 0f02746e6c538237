"""The two steps of an upload, with scripts off."""

import io
import zipfile

import pytest
import xlsxwriter
from sqlalchemy import func, select, update

from essaymark.records.prompts import Prompt
from essaymark_api.pages import prompt_form
from essaymark_store import tables, uploads
from tests.service import example_texts

ALERT, SCORE, CHECK = "[role=alert]", "Score the essays", "Check again"
ONE, TWO, THREE = (" ".join(text.replace('"', "").split()[:60]) for text in example_texts()[:3])


def csv(*rows, name="Y8.csv"):
    return name, "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows).encode()


def upload(tab, file, at="/submit"):
    return tab.open(at).press("Upload and check", file)


def outcome(tab):
    return [int(each.text.split()[0][:1]) for each in tab.page.select("#outcome dd")]


def stored(api):
    listed = api.get("/v1/administrations").json()["administrations"]
    return {each["name"]: each["total"] for each in listed}


def held_parts(call):
    return call(lambda c: c.scalar(select(func.count()).select_from(tables.upload_parts)))


def test_the_preview_stores_nothing_and_a_mended_file_joins_its_administration(tab, api, call):
    header = ("essay_id", "text", "Name")
    upload(tab, csv(header, (1, ONE, "Zoë"), (1, TWO, "<b>Al")))
    assert (outcome(tab), stored(api)) == ([1, 0, 1], {})
    assert "<b>Al" in tab.text(".sample")
    assert "an earlier row has this ID" in tab.text()
    preview = tab.reply.url
    tab.press(SCORE).send_again()
    assert (stored(api), held_parts(call)) == ({"Y8": 1}, 0)
    assert "an earlier row has this ID" in tab.open("/administrations/Y8").text("#receipt")
    assert "no longer waiting" in tab.open(preview).text("[role=status]")

    upload(tab, csv(header, (1, ONE, "Zoë"), (2, TWO, "Al"), name="mended (1).csv"))
    assert (outcome(tab), "These essays join Y8" in tab.text()) == ([1, 1, 0], True)
    tab.press(SCORE)
    upload(tab, csv(header, (1, THREE, "Of another class"))).press(SCORE)
    assert stored(api) == {"Y8": 2, "Y8 (2)": 1}
    assert api.get("/administrations/Y8/results.csv").content.startswith("\ufeff".encode())


def test_a_mended_file_without_ids_joins_too(tab, api):
    upload(tab, csv(["text"], [ONE])).press(SCORE)
    upload(tab, csv(["text"], [TWO], [ONE])).press(SCORE)
    assert stored(api) == {"Y8": 2}


def test_a_name_in_another_case_is_shown_to_join_and_a_program_is_told(tab, api):
    upload(tab, csv(("id", "text"), (1, ONE))).press(SCORE)
    upload(tab, csv(("id", "text"), (2, TWO), name="late.csv")).press(SCORE, administration=" y8")
    assert (tab.value("administration"), stored(api)) == ("Y8", {"Y8": 1})
    assert "Nothing is scored yet" in tab.text("[role=status]")
    tab.press(SCORE)
    assert stored(api) == {"Y8": 2}
    sent = api.post(
        "/v1/administrations/y8/essays", json={"essays": [{"essay_id": "3", "text": ONE}]}
    )
    assert "separate from 'Y8'" in sent.json()["notes"][-1]


def test_sheet_and_columns_are_asked_for_by_their_labels_and_remembered(tab, api):
    def workbook(*sheets):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            for title, code in sheets:
                sheet = book.add_worksheet(title)
                sheet.write_row(0, 0, ["id", "Code", "prompt", "Draft", "Final"])
                sheet.write_row(1, 0, [1, code, "Hall 2", ONE + code, TWO + code])
        return "Y8.xlsx", content.getvalue()

    upload(tab, workbook(("8A", "a1"), ("8B", "b1")))
    assert "Choose one under “Sheet”" in tab.text(ALERT)
    assert "under “Essay”" in tab.press(CHECK, sheet="8B").text(ALERT)
    assert "--" not in tab.press(SCORE).text()
    tab.press(SCORE, text="Final", id="Code", prompt="(none)")
    assert "Now check sheet 8A" in tab.text("[role=status]")
    assert "IDs from 'Code'" in tab.press(SCORE).text("#receipt")
    upload(tab, workbook(("8C", "c1")), "/administrations/Y8/add").press(SCORE)
    for code in ("a1", "b1", "c1"):
        (revision,) = api.get(f"/v1/essays/{code}/history").json()["revisions"]
        assert (revision["text"], revision["prompt_id"]) == (TWO + code, None)


def test_prompts_outlast_an_error_and_rows_that_match_none_are_shown(tab, api):
    upload(tab, csv(("id", "prompt_id", "text"), (1, "Arts", ONE), (2, "sport", TWO)))
    assert tab.text(".badge.warn") == "No prompt No prompt"
    prompts = '[{"prompt_id": "arts", "text": "Why art?", "min_score": 0, "max_score": 10}]'
    assert "not a JSON list" in tab.press(SCORE, prompts="{", administration="Mine").text(ALERT)
    tab.press(SCORE, prompts=prompts)
    assert (outcome(tab), stored(api)) == ([1, 0, 1], {})
    assert "'sport' is not among the prompts" in tab.text()
    assert "“Administration” needs a name" in tab.press(SCORE, administration=" ").text(ALERT)
    typed = f"{prompt_form.key_of(Prompt('sport'))}.text"
    assert outcome(tab.press(CHECK, administration="Mine", **{typed: "Why run?"})) == [2, 0, 0]
    assert outcome(tab.press(CHECK, **{typed: ""})) == [1, 0, 1]
    tab.press(SCORE)
    assert "Why art?" in api.get("/v1/administrations/Mine/prompts").text
    wave = csv(("id", "prompt_id", "text"), (3, "arts", THREE))
    assert "No prompt" not in upload(tab, wave, "/administrations/Mine/add").text()


def test_a_prompt_that_is_spelt_in_two_ways_is_asked_for_once(tab):
    rows = ((1, "Arts", ONE), (2, "arts", TWO), (3, "arts", THREE))
    upload(tab, csv(("id", "prompt_id", "text"), *rows))
    assert tab.text(".prompts summary") == "arts Nothing entered yet Add a prompt"


def test_a_changed_text_names_the_box_that_replaces_it(tab, api):
    upload(tab, csv(("id", "text"), (1, ONE))).press(SCORE)
    upload(tab, csv(("id", "text"), (1, TWO)), "/administrations/Y8/add")
    assert "or tick “Replace”" in tab.text()
    assert "1 in the place of an earlier text" in tab.press(SCORE, replace="true").text("#outcome")
    tab.press(SCORE)
    assert api.get("/v1/essays/1").json()["revision"] == 2


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("Zoë.txt", ONE)
    return content.getvalue()


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (("a.csv", b""), "is empty"),
        (("a.csv", b"id,text\n"), "holds no essays"),
        (("a.xls", b"\xd0\xcf\x11\xe0" * 9), "Save it as .xlsx"),
        (("a.png", b"\x89PNG\r\n\x1a\n\0\0\xff" * 9), "a.png"),
        (("a.jsonl", b'{"id": "\\ud800", "text": "a\\u0000\\ud800", "b\\ud800": 1}'), "surrogate"),
        (("...", b"a,b\n1,2\n"), "under “Essay”"),
        (("a.zip", zipped()), ONE[:50]),
    ],
)
def test_any_file_gets_a_preview_and_can_be_discarded(tab, call, file, said):
    assert (upload(tab, file).status, said in tab.text()) == (200, True)
    assert "is discarded" in tab.press("Discard the file").text("[role=status]")
    assert held_parts(call) == 0


def test_a_held_file_has_a_limit_and_expires(tab, call, monkeypatch):
    file = csv(("id", "text"), (1, ONE))
    monkeypatch.setattr(uploads, "MAX_TENANT_BYTES", len(file[1]) + 1)
    monkeypatch.setattr(uploads, "PART_BYTES", 100)
    assert outcome(upload(tab, file).press(CHECK)) == [1, 0, 0]
    assert "discard the others" in upload(tab, file).text(ALERT)
    assert "Y8.csv" in tab.text("table")
    call(lambda c: c.execute(update(tables.uploads).values(expires_at=func.now())))
    call(uploads.delete_expired)
    assert held_parts(call) == 0


@pytest.mark.parametrize("deleted", ["/v1/essays/1", "/v1/administrations/Y8"])
def test_a_deleted_essay_does_not_live_on_in_a_waiting_file(tab, api, call, deleted):
    file = csv(("id", "text"), (1, ONE))
    upload(tab, file).press(SCORE)
    again = upload(tab, file).reply.url
    upload(tab, csv(("id", "text"), (1, TWO), name="Y9.csv"))
    api.delete(deleted).raise_for_status()
    assert "essays were deleted" in tab.open(again).text("[role=status]")
    assert (held_parts(call), "Y9.csv" in tab.text("table")) == (1, True)


def test_a_mended_file_of_the_same_name_is_not_taken_for_a_double_click(tab):
    upload(tab, csv(("id", "text"), (1, ONE)))
    tab.request["files"] = {"file": csv(("id", "text"), (1, TWO))}
    assert TWO[:40] in tab.send_again().text(".sample")


def test_a_program_is_told_of_a_name_that_is_spelt_alike(api):
    def notes(name):
        essay = {"text": ONE, "administration": name}
        return " ".join(api.post("/v1/essays", json=essay).json()["notes"])

    said = [notes(name) for name in ("Y8", "y8", "y8")]
    assert ["separate from 'Y8'" in each for each in said] == [False, True, False]
