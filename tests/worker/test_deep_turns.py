import platform
import time
from itertools import count

import psutil
import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from essaymark.analysis.pretrained.encoder import Encoder
from essaymark.files import EssayRow
from essaymark.model import Model
from essaymark.records.essays import Essay
from essaymark_store import control, intake, models, results, tables
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from essaymark_worker import batches, scorers
from tests.service import example_texts, rows


@pytest.fixture
def submit_deep(call):
    call(models.add, DEFAULT, "deep", replace(Model.read(), deep=True).to_bytes())

    def submit(texts):
        essays = [EssayRow(n, Essay(f"d{n}", text), {}) for n, text in enumerate(texts, 1)]
        call(intake.submit, DEFAULT, "deep", essays, Terms(model="deep"))

    return submit


def stored(call, name):
    return [entry.result for entry in call(results.page, call.run(name), 100)[0]]


def work_until_done(work, essays):
    deadline = time.monotonic() + 300
    while (essays := essays - work()) and time.monotonic() < deadline:
        time.sleep(0.1)


def test_a_long_deep_essay_keeps_its_lease_and_gives_way_to_a_fast_one(
    encoder, call, work, submit_deep, monkeypatch
):
    states, windows, ends, fast = Encoder.states, count(), [], []

    def watched(self, ids):
        if stored(call, "deep")[0].status == "queued":  # The scorer is warming up.
            return states(self, ids)
        if next(windows) == 0:
            call(intake.submit, DEFAULT, "fast", rows(1), Terms(model="starter"))
        ends.append(call(lambda c: c.scalar(select(func.max(tables.results.c.lease_ends_at)))))
        fast.append(stored(call, "fast")[0].status)
        return states(self, ids)

    monkeypatch.setattr(Encoder, "states", watched)
    monkeypatch.setattr(batches, "HEARTBEAT_SECONDS", 0)
    submit_deep([max(example_texts(), key=len)])
    work_until_done(work, 1)
    assert stored(call, "deep")[0].status == "scored"
    assert fast[:2] == ["queued", "unscorable"]
    assert ends == sorted(set(ends))


def test_fast_essays_are_scored_while_the_weights_are_on_their_way(
    call, work, submit_deep, monkeypatch
):
    def wait(self):
        raise scorers.NotReadyError

    monkeypatch.setattr(scorers.Preparation, "check", wait)
    submit_deep(example_texts()[:1])
    call(intake.submit, DEFAULT, "fast", rows(2), Terms(model="starter"))
    assert work() == 2
    assert stored(call, "deep")[0].status == "queued"


def test_without_the_weights_essays_fail_with_the_remedy_and_a_retry_scores_them(
    encoder, call, work, submit_deep, monkeypatch, tmp_path
):
    monkeypatch.setattr(scorers, "REFUSAL_SECONDS", 0)
    submit_deep(example_texts()[:1])
    with monkeypatch.context() as patch:
        patch.setenv("ESSAYMARK_ENCODERS", str(tmp_path))
        work_until_done(work, 1)
    (result,) = stored(call, "deep")
    assert (result.status, result.reason, result.score) == ("failed", "model_unusable", None)
    assert "essaymark encoders" in result.notes[0] and "essaymark retry" in result.notes[0]
    call(control.retry, call.run("deep"), "tester")
    work_until_done(work, 1)
    assert stored(call, "deep")[0].status == "scored"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc keeps freed memory.")
def test_memory_that_a_batch_has_freed_goes_back_to_the_system():
    blocks = [b"x" * 50_000 for _ in range(2_000)]
    del blocks[:-1]
    before = psutil.Process().memory_info().rss
    batches.give_back_memory()
    assert before - psutil.Process().memory_info().rss > 50e6
