"""Every row of a submission is accounted for, now and later."""

import csv
import json
import uuid

import pytest

from essaymark_store import intake, resent
from tests.files.tables import delimited, essay, workbook

A = "/v1/administrations/spring"
POOL = [{"prompt_id": "pool", "min_score": 0, "max_score": 20}]


@pytest.fixture(params=[1, 1000], ids=["across chunks", "within a chunk"])
def any_chunking(request, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_ROWS", request.param)


@pytest.fixture
def send(api):
    def send(rows, prompts=None, **options):
        content = rows if isinstance(rows, bytes | str) else delimited(rows)
        parts = {"file": ("e.csv", content)}
        parts |= {"prompts": ("p.json", json.dumps(prompts))} if prompts else {}
        reply = api.post(f"{A}/essays", files=parts, params=options)
        assert reply.status_code == 202, reply.text
        return reply.json()

    return send


def tally(receipt):
    return receipt["accepted"], receipt["duplicate"], [row["row"] for row in receipt["rejected"]]


def stored(api):
    return list(map(json.loads, api.get(f"{A}/results?format=jsonl").iter_lines()))


def test_a_receipt_names_its_sheet_and_columns_and_is_kept_with_its_rejected_rows(api, send):
    rows = [("Student ID", "Writing", "name"), (1, essay(0), "Al"), (2, "", "Jo"), (2, "", "Kim")]
    receipt = send(workbook(Notes=[("Read me",)], Class=[*rows, rows[1]]))
    assert tally(receipt) == (2, 1, [4])
    assert "'name'" in receipt["rejected"][0]["reason"]
    assert receipt["duplicates"] == [{"row": 5, "essay_id": "1"}]
    file = receipt["file"]
    assert (file["sheet"], file["text"], file["id"]) == ("Class", "Writing", ["Student ID"])
    assert file["notes"] == ["Other sheets, not read: 'Notes'."]

    send([("id", "text"), ("..", "Dots."), (3, "Fine."), (1, "Another.")])
    newest, first = api.get(f"{A}/receipts").json()["receipts"]
    assert (first["accepted"], first["duplicate"], first["rejected"]) == (2, 1, 1)
    assert (first["file"], newest["number"]) == (file, 2)
    page = api.get(f"{A}/rejected?limit=2").json()
    rest = api.get(f"{A}/rejected?cursor={page['next_cursor']}").json()
    listed = [(r["receipt"], r["row"], r["essay_id"]) for r in page["rejected"] + rest["rejected"]]
    assert (listed, rest["next_cursor"]) == ([(1, 4, "2"), (2, 2, ".."), (2, 4, "1")], None)
    assert len(api.get(f"{A}/rejected?receipt=1").json()["rejected"]) == 1
    assert api.get(f"{A}/rejected?receipt=3").status_code == 404

    api.delete("/v1/essays/2")
    send(rows)
    assert "2" not in [row["essay_id"] for row in api.get(f"{A}/rejected").json()["rejected"]]


def test_corrected_columns_are_stored_on_request_and_nothing_is_scored_again(api, send, work):
    send([("id", "text", "class", "room"), (1, essay(0), "9A", "4"), (2, "", "9A", "4")])
    work()
    before = stored(api)
    corrected = [("id", "text", "class", "gender"), (1, essay(0), "9B", "f"), (2, "", "9A", "")]
    refused = send(corrected)
    assert tally(refused) == (0, 1, [2])
    assert "'class', 'gender'" in refused["rejected"][0]["reason"]
    assert stored(api) == before

    receipt = send(corrected, replace=True)
    assert (tally(receipt), receipt["updated"]) == ((0, 2, []), [{"row": 2, "essay_id": "1"}])
    assert stored(api) == [
        before[0] | {"input": {"class": "9B", "room": "4", "gender": "f"}},
        before[1],
    ]
    assert "gender" in api.get(f"{A}/results?format=csv").text
    assert send(corrected, replace=True)["updated"] == []


def test_a_repeated_id_never_overwrites_the_cells_of_its_first_row(api, send, any_chunking):
    rows = [("id", "text", "name"), (1, "Same.", "Al"), (1, "Same.", "Jo")]
    assert tally(send(rows, replace=True)) == (1, 0, [3])
    assert tally(send(rows, replace=True)) == (0, 1, [3])
    assert stored(api)[0]["input"] == {"name": "Al"}


def test_a_file_with_no_ids_that_has_grown_adds_only_its_new_rows(api, send, any_chunking):
    monday = [("class", "text"), ("9A", essay(0)), ("9A", ""), ("9A", ""), ("9B", essay(1))]
    assert tally(send(monday)) == (4, 0, [])
    ids = [result["essay_id"] for result in stored(api)]
    tuesday = [monday[0], ("9A", essay(2)), *monday[1:], ("9A", ""), ("9B", essay(0))]
    receipt = send(delimited(tuesday).replace("\n\n", "\r\n\r\n"))
    assert tally(receipt) == (3, 4, [])
    assert [row["essay_id"] for row in receipt["duplicates"]] == ids
    for again in (monday, tuesday, tuesday[:1] + tuesday[:0:-1]):
        assert send(again)["accepted"] == 0
    assert len(stored(api)) == 7


def test_a_mended_file_with_no_ids_scores_nothing_twice(api, send):
    rows = [["name", "text"], ["Al", essay(0)], ["Jo", ""], ["Kim", "a\0b"], ["Lee", essay(1)]]
    assert tally(send(rows)) == (3, 0, [4])
    rows[1][0], rows[2][0], rows[3][1] = "Alex", "Joan", essay(2)
    assert tally(send(rows)) == (1, 1, [2, 3])
    assert [row["row"] for row in send(rows, replace=True)["updated"]] == [2, 3]
    assert [result["input"]["name"] for result in stored(api)] == ["Alex", "Joan", "Lee", "Kim"]


def test_a_file_with_no_ids_whose_cells_were_trimmed_scores_nothing_twice(send):
    send([["text"], [f"\t{essay(0)} \n"], [essay(1)]])
    assert tally(send([["text"], [essay(0)], [f" {essay(1)}\n"]])) == (0, 2, [])


def test_a_copy_by_another_writer_in_a_later_wave_is_an_essay_of_its_own(send):
    send([("name", "text"), ("Al", essay(0)), ("Jo", "")])
    later = [("name", "text"), ("Kim", essay(0)), ("Lee", ""), ("Max", essay(1))]
    assert tally(send(later, replace=True)) == (3, 0, [])


def test_a_deleted_essay_does_not_come_back_in_a_file_that_has_grown(api, send):
    rows = [("text",), (essay(0),), (essay(1),)]
    send(rows)
    api.delete(f"/v1/essays/{stored(api)[0]['essay_id']}")
    assert tally(send([*rows, (essay(2),)])) == (1, 1, [2])


def test_a_list_with_no_ids_may_grow_too_and_its_numbers_pass_through_as_written(api):
    def post(count):
        rows = ",".join(
            f'{{"text": "Essay {n}.", "form": 1.10, "at": [1.50]}}' for n in range(count)
        )
        headers = {"Content-Type": "application/json"}
        return api.post(f"{A}/essays", content=f'{{"essays": [{rows}]}}', headers=headers).json()

    assert [tally(post(2)), tally(post(3))] == [(2, 0, []), (1, 2, [])]
    assert stored(api)[0]["input"] == {"form": "1.10", "at": "[1.50]"}


def test_no_essay_is_put_on_a_scale_that_is_not_its_prompts(api, send, work):
    rows = [("id", "prompt_id", "text"), (1, "pool", essay(0)), (2, " Po ol", essay(0))]
    rows += [(3, "pools", essay(0)), (4, "", essay(0))]
    receipt = send(rows, POOL)
    assert tally(receipt) == (3, 0, [4])
    assert "'pools' is not among the prompts given: 'pool'" in receipt["rejected"][0]["reason"]
    assert "Prompt 'Po ol' was taken as 'pool'." in receipt["notes"]
    assert tally(send(rows)) == (0, 3, [4])
    single = {"text": "Text.", "administration": "spring", "prompt_id": "cars"}
    assert "'cars'" in api.post("/v1/essays", json=single).json()["detail"]
    work()
    assert {(r["prompt_id"], r["scale"]["max_score"]) for r in stored(api)} == {("pool", 20)}
    exported = next(csv.DictReader(api.get(f"{A}/results?format=csv").text.splitlines()))
    assert [exported[f"scale_{name}"] for name in ("min", "max", "step")] == ["0", "20", "1"]


def test_a_rescore_forgives_the_spelling_of_stored_prompts_and_refuses_the_unknown(api, send, work):
    rows = [("id", "prompt_id", "text"), (1, "Pool", essay(0)), (2, "", essay(1))]
    send(rows)
    assert api.post(f"{A}/essays", json={"essays": [], "prompts": POOL}).status_code == 409
    refusal = api.post(f"{A}/rescore", json={"prompts": [{"prompt_id": "cars"}]})
    assert (refusal.status_code, "'Pool'" in refusal.json()["detail"]) == (409, True)
    for top in (20, 10):
        prompts = [POOL[0] | {"max_score": top}]
        assert api.post(f"{A}/rescore", json={"prompts": prompts}).status_code == 202
        work()
        assert [result["scale"]["max_score"] for result in stored(api)] == [top, top]
        assert tally(send(rows, prompts)) == tally(send(rows)) == (0, 2, [])


def test_a_file_with_no_essays_makes_no_administration(api, send):
    empty = api.post(f"{A}/essays", files={"file": ("e.csv", "id,text\n")})
    assert (empty.status_code, empty.json()["detail"]) == (422, "e.csv holds no essays.")
    assert tally(send([("id", "text"), (".", "Dot.")])) == (0, 0, [2])
    assert tally(api.post(f"{A}/essays", json={"essays": []}).json()) == (0, 0, [])
    assert api.get(A).status_code == 404
    api.post(f"{A}/essays", json={"essays": [], "prompts": POOL})
    assert api.get(A).json()["total"] == 0


def test_the_parts_of_a_submission_share_a_receipt_and_a_repeated_one_counts_once(api):
    submission = str(uuid.uuid4())
    for index in (0, 1, 1):
        part = {"submission": submission, "index": index, "rows": [10 * index, 10 * index + 1]}
        essays = [{"essay_id": index, "text": "Text."}, {"essay_id": "x"}]
        api.post(f"{A}/essays", json={"essays": essays, "part": part})
    (receipt,) = api.get(f"{A}/receipts").json()["receipts"]
    assert (receipt["accepted"], receipt["duplicate"], receipt["rejected"]) == (2, 0, 2)
    assert [row["row"] for row in api.get(f"{A}/rejected").json()["rejected"]] == [1, 11]
    assert api.post(f"{A}/essays", json={"essays": [], "part": part}).status_code == 422


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"essays": [{"text": "a"} {"text": "b"}]}', "Expecting ']' at character 27"),
        ('{"essays": [{"text": "a"},]}', "Expecting value"),
        ('{"essays": []} x', "Extra data"),
        ('{"essays": [], "essays": []}', "repeated field"),
        ('{"essays": [], "promts": []}', "'promts'"),
        ('{"essays": 3}', "Expected `array`"),
        ('{"essays": [], "prompts": [{"prompt_id": "a", "max": 4}]}', "unknown keys: 'max'"),
        ("{}", "missing required field `essays`"),
        ("", "is not JSON"),
    ],
)
def test_a_malformed_list_is_refused_with_its_cause(api, body, cause):
    reply = api.post(f"{A}/essays", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


def test_a_deleted_essay_is_named_in_no_receipt(api):
    for text in ("First.", "Second."):
        api.post(f"{A}/essays", files={"file": ("A. Writer.txt", text)})
    api.post(f"{A}/essays", json={"essays": [{"essay_id": "other", "text": "Text."}]})

    def kept():
        return api.get(f"{A}/receipts").text + api.get(f"{A}/rejected").text

    assert "A. Writer" in kept()
    api.delete("/v1/essays/A. Writer")
    assert "A. Writer" not in kept()
    assert len(api.get(f"{A}/rejected").json()["rejected"]) == 1


def test_writers_who_share_a_text_are_all_known_in_a_file_that_is_sorted_anew(send, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_ROWS", 2)
    monkeypatch.setattr(resent, "SPARE_CANDIDATES", 1)
    header, rows = ("class", "text"), [(f"9{letter}", essay(0)) for letter in "ABCDEFGH"]
    send([header, *rows])
    assert tally(send([header, *rows[::-1]])) == (0, 8, [])


@pytest.mark.parametrize("column", ["class", "prompt_id"])
def test_blanks_that_are_alike_do_not_hide_the_others_in_a_file_that_is_sorted_anew(
    send, monkeypatch, column
):
    monkeypatch.setattr(intake, "CHUNK_ROWS", 2)
    monkeypatch.setattr(resent, "SPARE_CANDIDATES", 1)
    header, rows = (column, "text"), [(cell, "I do not know.") for cell in "ABABABABAB"]
    send([header, *sorted(rows)])
    assert tally(send([header, *rows])) == (0, 10, [])
