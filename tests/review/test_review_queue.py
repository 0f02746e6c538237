import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from essaymark.service.review.policy import Policy
from tests.review.programme import SPRING, outcome, table

NEXT = f"{SPRING}/assignments/next"


def graded(count):
    """Essays whose uncertainty rises with their number."""
    return {f"e{n}": outcome(2 + n % 4, uncertainty=n / count) for n in range(count)}


def test_the_queue_puts_welfare_first_and_keeps_the_rest_within_the_share(spring, api):
    spring.score(graded(98) | {"odd": outcome(4, "off_topic"), "sad": outcome(4, "welfare")})
    spring.policy(review_share=0.2, seed=3)
    draw = Policy(seed=3).draw
    sample = sorted((name for name in graded(98) if draw(name) < 0.1), key=draw)
    doubtful = [name for name in reversed(graded(98)) if name not in sample][: 20 - len(sample)]
    expected = [
        *(("sad", "welfare"), ("odd", "flagged")),
        *((name, "uncertain") for name in doubtful),
        *((name, "sample") for name in sample),
    ]
    assert spring.queue() == expected
    rows = table(api.get(f"{SPRING}/review-queue", params={"format": "csv"}))
    assert [(row["essay_id"], row["reason"]) for row in rows] == expected

    spring.rate((doubtful[-1], "r1", 1), (sample[0], "r1", 1), ("e0", "r1", 1))
    assert spring.queue() == [each for each in expected if each[0] not in (doubtful[-1], sample[0])]
    bases = [spring.final(name)[1] for name in (doubtful[-1], sample[0], "e0")]
    assert bases == ["rater", "machine", "machine"]
    (agreement,) = spring.status()["agreement"]
    assert (agreement["source"], agreement["n"]) == ("sample", 1)


def test_a_rating_asked_for_as_uncertain_counts_though_less_certain_essays_have_come(spring, api):
    spring.score(graded(10))
    spring.policy(review_share=0.2, sample_share=0)
    assert [row["essay_id"] for row in spring.sheet()] == ["e9", "e8"]
    spring.score({f"late{n}": outcome(uncertainty=0.99) for n in range(10)})
    api.get(f"{SPRING}/review-queue", params={"format": "csv"})
    spring.score({f"last{n}": outcome(uncertainty=1) for n in range(10)})
    spring.rate(("e9", "r1", 6), ("late0", "r1", 6), ("e0", "r1", 6))
    assert [spring.final(name)[1] for name in ("e9", "late0", "e0")] == [
        "rater",
        "rater",
        "machine",
    ]


def test_a_sample_set_after_the_share_is_spent_is_queued_and_alone_reported_as_random(spring, api):
    spring.score(graded(100))
    spring.policy(review_share=0.3, sample_share=0)
    doubtful = [name for name, _ in spring.queue()]
    spring.rate(*((name, "r1", 3) for name in doubtful))
    spring.policy(review_share=0.3, sample_share=0.2)
    drawn = {name for name in graded(100) if Policy().draw(name) < 0.2}
    assert drawn & set(doubtful)
    assert set(spring.queue()) == {(name, "sample") for name in drawn - set(doubtful)}
    assert api.get(f"{SPRING}/evaluation", params={"sample": True}).status_code == 409
    assert spring.status()["agreement"][0]["n"] == 0

    spring.rate(*((name, "r1", 3) for name, _ in spring.queue()))
    report = api.get(f"{SPRING}/evaluation", params={"sample": True}).json()
    assert report["n"] == spring.status()["agreement"][0]["n"] == len(drawn - set(doubtful))
    assert f"also fell on {len(drawn & set(doubtful))} " in report["notes"][1]


