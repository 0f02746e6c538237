"""A real worker process, left to find its work in Postgres with nothing in Redis to wake it."""

import subprocess
import sys
from datetime import timedelta

from sqlalchemy import func, update

from essaymark.files import EssayRow
from essaymark.records.essays import Essay
from essaymark_store import intake, queue, runs, status, tables
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.real_stack import User, until
from tests.service import example_texts, rows


def test_a_worker_recovers_compares_and_deletes_unasked(
    call, prepared_url, redis_url, tmp_path_factory, monkeypatch
):
    call(intake.submit, DEFAULT, "expired", rows(1), Terms())
    long_ago = func.now() - timedelta(days=2)
    call(lambda c: c.execute(update(tables.essays).values(submitted_at=long_ago)))
    call(lambda c: c.execute(update(tables.administrations).values(created_at=long_ago)))
    copies = [EssayRow(1, Essay(essay_id, example_texts()[0]), {}) for essay_id in "xy"]
    call(intake.submit, DEFAULT, "a", copies, Terms())
    call(queue.claim, call.run("a"), "of the dead", seconds=0, most=1, most_bytes=1)
    monkeypatch.setattr(status, "MAX_COMPARED_ON_DEMAND", 0)

    home = tmp_path_factory.getbasetemp()
    user = User(home, database_url=prepared_url, redis_url=redis_url, retention_days=1)
    ready = tmp_path_factory.mktemp("worker") / "ready"
    command = [sys.executable, "-m", "essaymark_worker", "--processes=1", f"--ready-file={ready}"]
    with subprocess.Popen(command, env=user.environment) as worker:
        try:
            until(lambda: worker.poll() or call(status.of, call.run("a")).done)
            assert call(status.of, call.run("a")).counts["scored"] == 2
            call(lambda c: c.execute(update(tables.runs).values(compared_at=long_ago)))
            until(lambda: not call(status.of, call.run("a")).near_duplicates_pending)
            until(lambda: call(runs.find, DEFAULT, "expired") is None)
            touched_at = until(lambda: ready.exists() and ready.stat().st_mtime)
            until(lambda: ready.stat().st_mtime > touched_at)
        finally:
            worker.terminate()
    assert call(status.of, call.run("a")).near_duplicates == (("x", "y"),)
    assert worker.returncode == 0
