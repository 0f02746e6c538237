"""A worker whose Postgres is full or set up wrongly, or whose processes freeze."""

import multiprocessing
import os
import signal
import time

import pytest
import structlog
from sqlalchemy import text
from sqlalchemy.exc import OperationalError
from structlog.testing import capture_logs

from essaymark.system.settings import Settings
from essaymark_store import intake, queue, status
from essaymark_store.broker import Broker
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from essaymark_worker import app, supervision, sweeper
from essaymark_worker.batches import BatchWorker
from essaymark_worker.scorers import ScorerCache
from tests.service import rows

# As on a disk that is all but full: a lease fits, and a result does not.
NO_ROOM_FOR_RESULTS = """
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
CREATE TRIGGER no_room BEFORE UPDATE ON results FOR EACH ROW
WHEN (NEW.status IN ('scored', 'unscorable')) EXECUTE FUNCTION no_room();
"""


def test_an_outage_of_any_length_uses_up_no_tries(call, engine, work, redis_url, tmp_path_factory):
    broker = Broker(redis_url)
    scorers = ScorerCache(engine, tmp_path_factory.getbasetemp() / "knowledge")
    impatient = BatchWorker(engine, broker, scorers, lease_seconds=0)
    call(intake.submit, DEFAULT, "a", rows(2), Terms())
    call(lambda connection: connection.execute(text(NO_ROOM_FOR_RESULTS)))
    try:
        for turn in range(2 * queue.MAX_ATTEMPTS):
            with pytest.raises(OperationalError):
                impatient.take_turn(f"lease-{turn}")
            sweeper.sweep(engine, broker)
    finally:
        call(lambda connection: connection.execute(text("DROP FUNCTION no_room CASCADE")))
        broker.close()
    assert call(lambda c: c.scalar(text("SELECT max(attempts) FROM results"))) == 0
    assert work() == 2
    assert call(status.of, call.run("a")).counts["failed"] == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda url: url.replace("@", "-mistyped@"), "password authentication failed"),
        (lambda url: f"{url}_absent", "does not exist"),
        (lambda url: f"{url}?sslmode=verify-full", "SSL"),
        (lambda url: url, "schema is missing"),
    ],
    ids=["password", "database", "TLS", "unmigrated"],
)
def test_a_waiting_worker_says_why(empty_database_url, redis_url, monkeypatch, spoil, cause):
    def give_up(seconds):
        raise TimeoutError

    worker = app.ScoringWorker(
        Settings(database_url=spoil(empty_database_url), redis_url=redis_url)
    )
    monkeypatch.setattr(app.time, "sleep", give_up)
    monkeypatch.setattr(app, "log", structlog.get_logger())
    with capture_logs() as logged, pytest.raises(TimeoutError):
        worker._wait_for_starter()
    assert cause in logged[0]["cause"]
    assert "mistyped" not in str(logged)


def test_the_watchdog_kills_a_frozen_process_and_spares_a_busy_one(monkeypatch):
    monkeypatch.setattr(supervision, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(supervision, "MIN_PATIENCE_SECONDS", 0)
    dog = supervision.Watchdog(patience_seconds=1.5)

    def child():
        dog.start_heartbeat()
        time.sleep(600)

    busy, frozen = (multiprocessing.get_context("fork").Process(target=child) for _ in range(2))
    busy.start()
    frozen.start()
    try:
        os.kill(frozen.pid, signal.SIGSTOP)
        while frozen.is_alive():
            dog.look([busy.pid, frozen.pid])
            time.sleep(supervision.LOOK_SECONDS)
        assert (frozen.exitcode, busy.exitcode) == (-signal.SIGKILL, None)
    finally:
        busy.kill()
        frozen.kill()
