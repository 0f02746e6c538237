import codecs
import io
import json

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from essaymark.files import writing
from essaymark_api import exports
from tests.review.programme import SPRING, Programme, outcome, table

RESULTS = f"{SPRING}/results"


@pytest.fixture
def spring(api, call):
    return Programme(api, call)


def ids(count):
    return [f"e{n}" for n in range(count)]


def pages(api, path=RESULTS, **query):
    while query.get("cursor", "") is not None:
        page = api.get(path, params=query).raise_for_status().json()
        yield page["results"]
        query["cursor"] = page["next_cursor"]


def sheet(response):
    return list(openpyxl.load_workbook(io.BytesIO(response.content)).active.values)


def test_pages_and_exports_give_every_essay_once_in_order(api, spring, monkeypatch):
    monkeypatch.setattr(exports, "PAGE_ROWS", 7)
    spring.submit(expected := ids(30))
    paged = [[result["essay_id"] for result in page] for page in pages(api, limit=10)]
    assert paged == [expected[:10], expected[10:20], expected[20:]]
    lines = api.get(f"{RESULTS}?format=jsonl").iter_lines()
    assert [json.loads(line)["essay_id"] for line in lines] == expected
    assert api.get(f"{RESULTS}?status=scored").json()["results"] == []


def test_an_export_breaks_off_if_its_administration_is_deleted(api, spring, monkeypatch):
    spring.submit(ids(3))
    line = exports._line
    monkeypatch.setattr(exports, "PAGE_ROWS", 1)
    monkeypatch.setattr(exports, "_line", lambda entry: (api.delete(SPRING), line(entry))[1])
    with pytest.raises(RuntimeError, match="response already started"):
        api.get(f"{RESULTS}?format=jsonl")


def test_an_export_made_while_essays_are_replaced_lists_each_once(api, spring, monkeypatch):
    spring.submit(ids(6))
    line = exports._line

    def replacing(entry):
        if entry.result.essay_id == "e1":
            spring.submit(["e0", "e4"], text="Second thoughts", replace=True)
        return line(entry)

    monkeypatch.setattr(exports, "PAGE_ROWS", 2)
    monkeypatch.setattr(exports, "_line", replacing)
    listed = list(map(json.loads, api.get(f"{RESULTS}?format=jsonl").iter_lines()))
    assert [each["essay_id"] for each in listed] == ids(6)
    assert [each["revision"] for each in listed] == [1, 1, 1, 1, 2, 1]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sets(st.sampled_from(ids(7)), min_size=1), min_size=3), st.booleans())
def test_pages_give_each_essay_once_as_it_stands_whatever_is_sent_between(
    api, spring, waves, filtered
):
    api.delete(SPRING)
    revisions = {}

    def send(wave):
        revisions.update({name: revisions.get(name, 0) + 1 for name in wave})
        spring.submit(sorted(wave), text=f"Text {sum(revisions.values())}", replace=True)

    send(waves[0])
    send(waves[1])
    later, seen = iter(waves[2:]), []
    for page in pages(api, limit=1, **({"status": "queued"} if filtered else {})):
        assert all(each["revision"] == revisions[each["essay_id"]] for each in page)
        seen += [each["essay_id"] for each in page]
        held = set(revisions)
        if wave := next(later, None):
            send(wave)
    assert sorted(seen) == sorted(held)


def test_a_cursor_keeps_to_its_run(api, spring):
    spring.score(dict.fromkeys(ids(3), outcome()))
    cursor = api.get(f"{RESULTS}?limit=1").json()["next_cursor"]
    api.post(f"{SPRING}/rescore").raise_for_status()
    rest = api.get(RESULTS, params={"cursor": cursor}).json()["results"]
    assert [(each["essay_id"], each["score"]) for each in rest] == [("e1", 4), ("e2", 4)]
    assert api.get(RESULTS, params={"cursor": cursor, "run": 2}).status_code == 409
    api.delete(SPRING)
    spring.submit(ids(3))
    assert api.get(RESULTS, params={"cursor": cursor}).status_code == 409
    assert api.get(RESULTS, params={"cursor": "17"}).status_code == 422


