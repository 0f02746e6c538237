from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import msgspec
import pytest

from essaymark import Essay, Result, Scorer
from essaymark_api import waiting
from tests.real_stack import until
from tests.service import example_texts, model_file

AWKWARD_IDS = ["007", "a/b", "a/history", "<b>&amp;</b>", "50%25", "a b+c?d#e", "é/字", "/", "x/"]


def test_an_essay_is_queued_then_scored_exactly_as_without_the_service(api, work):
    text = example_texts()[0]
    sent = api.post("/v1/essays", json={"text": text, "essay_id": 17})
    assert (sent.status_code, sent.json()["status"]) == (202, "queued")
    assert work() == 1
    polled = msgspec.json.decode(api.get(sent.headers["Location"]).content, type=Result)
    assert (polled.status, polled.revision, polled.final_score) == ("scored", 1, polled.score)
    service_only = dict.fromkeys(("administration", "revision", "final_score", "final_basis"))
    assert [msgspec.structs.replace(polled, **service_only)] == Scorer().score([Essay("17", text)])


def test_any_id_can_be_polled(api):
    for essay_id in [*AWKWARD_IDS, "..."]:
        body = {"text": "Text.", "essay_id": essay_id, "administration": "100%/spring"}
        assert api.get(api.post("/v1/essays", json=body).headers["Location"]).is_success
    for essay_id in AWKWARD_IDS:
        path = f"/v1/essays/{quote(essay_id, safe='')}"
        assert api.get(path).json()["essay_id"] == essay_id
        assert api.get(f"{path}/history").json()["revisions"][0]["text"] == "Text."
    assert api.get("/v1/essays/a/b").json()["essay_id"] == "a/b"
    assert api.get("/v1/essays/7").status_code == 404
    assert api.get("/v1/administrations/100%25%2Fspring").json()["total"] == len(AWKWARD_IDS) + 1


def test_an_id_in_two_administrations_needs_one_named(api):
    for name in ("spring", "autumn"):
        api.post("/v1/essays", json={"text": name, "essay_id": "1", "administration": name})
    ambiguous = api.get("/v1/essays/1")
    assert ambiguous.status_code == 409
    assert "'autumn', 'spring'" in ambiguous.json()["detail"]
    assert api.get("/v1/essays/1?administration=autumn").json()["administration"] == "autumn"


def test_a_changed_essay_is_refused_unless_it_replaces_the_old(api):
    api.post("/v1/essays", json={"text": "Old.", "essay_id": "1"})
    assert api.post("/v1/essays", json={"text": "Old.", "essay_id": "1"}).status_code == 202
    changed = {"text": "New.", "essay_id": "1"}
    assert api.post("/v1/essays", json=changed).status_code == 409
    assert api.post("/v1/essays?replace=true", json=changed).json()["revision"] == 2


@pytest.mark.parametrize(("ending", "status"), [("score", "unscorable"), ("cancel", "cancelled")])
def test_a_held_reply_is_released_by_a_notice(api, work, monkeypatch, ending, status):
    monkeypatch.setattr(waiting, "LOOK_ANYWAY_SECONDS", 3600)
    monkeypatch.setattr(waiting, "MAX_WAIT_SECONDS", 3600)
    body = {"text": "", "essay_id": "1", "administration": "a"}
    with ThreadPoolExecutor() as pool:
        held = pool.submit(api.post, "/v1/essays?wait=3600", json=body)
        until(lambda: api.get("/v1/essays/1?wait=0.05").json()["status"] == "queued")
        assert not held.done()
        work() if ending == "score" else api.post("/v1/administrations/a/cancel")
        assert held.result().json()["status"] == status


def test_rescoring_keeps_the_earlier_results(api, work):
    essay = {"text": example_texts()[0], "essay_id": "1", "administration": "a"}
    api.post("/v1/essays", json=essay)
    work()
    before = api.get("/v1/essays/1").json()
    added = api.post("/v1/models?name=ours", content=model_file())
    assert added.status_code == 201
    assert api.post("/v1/administrations/a/rescore", json={"model": "ours"}).json()["essays"] == 1
    assert api.get("/v1/essays/1").json()["status"] == "queued"
    work()
    assert api.get("/v1/essays/1").json()["versions"]["model"] == added.json()["version"]
    assert api.get("/v1/administrations/a/results?run=1").json()["results"] == [before]
    history = api.get("/v1/essays/1/history").json()["results"]
    assert [(past["model"], past["current"]) for past in history] == [
        ("starter", False),
        ("ours", True),
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (rb'{"text": "a\u0000b"}', "NUL"),
        (rb'{"text": "a \ud800 b"}', "surrogate"),
        (b'{"text": "%b"}' % (b"a" * 100_001), "100,000"),
        (b'{"text": "a", "essay_id": " "}', "empty"),
        (b'{"text": "a", "promt_id": "p"}', "promt_id"),
        (b'{"text": "a", "administration": ".."}', "cannot be named"),
        (b'{"text": "\xff"}', "UTF-8"),
        (b"{}", "`text`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_essay_that_cannot_be_accepted_is_told_why(api, body, cause):
    refusal = api.post("/v1/essays", content=body)
    assert refusal.headers["Content-Type"] == "application/problem+json"
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    assert api.get("/v1/administrations").json()["administrations"] == []