def test_a_raters_sheet_has_the_traits_and_only_what_they_may_rate(spring):
    prompt = {"prompt_id": "arts", "traits": {"voice": {"min_score": 1, "max_score": 3}}}
    spring.score({name: outcome(4) for name in "abcd"}, prompts=[prompt])
    spring.policy(kind="confirmatory")
    ann, _ = spring.key("Ann"), spring.key("Bob")
    spring.rate(("a", "Ann", 1))
    spring.post("assignments", rater="Bob", essay_ids=["b"])
    spring.post("assignments", rater="ann", essay_ids=["d"])

    def listed(**params):
        return "".join(row["essay_id"] for row in spring.sheet(**params))

    assert (listed(), listed(rater="ann"), listed(rater="Cy")) == ("ac", "dc", "ac")
    (row, _) = spring.sheet(rater="Ann")
    filled = row | {"score": "4", "trait_voice": "2"}
    assert spring.upload(f"{','.join(filled)}\n{','.join(filled.values())}\n").json()["accepted"]
    assert spring.api.get("/v1/ratings", headers=ann).json()[0]["traits"] == {"voice": 2}
    spring.policy(kind="confirmatory", self_serve=False)
    assert listed(rater="Ann") == ""


def test_a_sheet_and_an_online_rater_never_move_what_the_other_has_settled(spring):
    spring.score({name: outcome(4, "off_topic") for name in "abc"})
    ann, bob = spring.key("Ann"), spring.key("Bob")
    spring.sheet()
    assert [spring.take(ann)["essay_id"], spring.take(bob)["essay_id"]] == ["a", "b"]
    spring.save(ann, "a", 2)
    receipt = spring.rate(("a", "Pat", 6), ("b", "Pat", 6), ("c", "Pat", 6))
    assert (receipt["accepted"], receipt["spare"], spring.holds()) == (3, 1, {})
    assert spring.save(bob, "b", 2).json()["spare"]
    spring.rate(("c", "Sam", 4))
    assert [spring.final(name) for name in "abc"] == [(2, "rater"), (6, "rater"), (5, "raters")]


def test_the_sheet_for_raters_hides_the_machine_and_comes_back_as_ratings(spring, api):
    spring.score({"=1+1": outcome(5, "off_topic"), "007": outcome(5, "repetition")}, text="=cmd()")
    rows = table(api.get(f"{SPRING}/review-queue", params={"format": "csv", "blind": True}))
    assert [list(row.values()) for row in rows] == [
        ["'=1+1", "1", "", "", "'=cmd()", "1 to 6", "", ""],
        ["007", "1", "", "", "'=cmd()", "1 to 6", "", ""],
    ]
    filled = io.StringIO()
    csv.writer(filled).writerows([rows[0], *((row | {"score": 2}).values() for row in rows)])
    receipt = api.post(
        f"{SPRING}/ratings", files={"file": filled.getvalue().encode()}, data={"rater_name": "r1"}
    )
    assert receipt.json()["accepted"] == 2
    assert spring.queue() == []


@pytest.mark.parametrize("lowest", [1, -2])
def test_a_sheet_that_was_filled_in_on_a_scale_since_replaced_is_rejected(spring, lowest):
    arts = {"prompt_id": "arts", "min_score": lowest, "max_score": 6}
    spring.score({"a": outcome(4, "off_topic")}, prompts=[arts])
    filled = spring.sheet()[0] | {"rater": "Ann", "score": "6"}
    sheet = f"{','.join(filled)}\n{','.join(filled.values())}\n"
    spring.post("rescore", prompts=[arts | {"min_score": 0, "max_score": 100}]).raise_for_status()
    (rejected,) = spring.upload(sheet).json()["rejected"]
    assert f"from {lowest} to 6, and is now 0 to 100" in rejected["reason"]
    spring.post("cancel")
    receipt = spring.upload(sheet).json()
    assert (receipt["accepted"], "scale" in receipt["unused_columns"]) == (1, False)


def test_raters_read_the_text_without_its_markup(spring):
    spring.score({"a": outcome(4, "off_topic")}, text="<p>Art &amp; music</p><p>matter.</p>")
    assert spring.sheet()[0]["text"] == spring.take(None)["text"] == "Art & music\n\nmatter."


def test_a_rater_reads_and_rates_only_what_they_hold(spring, api):
    spring.score({"a": outcome(5.125, "off_topic"), "b": outcome(4, "off_topic")})
    spring.policy(self_serve=False)
    rater = spring.key("r1")

    def rate(essay_id, **body):
        path = f"/v1/essays/{essay_id}/ratings"
        return api.post(path, json={"score": 2, **body}, headers=rater).status_code

    assert api.post(NEXT, headers=rater).status_code == 204
    assert api.get("/v1/assignments", headers=rater).json() == {"administrations": [], "essays": []}
    api.post(f"{SPRING}/assignments", json={"rater": "r1", "essay_ids": ["a"]}).raise_for_status()
    held = api.get("/v1/assignments", headers=rater)
    assert [essay["text"] for essay in held.json()["essays"]] == ["Essay"]
    assert not any(secret in held.text for secret in ("5.125", '"score"', "off_topic", "flagged"))
    assert rate("b") == rate("missing") == rate("a", rater="r2") == 403
    assert [rate("a"), rate("a")] == [201, 409]
    assert spring.final("a") == (2, "rater")


