import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select, text

from essaymark.system.downloads import server_programs
from essaymark_store import events, queue
from essaymark_store.tenants import DEFAULT
from tests.review.programme import SPRING, Programme, outcome

CHANGED = "essay.final_score_changed"


class Reader:
    """A program that follows the feed."""

    def __init__(self, api, headers=None):
        self.api, self.headers, self.cursor = api, headers, ""

    def events(self, **query):
        found, more = [], True
        while more:
            asked = {"cursor": self.cursor, **query}
            page = self.api.get("/v1/events", params=asked, headers=self.headers)
            page = page.raise_for_status().json()
            found += page["events"]
            self.cursor, more = page["next_cursor"], page["has_more"]
        return found

    def news(self, *fields, **query):
        listed = self.events(**query)
        return [(each["type"], *(each["data"][name] for name in fields)) for each in listed]


@pytest.fixture
def spring(api, call):
    return Programme(api, call)


@pytest.fixture
def feed(api):
    return Reader(api)


def keys_of(call):
    return call(lambda c: c.scalars(text("SELECT id FROM essays ORDER BY id")).all())


def test_results_and_concerns_come_with_their_ids_and_no_text(spring, feed):
    blank = outcome(status="unscorable")
    spring.score({"a": outcome(3.2), "b": outcome(4, "welfare"), "c": blank}, text="Zanzibar")
    listed = feed.events(limit=2)
    assert "Zanzibar" not in str(listed)
    assert [(each["type"], each["data"]["essay_id"]) for each in listed] == [
        ("essay.welfare", "b"),
        *(("essay.finished", name) for name in "abc"),
        ("administration.finished", None),
    ]
    assert listed[1]["data"] == {
        **{"tenant": "default", "administration": "spring", "run": 1, "essay_id": "a"},
        **{"revision": 1, "status": "scored", "final_score": 3, "final_basis": "machine"},
        **{"level": None, "counts": None},
    }
    assert listed[-1]["data"]["counts"] == {
        "scored": 2,
        "unscorable": 1,
        "failed": 0,
        "cancelled": 0,
    }
    assert feed.events() == []
    feed.cursor = listed[1]["cursor"]
    assert feed.events() == listed[2:]
    feed.cursor = ""
    assert feed.news("essay_id", type="essay.welfare") == [("essay.welfare", "b")]
    assert feed.cursor == listed[-1]["cursor"]


def test_each_way_that_a_final_score_moves_gives_one_event(api, spring, feed):
    def moves(reply=None):
        assert reply is None or reply.is_success, reply.text
        return [each[1:] for each in feed.news("final_score", "final_basis", type=CHANGED)]

    rating = {"essay_id": "a", "rater": "ann", "reason": "Slip"}
    spring.score({"a": outcome(4)})
    assert moves() == []
    assert moves(spring.post("rescore")) == []
    spring.finish({"a": outcome(5)})
    assert moves() == [(5, "machine")]
    spring.policy(kind="contributory")
    assert moves() == [(None, "awaiting_rater")]
    spring.rate(("a", "ann", 4))
    assert moves() == [(4.5, "combined")]
    assert moves(spring.post("ratings/correct", **rating, score=6)) == [(5.5, "combined")]
    assert moves(spring.post("ratings/void", **rating)) == [(None, "awaiting_rater")]
    spring.policy(kind="machine")
    assert moves() == [(5, "machine")]
    assert moves(spring.override("a", 2)) == [(2, "override")]
    assert moves(spring.override("a", 2)) == []
    assert moves(spring.override("a", None)) == [(5, "machine")]
    spring.submit(["a"], text="Second thoughts", replace=True)
    assert moves() == [(None, None)]
    spring.finish({"a": outcome(3)})
    assert moves() == [(3, "machine")]


def test_a_cancelled_rescore_finishes_the_administration_with_its_earlier_run(spring, feed):
    spring.score({"a": outcome(4)})
    spring.post("rescore").raise_for_status()
    feed.events()
    spring.post("cancel").raise_for_status()
    counts = {"scored": 1, "unscorable": 0, "failed": 0, "cancelled": 0}
    assert feed.news("run", "counts") == [("administration.finished", 1, counts)]


def test_each_concern_gives_one_event(spring, feed):
    spring.score({"a": outcome(4, "welfare"), "b": outcome()})
    spring.post("rescore").raise_for_status()
    spring.finish({"a": outcome(4, "welfare"), "b": outcome()})
    for _ in range(2):
        spring.post("concerns", essay_id="b", note="Worrying").raise_for_status()
    assert [name for _, name in feed.news("essay_id", type="essay.welfare")] == ["a", "b"]


def test_an_event_is_undone_with_its_cause(engine, call, spring, feed):
    spring.submit(["a"])
    run = call.run("spring")
    (leased,) = call(queue.claim, run, "lease", seconds=60, most=1, most_bytes=100)
    with engine.connect() as connection:
        queue.finish(connection, run, "lease", [queue.failure(run, leased, "worker_lost", "")])
        assert feed.events() == []
        connection.rollback()
    assert feed.events() == []
    for _ in range(2):
        call(queue.finish, run, "lease", [queue.failure(run, leased, "worker_lost", "")])
    assert feed.news("status") == [("essay.finished", "failed"), ("administration.finished", None)]


