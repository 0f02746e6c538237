from essaymark.errors import ModelError
from essaymark.scorer import Scorer
from essaymark_store import intake, results
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.service import rows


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
