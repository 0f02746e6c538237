"""Levels, rescoring, comparing runs, and release."""

from functools import partial

import pytest

from essaymark_store.review import comparison
from tests.real_stack import until
from tests.review.programme import LEVELS, PLACEMENT, SPRING, outcome, table, told


def levels(spring):
    rows = table(spring.api.get(f"{SPRING}/results", params={"format": "csv"}))
    return [row["level"] for row in rows]


def test_the_level_follows_the_final_score_and_ratings_may_name_one(spring, api):
    spring.score({"a": outcome(2), "b": outcome(4), "c": outcome(6)}, prompts=[PLACEMENT])
    assert levels(spring) == ["A2", "B1", "B2"]
    spring.override("a", 4.5)
    spring.policy(kind="confirmatory")
    assert levels(spring) == ["B1", "", ""]
    receipt = spring.upload("essay_id,rater,score\nb,Ann,b1\nc,Ann,B1\na,Ann,C2\n").json()
    assert "a level (A2, B1, B2)" in receipt["rejected"][0]["reason"]
    assert [spring.final(name) for name in "bc"] == [
        *((3, "confirmed"), (None, "awaiting_second_rater"))
    ]
    assert api.get("/v1/essays/b").json()["level"] == "B1"
    placed = api.get(f"{SPRING}/evaluation").json()["prompts"][0]["levels"]
    assert (placed["exact"], placed["too_high"], placed["too_low"]) == (50, 1, 0)


def test_a_level_in_the_place_of_its_lowest_score_is_a_correction(spring):
    spring.score({"a": outcome(4)}, prompts=[PLACEMENT])
    spring.policy(kind="confirmatory")
    spring.save(None, "a", 3)
    assert spring.final("a") == (None, "awaiting_second_rater")
    assert spring.post("ratings/correct", essay_id="a", score="B1").json()["outcome"] == "corrected"
    assert spring.final("a") == (3, "confirmed")


def test_the_least_certain_essays_are_those_likeliest_to_be_across_a_cut(spring):
    vague = outcome(3.5, uncertainty=0.6, level_uncertainty=0.1)
    borderline = outcome(4.4, uncertainty=0.5, level_uncertainty=0.45)
    spring.score({"vague": vague, "borderline": borderline}, prompts=[PLACEMENT])
    spring.policy(review_share=0.5, sample_share=0)
    assert spring.queue() == [("borderline", "uncertain")]


def test_cuts_that_are_not_on_the_models_scale_are_refused(api):
    prompt = {"prompt_id": "arts", "levels": [{"name": "Pass", "from": 60}]}
    refusal = api.post(f"{SPRING}/essays", json={"essays": [], "prompts": [prompt]})
    assert "no point of the scale, 1 to 6, is in level 'Pass'" in refusal.json()["detail"]


@pytest.mark.parametrize("scale", [(1, 4), (0, 100)])
@pytest.mark.parametrize("work", ["rating", "override"])
def test_a_rescore_onto_another_scale_is_refused_until_peoples_scores_are_withdrawn(
    spring, scale, work
):
    arts = {"prompt_id": "arts", "min_score": 1, "max_score": 6}
    spring.score({"a": outcome(2)}, prompts=[arts])
    spring.rate(("a", "Ann", 3)) if work == "rating" else spring.override("a", 3)
    spring.post("rescore").raise_for_status()

    other = [arts | {"min_score": scale[0], "max_score": scale[1]}]
    refusal = spring.post("rescore", prompts=other)
    assert (refusal.status_code, "on 1 to 6, but this" in refusal.json()["detail"]) == (409, True)
    spring.finish({"a": outcome(2)})
    spring.override("a", None)
    spring.post("ratings/void", essay_id="a", rater="Ann", reason="New rubric")
    spring.post("rescore", prompts=other).raise_for_status()