def test_columns_are_chosen_ordered_and_renamed_in_every_format(api, spring):
    cells = {"1.10": {"Name, first": "Zoë", "a=b": "x", "score": "B"}}
    spring.score({"1.10": outcome(3.2)}, columns=cells)
    wanted = ['final_score=Grade, essay_id = Student,"Name, first=Name"', "a=b", "input_score"]
    header = ("Grade", "Student", "Name", "a=b", "input_score")

    def exported(format):
        return api.get(RESULTS, params={"format": format, "columns": wanted})

    assert exported("csv").text.splitlines() == [",".join(header), "3,1.10,Zoë,x,B"]
    assert sheet(exported("xlsx")) == [header, (3, "1.10", "Zoë", "x", "B")]
    assert exported("jsonl").json() == dict(zip(header, (3, "1.10", "Zoë", "x", "B"), strict=True))
    available = api.get(f"{RESULTS}/columns").json()["columns"]
    assert available == list(table(api.get(f"{RESULTS}?format=csv&text=true"))[0])


@pytest.mark.parametrize(
    "text", ['=Crème, "brûlée"\n\nEnd.', "<r><t>a</t></r></is></c><c><f>1+1</f><is><r></r>"]
)
def test_the_text_comes_only_on_request_and_stays_text(api, spring, text):
    spring.submit(["a"], text=text, columns={"a": {"columns": {"text": "a note"}}})
    assert table(api.get(f"{RESULTS}?format=csv"))[0]["text"] == "a note"
    assert "text" not in api.get(RESULTS).json()["results"][0]
    assert api.get(f"{RESULTS}?text=true").json()["results"][0]["text"] == text
    assert api.get(f"{RESULTS}?text=true&format=jsonl").json()["text"] == text
    (row,) = table(api.get(f"{RESULTS}?text=true&format=csv"))
    assert (row["input_text"], writing.as_before_export(row["text"])) == ("a note", text)
    for query in ("columns=essay_id,text", "columns=essay_id&text=true"):
        assert sheet(api.get(f"{RESULTS}?format=xlsx&{query}")) == [
            ("essay_id", "text"),
            ("a", text),
        ]


def test_a_prompt_filters_pages_and_exports_and_a_mistyped_one_is_refused(api, spring):
    for prompt_id, names in (("arts", ["a", "b", "c"]), ("sport", ["d"]), ("arts", ["e"])):
        spring.submit(names, prompts=[{"prompt_id": prompt_id, "min_score": 1, "max_score": 6}])
    paged = pages(api, prompt_id="arts", limit=2)
    assert [[each["essay_id"] for each in page] for page in paged] == [["a", "b"], ["c", "e"]]
    assert [row["essay_id"] for row in table(api.get(f"{RESULTS}?format=csv&prompt_id=sport"))] == [
        "d"
    ]
    refusal = api.get(f"{RESULTS}?format=csv&prompt_id=art")
    assert refusal.status_code == 404
    assert "'arts', 'sport'" in refusal.json()["detail"]


def test_a_csv_has_a_byte_order_mark_in_a_browser_and_otherwise_only_on_request(api, spring):
    spring.submit(["Zoë"])
    plain = api.get(f"{RESULTS}?format=csv").content
    assert plain.startswith(b"essay_id")
    assert api.get(f"{RESULTS}?format=csv&bom=true").content == codecs.BOM_UTF8 + plain
    assert api.get("/administrations/spring/results.csv").content == codecs.BOM_UTF8 + plain
    for sheet_name in ("queue.csv", "ratings.csv"):
        assert api.get(f"/administrations/spring/{sheet_name}").content[:3] == codecs.BOM_UTF8
    assert api.get("/administrations/spring/results.jsonl").content.startswith(b"{")
    assert sheet(api.get("/administrations/spring/results.xlsx"))[1][0] == "Zoë"


def test_too_many_essays_for_a_worksheet_are_refused(api, spring, monkeypatch):
    spring.submit(ids(3))
    monkeypatch.setattr(writing, "EXCEL_ROWS", 3)
    for query in ("", "&status=queued"):
        assert api.get(f"{RESULTS}?format=xlsx{query}").status_code == 413


def test_what_would_be_ignored_is_refused_with_its_cause(api, spring):
    spring.submit(["a"])
    for query, cause in {
        "format=csv&columns=scor=Grade": "no column 'scor'. The columns are essay_id, ",
        "format=csv&columns=": "no column ''",
        "format=csv&columns=score,raw_score=Score": "headed 'Score'",
        "format=csv&limit=5": "An export is whole",
        "columns=score": "needs format=csv",
        "format=xlsx&bom=true": "needs format=csv",
    }.items():
        refusal = api.get(f"{RESULTS}?{query}")
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True), refusal.text
