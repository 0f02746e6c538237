from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from essaymark.errors import NotFoundError
from essaymark.files import EssayRow, Rejection
from essaymark.records.essays import Essay
from essaymark_store import control, deletion, essays, events, intake, status, tables
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from essaymark_worker import sweeper
from tests.service import example_texts, rows

NOT_ABOUT_ESSAYS = ("pair", "extraction", "model", "sessions", "tombstones", "tenants")


def row_counts(connection):
    return {
        name: connection.scalar(select(func.count()).select_from(table))
        for name, table in tables.metadata.tables.items()
        if not name.startswith(NOT_ABOUT_ESSAYS)
    }


@pytest.fixture
def revised_and_rescored(call, work):
    for text in example_texts()[:2]:
        row = EssayRow(1, Essay("gone", text), {"school": "Hill"})
        call(intake.submit, DEFAULT, "a", [row], Terms(replace=True))
        work()
    call(control.rescore, call.run("a"), Terms())
    work()


def test_deleting_an_essay_leaves_no_row_about_it(call, revised_and_rescored):
    assert call(row_counts)["results"] == 3
    call(deletion.delete_essay, call.run("a"), "gone")
    left = {name for name, count in call(row_counts).items() if count}
    assert left <= {"actions", "administrations", "events", "receipts", "runs", "tallies"}
    feed = call(events.page, DEFAULT, after=0, limit=100).events
    assert {event.type for event in feed} == {"administration.finished"}
    after = call(status.of, call.run("a"))
    assert after.total == after.review.waiting == sum(d.essays for d in after.distribution) == 0


def test_deleting_an_administration_leaves_nothing_and_frees_its_name(call, revised_and_rescored):
    assert call(deletion.delete_administration, call.run("a")) == 1
    assert not any(call(row_counts).values())
    assert (
        call(
            intake.submit, DEFAULT, "a", [EssayRow(1, Essay("gone", "New."), {})], Terms()
        ).accepted
        == 1
    )


def test_a_deleted_essay_does_not_come_back_with_its_file(call):
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    call(deletion.delete_essay, call.run("a"), "e2")
    (rejected,) = call(intake.submit, DEFAULT, "a", rows(3), Terms(replace=True)).rejected
    assert (rejected.row, "deleted" in rejected.reason) == (2, True)
    call(deletion.delete_administration, call.run("a"))
    assert call(intake.submit, DEFAULT, "a", rows(3), Terms()).accepted == 2
    assert call(intake.submit, DEFAULT, "b", rows(3), Terms()).accepted == 3


def test_retention_deletes_only_what_was_last_revised_long_ago(call, engine, monkeypatch):
    monkeypatch.setattr(deletion, "EXPIRED_AT_ONCE", 2)
    call(intake.submit, DEFAULT, "ended", rows(3), Terms())
    call(intake.submit, DEFAULT, "going", rows(5), Terms())
    long_ago = func.now() - timedelta(days=40)
    call(lambda c: c.execute(update(tables.essays).values(submitted_at=long_ago)))
    call(lambda c: c.execute(update(tables.administrations).values(created_at=long_ago)))
    call(intake.submit_one, DEFAULT, Essay("e1", "Revised."), "going", Terms(replace=True))

    assert sweeper.delete_expired(engine, 50) == 0
    assert sweeper.delete_expired(engine, 30) == 7
    assert len(call(essays.history, DEFAULT, "e1", None).revisions) == 2
    assert call(status.of, call.run("going")).total == 1
    with pytest.raises(NotFoundError):
        call(status.of, call.run("ended"))


def test_retention_deletes_old_receipts_with_the_ids_that_they_rejected(call, engine):
    def send(name):
        wave = [*rows(1, name), Rejection(2, "it has no text", f"rejected {name}", None, {})]
        call(intake.submit, DEFAULT, "going", wave, Terms())

    send("old")
    long_ago = func.now() - timedelta(days=40)
    call(lambda c: c.execute(update(tables.essays).values(submitted_at=long_ago)))
    call(lambda c: c.execute(update(tables.administrations).values(created_at=long_ago)))
    call(lambda c: c.execute(update(tables.receipts).values(received_at=long_ago)))
    send("new")
    assert sweeper.delete_expired(engine, 30) == 1
    kept = call(lambda c: c.scalars(select(tables.receipt_rows.c.essay_id)).all())
    assert kept == ["rejected new"]


def test_an_open_concern_stops_every_deletion_that_is_not_forced(api, call):
    secret = api.post("/v1/keys", json={"name": "k", "role": "admin", "tenant": "n"}).json()
    north = {"Authorization": f"Bearer {secret['secret']}"}
    for name in "abcd":
        essay = {"essay_id": name, "text": "Words.", "administration": "all"}
        api.post("/v1/essays", json=essay, headers=north)
    for name in "ab":
        api.post("/v1/administrations/all/concerns", json={"essay_id": name}, headers=north)
    for path, key in (("essays/a", north), ("administrations/all", north), ("tenants/n", None)):
        refusal = api.delete(f"/v1/{path}", headers=key)
        assert (refusal.status_code, "welfare" in refusal.text) == (409, True)
    assert api.get("/v1/administrations/all", headers=north).json()["counts"]["queued"] == 4
    assert api.delete("/v1/essays/c", headers=north).status_code == 200
    assert api.delete("/v1/essays/a?force=true", headers=north).status_code == 200
    assert api.delete("/v1/tenants/n?force=true").json()["essays"] == 2


def test_retention_waits_for_a_concern_to_be_closed(api, call, engine, monkeypatch):
    monkeypatch.setattr(deletion, "EXPIRED_AT_ONCE", 1)
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    api.post("/v1/administrations/a/concerns", json={"essay_id": "e1"})
    call(intake.submit_one, DEFAULT, Essay("e1", "Revised."), "a", Terms(replace=True))
    long_ago = func.now() - timedelta(days=40)
    call(lambda c: c.execute(update(tables.essays).values(submitted_at=long_ago)))
    call(lambda c: c.execute(update(tables.administrations).values(created_at=long_ago)))
    assert sweeper.delete_expired(engine, 30) == 2
    assert call(deletion.past_retention, 30) == []
    api.post("/v1/administrations/a/concerns/close", json={"essay_id": "e1", "note": "Referred."})
    assert sweeper.delete_expired(engine, 30) == 1