def test_a_rescore_may_not_move_a_traits_scale_or_a_level_that_a_rater_named(spring):
    prompt = PLACEMENT | {"traits": {"voice": {"min_score": 1, "max_score": 3}}}
    spring.score({"a": outcome(2)}, prompts=[prompt])
    spring.save(None, "a", "B1", traits={"voice": 2}).raise_for_status()
    for change, cause in (
        ({"traits": {"voice": {"min_score": 0, "max_score": 9}}}, "for voice on 1 to 3"),
        ({"levels": [LEVELS[0], {"name": "B1", "from": 4}]}, "as B1, stored as 3"),
    ):
        assert cause in spring.post("rescore", prompts=[prompt | change]).json()["detail"]


def test_a_comparison_counts_and_names_what_a_rescore_moved(spring, api):
    schools = {name: {"School": "NS"[name > "b"]} for name in "abcde"}
    spring.score(dict.fromkeys("abcde", outcome(4)), prompts=[PLACEMENT], columns=schools)
    spring.override("d", 6)
    assert api.get(f"{SPRING}/comparison").status_code == 409
    spring.post("rescore")
    spring.submit("f", prompts=[PLACEMENT])
    spring.finish(
        {"a": outcome(5), "b": outcome(3), "c": outcome(4, "off_topic")}
        | {"d": outcome(1), "e": outcome(4), "f": outcome(4)}
    )

    compared = api.get(f"{SPRING}/comparison", params={"runs": [1, 2], "by": "school"}).json()
    assert compared["total"] == {
        "name": None,
        "essays": 5,
        "scores": {"moved": 3, "up": 1, "down": 2},
        "final_scores": {"moved": 3, "up": 1, "down": 1},
        "levels": {"moved": 2, "up": 1, "down": 0},
    }
    assert compared["prompts"] == [compared["total"] | {"name": "arts"}]
    groups = compared["subgroups"]["School"]
    assert [(g["name"], g["final_scores"]["moved"]) for g in groups] == [("N", 2), ("S", 1)]
    assert "1 essay with a result in run 2 alone" in compared["notes"][0]
    rows = table(api.get(f"{SPRING}/comparison", params={"format": "csv"}))
    assert [row["essay_id"] for row in rows] == [e["essay_id"] for e in compared["essays"]]
    assert [row["level_after"] for row in rows] == ["B2", "B1", "", "B2"]
    assert spring.events("a", "cause", "key", "previous_score", "final_score") == [
        ("rescore", "owner", 4, 5)
    ]
    assert spring.events("e") == []
    assert told(api, "essay.final_score_changed") == [("d", 6), ("a", 5), ("b", 3), ("c", None)]
    assert api.get(f"{SPRING}/comparison", params={"runs": [1, 3]}).status_code == 404


def test_cancelling_a_rescore_brings_the_finished_run_back_with_all_that_came_since(spring, api):
    spring.score({"a": outcome(2), "b": outcome(4, "off_topic"), "c": outcome(4), "d": outcome(4)})
    spring.post("rescore")
    spring.post("rescore")
    spring.finish({"a": outcome(6)}, most=1)
    spring.rate(("b", "Ann", 3))
    spring.submit("c", text="Rewritten", replace=True)
    spring.submit("e", prompts=[{"prompt_id": "new", "min_score": 0, "max_score": 20}])

    assert "run 1 is the current one again" in spring.post("cancel").json()["note"]
    status = spring.status()
    assert (status["run"], status["total"], status["counts"]["cancelled"]) == (1, 5, 2)
    assert [spring.final(name)[0] for name in "abcde"] == [2, 3, None, 4, None]
    assert spring.events("a", "cause", "final_score") == [("rescore", 6), ("cancel", 2)]
    assert "its latest is 3" in api.get(f"{SPRING}/results", params={"run": 9}).json()["detail"]
    spring.post("retry")
    spring.finish({"c": outcome(5), "e": outcome(15)})
    assert spring.override("e", 17).json()["final_score"] == 17
    spring.post("rescore")
    assert spring.status()["run"] == 4
    actions = [each["action"] for each in api.get(f"{SPRING}/history").json()]
    assert actions == ["rescore", "rescore", "cancel", "retry", "rescore"]