def test_an_administration_finishes_whenever_nothing_is_left_and_only_then(api, spring, feed):
    finished = [("administration.finished", 1)]
    spring.submit(["a", "b"])
    spring.submit(["a", "b"], text="Second thoughts", replace=True)
    api.delete("/v1/essays/a").raise_for_status()
    assert feed.events() == []
    for _ in range(2):
        api.post(f"{SPRING}/cancel").raise_for_status()
    assert feed.news("run") == finished
    spring.submit(["c"])
    api.delete("/v1/essays/c").raise_for_status()
    assert feed.news("run") == finished
    spring.submit(["d"])
    api.post(f"{SPRING}/rescore").raise_for_status()
    assert feed.events() == []
    spring.finish(dict.fromkeys("bd", outcome()))
    assert feed.news("run")[-1] == ("administration.finished", 2)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.permutations([*range(4), *range(4), "read", "read", "read"]))
def test_the_feed_misses_nothing_in_whatever_order_transactions_commit(
    engine, call, spring, feed, monkeypatch, steps
):
    monkeypatch.setattr(events, "PUBLISHED_AT_ONCE", 2)
    spring.submit(["0", "1", "2", "3"])
    run, keys = call.run("spring"), keys_of(call)
    writers, committed, seen = {}, [], []
    for step in [*steps, "read"]:
        if step == "read":
            seen += [int(name) for _, name in feed.news("essay_id", limit=1)]
            assert sorted(seen) == sorted(committed)
        elif step in writers:
            with writers[step] as connection:
                connection.commit()
            committed.append(step)
        else:
            writers[step] = engine.connect()
            events.record(writers[step], run, CHANGED, [keys[step]])


def test_a_long_transaction_holds_nothing_back(engine, call, spring, feed):
    spring.submit(["slow"])
    with engine.begin() as long_one:
        events.record(long_one, call.run("spring"), CHANGED, keys_of(call))
        spring.finish({"slow": outcome()})
        assert feed.news() == [("essay.finished",), ("administration.finished",)]
    assert feed.news() == [(CHANGED,)]


def test_a_cursor_from_after_a_backup_misses_nothing_after_its_restore(
    prepared_url, call, spring, feed, tmp_path
):
    def run(program, *arguments):
        subprocess.run([server_programs() / program, "-d", prepared_url, *arguments], check=True)

    spring.score({"kept": outcome()})
    feed.events()
    ours = ("events", "events_id_seq", "feeds")
    run("pg_dump", "-Fc", "--data-only", *(f"-t{name}" for name in ours), "-f", tmp_path / "dump")
    spring.score(dict.fromkeys(["lost-1", "lost-2", "lost-3"], outcome()))
    lost = {each["id"] for each in feed.events()}
    call(lambda c: c.execute(text("TRUNCATE events, feeds CASCADE")))
    run("pg_restore", tmp_path / "dump")
    spring.score({"new": outcome()})
    listed = feed.events()
    assert [each["data"]["essay_id"] for each in listed] == ["new", None]
    assert not lost & {each["id"] for each in listed}


def test_events_go_with_their_essay_and_their_administration(api, call, spring, feed):
    spring.score(dict.fromkeys("abc", outcome()))
    feed.cursor = feed.events()[0]["cursor"]
    for name in "ab":
        api.delete(f"/v1/essays/{name}").raise_for_status()
    assert feed.news("essay_id", limit=1) == [
        ("essay.finished", "c"),
        ("administration.finished", None),
    ]
    api.delete(SPRING).raise_for_status()
    assert call(lambda c: c.scalar(select(func.count()).select_from(events.events))) == 0
    spring.score({"d": outcome()})
    assert feed.news("essay_id")[0] == ("essay.finished", "d")


def test_a_tenant_has_its_own_feed_and_is_erased_with_it(api, call, spring, feed, work):
    key = api.post("/v1/keys", json={"name": "it", "role": "admin", "tenant": "hill"}).json()
    hill = Reader(api, {"Authorization": f"Bearer {key['secret']}"})
    api.post("/v1/webhooks", json={"url": "http://127.0.0.1/", "tenant": "hill"}).raise_for_status()
    spring.score({"ours": outcome()})
    api.post(
        f"{SPRING}/essays", json={"essays": [{"essay_id": 1, "text": ""}]}, headers=hill.headers
    )
    work()
    assert {each[1:] for each in hill.news("tenant", "essay_id")} == {("hill", "1"), ("hill", None)}
    assert [name for _, name in feed.news("essay_id")] == ["ours", None]
    api.delete("/v1/tenants/hill").raise_for_status()
    left = """SELECT tenant_id FROM events UNION SELECT tenant_id FROM feeds
        UNION SELECT tenant_id FROM webhooks UNION SELECT 0 FROM deliveries"""
    assert call(lambda c: c.scalars(text(left)).all()) == [DEFAULT]


def test_the_feed_refuses_what_it_cannot_honour(api, spring):
    for query in ("since=2026-01-01", "cursor=2026-01-01", f"cursor={2**53}", "type=essay.done"):
        assert api.get(f"/v1/events?{query}").status_code == 422
    assert api.get("/v1/events", headers=spring.key("ann")).status_code == 403
    empty = api.get("/v1/events", headers=spring.key("sis", "client")).json()
    assert empty == {"events": [], "next_cursor": "0", "has_more": False}
