from types import SimpleNamespace

from msgspec.structs import replace

from essaymark.errors import ModelError
from essaymark.files import EssayRow
from essaymark.records.essays import Essay
from essaymark.records.prompts import Level, Prompt
from essaymark.scorer import Scorer
from essaymark_store import control, intake, results
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from essaymark_worker import batches
from tests.service import example_texts, rows


def stored(call, name):
    page, _ = call(results.page, call.run(name), 100)
    return [entry.result for entry in page]


def test_an_essay_that_our_code_trips_on_fails_without_its_neighbours(call, work, monkeypatch):
    score = Scorer.score_measured
    monkeypatch.setattr(
        Scorer,
        "score_measured",
        lambda self, essay, *found: 1 / 0 if essay.essay_id == "e2" else score(self, essay, *found),
    )
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    assert work() == 3
    assert [result.status for result in stored(call, "a")] == ["unscorable", "failed", "unscorable"]


def test_a_run_whose_model_the_engine_refuses_fails_with_the_reason(call, work, monkeypatch):
    def refuse(*arguments):
        raise ModelError("Train it again.")

    monkeypatch.setattr("essaymark.scorer._knowledge_for", refuse)
    call(intake.submit, DEFAULT, "a", rows(2), Terms())
    assert work() == 2
    assert {(r.status, r.reason, r.notes) for r in stored(call, "a")} == {
        ("failed", "model_unusable", ("Train it again.",))
    }


def test_new_prompts_have_only_the_essays_read_again_whose_scores_can_move(call, work, monkeypatch):
    levels = (Level("Low", 1), Level("High", 4))
    before = {key: Prompt(key, "Should schools teach the arts?") for key in ("cut", "text", "same")}
    edited = {"cut": replace(before["cut"], levels=levels), "text": Prompt("text", "Why Venus?")}
    essays = [EssayRow(1, Essay(key, example_texts()[0], key), {}) for key in before]
    call(intake.submit, DEFAULT, "a", essays, Terms(prompts=before))
    call(intake.submit, DEFAULT, "afresh", essays, Terms(prompts=before | edited))
    work()
    score, read = Scorer.score, []
    monkeypatch.setattr(
        Scorer, "score", lambda self, batch: read.extend(batch) or score(self, batch)
    )
    call(control.change_prompts, call.run("a"), edited, "head", may_rescore=True)
    work()
    assert [essay.essay_id for essay in read] == ["text"]
    assert stored(call, "a") == [replace(r, administration="a") for r in stored(call, "afresh")]
    assert stored(call, "a")[0].level_uncertainty > 0
    call(control.rescore, call.run("a"), Terms())
    work()
    assert len(read) == 4


def test_batches_grow_with_a_backlog_until_a_single_essay_comes(call, work, monkeypatch):
    essay = Essay("", "Ten bytes.")
    # Twenty essays a second, whatever the clock says.
    monkeypatch.setattr(batches, "time", SimpleNamespace(monotonic=lambda: len(scored) / 20))
    scored, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda s, some: scored.extend(some) or score(s, some))
    backlog = [EssayRow(n, replace(essay, essay_id=f"e{n}"), {}) for n in range(1, 401)]
    call(intake.submit, DEFAULT, "a", backlog, Terms())
    work.worker._bytes_per_second[False] = 200
    assert [work.turn()["essays"] for _ in range(7)] == [10, 12, 15, 18, 22, 24, 24]
    call(intake.submit_one, DEFAULT, replace(essay, essay_id="urgent"), "a", Terms())
    # The last batches are short again, since fewer than 250 essays are left.
    assert [work.turn()["essays"] for _ in range(6)] == [1, 10, 12, 15, 10, 10]