def test_cancelling_a_later_wave_leaves_a_finished_rescore_current(spring):
    spring.score({"a": outcome(2)})
    spring.post("rescore")
    spring.finish({"a": outcome(3)})
    spring.submit("b")
    assert spring.post("cancel").json() == {"administration": "spring", "essays": 1}
    assert spring.final("a") == (3, "machine")


def test_a_rescore_stays_current_if_ratings_on_its_new_scale_would_not_fit_the_old(spring):
    spring.score({"a": outcome(2)}, prompts=[{"prompt_id": "arts"}])
    spring.post("rescore", prompts=[{"prompt_id": "arts", "min_score": 0, "max_score": 100}])
    spring.rate(("a", "Ann", 85))
    assert "cannot be the current one again" in spring.post("cancel").json()["note"]
    assert spring.status()["run"] == 2


def test_a_release_waits_for_every_score_and_concern_and_then_only_an_override_moves_one(
    spring, api
):
    spring.score({"a": outcome(4, "welfare"), "b": outcome(4)})
    refusal = spring.post("release")
    assert refusal.status_code == 409
    assert "1 essay with no final score and 1 essay with an open" in refusal.json()["detail"]
    spring.rate(("a", "Ann", 2))
    assert spring.post("release").status_code == 409
    spring.post("concerns/close", essay_id="a", note="Referred")
    assert spring.post("release", spring.key("portal", "client")).status_code == 403
    assert spring.post("release").json()["summary"] == "Released 2 final scores of run 1."
    assert spring.status()["review"]["released_at"]

    assert spring.rate(("a", "Bob", 6))["released"]
    spring.post("ratings/correct", essay_id="a", rater="Ann", score=5, reason="Slip")
    spring.post("ratings/void", essay_id="a", rater="Bob", reason="Late")
    refused = [
        *(spring.post("rescore"), spring.post("release")),
        api.put(f"{SPRING}/policy", json={"kind": "confirmatory"}),
    ]
    assert [reply.status_code for reply in refused] == [409] * 3
    receipt = spring.submit("bc", text="Rewritten", replace=True)
    assert ["released" in rejected["reason"] for rejected in receipt["rejected"]] == [True] * 2
    assert [spring.final(name) for name in "ab"] == [(2, "rater"), (4, "machine")]

    assert [spring.override("a", score).json()["final_score"] for score in (6, None)] == [6, 2]
    assert spring.events("b", "cause", "key", "final_score") == [("release", "owner", 4)]


def test_after_a_forced_release_a_missing_score_comes_only_from_an_override(spring):
    spring.score({"a": outcome(4, "off_topic"), "lost": outcome(status="failed")})
    spring.rate(("lost", "Ann", 3))
    spring.submit("b")
    ann = spring.key("Ann")
    spring.take(ann)
    assert "in spite of 2 essays" in spring.post("release", force=True).json()["summary"]
    assert (spring.queue(), spring.holds()) == ([], {})
    assert spring.save(ann, "a", 3).json()["released"]
    assert spring.post("retry").json()["essays"] == 0
    spring.finish({"b": outcome(4)})
    assert [spring.final(name) for name in "ab"] == [(None, "withheld")] * 2
    assert spring.override("b", 4).json()["final_score"] == 4


def test_a_large_comparison_is_counted_aside_and_never_names_a_deleted_essay(
    spring, api, call, engine, monkeypatch
):
    monkeypatch.setattr(comparison, "MAX_COUNTED_AT_ONCE", 0)
    spring.score(dict.fromkeys("abc", outcome(4)))
    spring.post("rescore")
    spring.finish({"a": outcome(5), "b": outcome(4), "c": outcome(4)})
    look = partial(call, comparison.Comparisons(engine).latest, call.run("spring"), (), (), 9)

    def moved():
        until(lambda: look()[1])
        return [essay.essay_id for essay in look()[0].essays]

    assert (look(), moved()) == ((None, False), ["a"])
    spring.override("b", 6)
    earlier, is_fresh = look()
    assert (earlier.moved, is_fresh, moved()) == (1, False, ["a", "b"])
    api.delete("/v1/essays/a")
    assert (look(), moved()) == ((None, False), ["b"])
