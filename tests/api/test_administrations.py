import csv
import gzip
import io
import json

import pytest

from essaymark.files import json_rows
from essaymark_api import essay_lists
from tests.service import example_texts

A = "/v1/administrations/a"
FILE = b"essay_id,text,school\n007,First.,Hill\n008,Second.,=1+1\n007,Other.,Hill\n"


def listed(count):
    return {"essays": [{"essay_id": f"e{n}", "text": f"Essay {n}."} for n in range(count)]}


def tally(reply):
    assert reply.status_code == 202, reply.text
    receipt = reply.json()
    return receipt["accepted"], receipt["duplicate"], [row["row"] for row in receipt["rejected"]]


@pytest.mark.parametrize("odd", ["a \ud800 b", "a\0b"], ids=["surrogate", "NUL"])
def test_each_bad_row_of_a_list_is_rejected_alone(api, work, odd):
    essays = [
        {"essay_id": 1, "text": example_texts()[0], "school": "Hill", "grade": 8},
        {"essay_id": "2", "text": odd},
        {"essay_id": "3"},
        "text",
        {"essay_id": "5", "text": "Text.", "columns": {odd: "name"}},
        {"essay_id": odd, "text": "Text."},
        {"text": ""},
    ]
    sent = {
        "content": json.dumps({"essays": essays}),
        "headers": {"Content-Type": "application/json"},
    }
    assert tally(api.post(f"{A}/essays", **sent)) == (2, 0, [2, 3, 4, 5, 6])
    assert tally(api.post(f"{A}/essays", **sent)) == (0, 2, [2, 3, 4, 5, 6])
    work()
    first, blank = map(json.loads, api.get(f"{A}/results?format=jsonl").iter_lines())
    assert (first["status"], first["input"]) == ("scored", {"school": "Hill", "grade": "8"})
    assert blank["status"] == "unscorable"


def test_a_list_too_long_for_memory_is_read_from_disk(api, monkeypatch):
    monkeypatch.setattr(essay_lists, "KEPT_IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(json_rows, "MAX_VALUE_CHARACTERS", 100)
    assert tally(api.post(f"{A}/essays", json=listed(50))) == (50, 0, [])


@pytest.mark.parametrize(
    "upload",
    [{"files": {"file": ("e.csv", FILE)}}, {"content": FILE}, {"content": gzip.compress(FILE)}],
    ids=["form", "body", "gzip"],
)
def test_a_file_is_accepted_however_it_is_sent(api, upload):
    assert tally(api.post(f"{A}/essays", **upload)) == (2, 0, [4])
    exported = list(
        csv.DictReader(io.StringIO(api.get(f"{A}/results?format=csv").text.lstrip("\ufeff")))
    )
    assert [(row["essay_id"], row["status"]) for row in exported] == [
        ("007", "queued"),
        ("008", "queued"),
    ]
    assert [row["school"] for row in exported] == ["Hill", "'=1+1"]


def test_a_form_may_name_columns_and_bring_prompts(api, work):
    file = io.StringIO()
    csv.writer(file).writerows([["who", "task", "words"], ["Ann", "arts", example_texts()[0]]])
    prompts = json.dumps([{"prompt_id": "arts", "min_score": 0, "max_score": 60}])
    form = {"file": ("e.csv", file.getvalue()), "prompts": ("p.json", prompts)}
    fields = {"id": ["who", "task"], "text": "words"}
    assert tally(api.post(f"{A}/essays?prompt=task", files=form, data=fields)) == (1, 0, [])
    work()
    assert api.get("/v1/essays/Ann:arts").json()["scale"]["max_score"] == 60


def test_a_misspelt_option_is_refused_rather_than_ignored(api):
    assert api.post(f"{A}/essays?modle=ours", json=listed(1)).status_code == 422
    assert api.post(f"{A}/essays", json={**listed(1), "modle": "ours"}).status_code == 422
    assert api.post(f"{A}/essays", files={"file": FILE}, data={"modle": "ours"}).status_code == 422


def test_a_lookup_keeps_the_order_asked_for(api):
    api.post(f"{A}/essays", json=listed(3))
    wanted = {"essay_ids": ["e2", "absent", "e0", "e2"]}
    found = api.post(f"{A}/results/lookup?wait=0.01", json=wanted).json()["results"]
    assert [result and result["essay_id"] for result in found] == ["e2", None, "e0", "e2"]


def test_status_follows_an_administration_to_its_end(api, work):
    api.post(f"{A}/essays", json=listed(4))
    waiting = api.get(A).json()
    assert (waiting["total"], waiting["done"], waiting["seconds_left"]) == (4, False, None)
    assert api.post(f"{A}/cancel").json()["essays"] == 4
    assert work() == 0
    assert api.post("/v1/essays/e0/retry").json()["essays"] == 1
    assert api.post("/v1/essays/e0/retry").status_code == 409
    assert api.post(f"{A}/retry").json()["essays"] == 3
    work()
    ended = api.get(A).json()
    assert (ended["counts"]["unscorable"], ended["done"], ended["seconds_left"]) == (4, True, 0)
    assert ended["essays_per_second"] > 0
    assert api.delete(A).json()["essays"] == 4
    assert api.get(A).status_code == api.get("/v1/essays/e0").status_code == 404


def test_administrations_are_listed_newest_first(api):
    for name in "abc":
        api.post(f"/v1/administrations/{name}/essays", json=listed(1))
    first = api.get("/v1/administrations?limit=2").json()
    rest = api.get(f"/v1/administrations?limit=2&cursor={first['next_cursor']}").json()
    assert [each["name"] for each in first["administrations"] + rest["administrations"]] == [*"cba"]
    assert rest["next_cursor"] is None


def test_an_ordinary_status_has_only_the_reasons_that_the_released_client_knows(api, work):
    api.post("/v1/essays", json={"text": "", "administration": "spring"}).raise_for_status()
    work()
    queue = api.get("/v1/administrations/spring").json()["review"]["queue"]
    assert [*queue] == ["welfare", "flagged", "discrepancy", "uncertain", "sample", "first_rating"]


@pytest.mark.parametrize(
    ("after", "status"),
    [("", 202), (', "prompts": [{"prompt_id": "p"}]', 202), (', "promts": []', 422)],
)
def test_nothing_after_a_long_list_is_passed_over(api, monkeypatch, after, status):
    monkeypatch.setattr(essay_lists, "KEPT_IN_MEMORY_BYTES", 100)
    essays = ", ".join(f'{{"text": "Essay {n}.", "prompt_id": "P"}}' for n in range(5))
    body, json = f'{{"essays": [{essays}]{after}}}', {"Content-Type": "application/json"}
    reply = api.post("/v1/administrations/long/essays", content=body, headers=json)
    assert (reply.status_code, "taken as 'p'" in reply.text) == (status, "prompts" in after)
    assert api.get("/v1/administrations/long").json().get("total") == (5 if status == 202 else None)