def test_raters_at_once_each_take_a_different_essay_and_keep_it(spring, api):
    spring.score(graded(10))
    spring.policy(kind="confirmatory")
    raters = [spring.key(f"r{n}") for n in range(6)]

    def take(rater):
        return api.post(NEXT, headers=rater).json()["essay_id"]

    with ThreadPoolExecutor(6) as pool:
        taken = list(pool.map(take, raters))
    assert len(set(taken)) == 6
    assert [take(rater) for rater in raters] == taken


def test_a_discrepancy_goes_to_somebody_else_and_an_abandoned_essay_comes_back(spring, api):
    spring.score({"a": outcome(4)})
    spring.policy(kind="confirmatory")
    first, second, third = (spring.key(name) for name in ("r1", "r2", "r3"))
    spring.rate(("a", "r1", 2))
    assert [api.post(NEXT, headers=key).status_code for key in (first, second, third)] == [
        *(204, 200, 204)
    ]
    spring.let_time_pass(hours=1)
    assert api.post(NEXT, headers=third).json()["essay_id"] == "a"
    assert api.delete(f"{SPRING}/assignments/r3").json()["essays"] == 1
    assert api.post(f"{SPRING}/assignments", json={"rater": "r2", "count": 5}).json()["essays"] == 1


def test_revoking_stopping_and_a_change_of_policy_free_the_essays(spring, api):
    spring.score(graded(6))
    spring.policy(kind="confirmatory")
    ann, bob, _ = (spring.key(name) for name in ("Ann", "Bob", "Cy"))
    taken = spring.take(ann)["essay_id"]
    for rater in ("Ann", "Cy"):
        spring.post("assignments", rater=rater, count=2)
    assert api.post("/v1/assignments/stop", headers=ann).json() == {"essays": 1}
    api.delete("/v1/keys/Cy")
    assert spring.take(bob)["essay_id"] == taken
    assert spring.holds() == {"Ann": 2, "Bob": 1}
    spring.policy(kind="contributory")
    assert spring.holds() == {}
    assert "freed 3 essays" in api.get(f"{SPRING}/history").json()[-1]["summary"]


def test_a_score_that_comes_after_its_hold_is_kept_unless_an_admin_took_the_essay_back(spring, api):
    spring.score({name: outcome(4, "off_topic") for name in "ab"})
    ann = spring.key("Ann")
    spring.take(ann)
    spring.let_time_pass(hours=2)
    assert spring.save(ann, "a", 3).json()["late"]
    assert spring.final("a") == (3, "rater")
    spring.take(ann)
    api.delete(f"{SPRING}/assignments/ann")
    assert "taken essay 'b' back" in spring.save(ann, "b", 3).json()["detail"]


def test_a_skipped_essay_goes_to_another_rater_and_an_unscorable_one_to_an_admin(spring):
    spring.score({name: outcome(4, "off_topic") for name in "ab"})
    ann, bob = spring.key("Ann"), spring.key("Bob")
    spring.take(ann)
    for _ in range(2):
        spring.post("assignments/skip", ann, essay_id="a", note="My pupil").raise_for_status()
    assert spring.post("assignments/skip", ann, essay_id="b").status_code == 409
    assert spring.events("a", "cause", "key", "reason") == [("skip", "Ann", "My pupil")]
    assert spring.take(ann)["essay_id"] == "b"
    spring.save(ann, "b", "unscorable", note="In French").raise_for_status()
    assert spring.take(ann) is None
    assert spring.final("b") == (None, "unscorable")
    assert spring.queue() == [("b", "unscorable"), ("a", "flagged")]
    assert spring.take(bob)["essay_id"] == "a"
    assert spring.sheet() == []
    spring.override("b", 0)
    assert spring.queue() == [("a", "flagged")]
