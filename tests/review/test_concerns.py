from tests.review.programme import SPRING, outcome, told


def close(spring, key=None, **body):
    return spring.post("concerns/close", key, **{"essay_id": "a", "note": "Referred", **body})


def test_a_concern_outlasts_ratings_overrides_rescores_and_revisions(spring, api):
    spring.score({"a": outcome(4, "welfare")})
    spring.rate(("a", "Ann", 3))
    assert spring.take(spring.key("Bob")) is None
    spring.override("a", 4)
    spring.post("rescore")
    assert spring.queue() == [("a", "welfare")]
    spring.finish({"a": outcome(4)})
    spring.score({"a": outcome(4)}, text="All is well", replace=True)
    (entry,) = api.get(f"{SPRING}/review-queue", params={"text": True}).json()["essays"]
    assert (entry["reason"], entry["revision"], entry["text"]) == ("welfare", 1, "Essay")
    assert spring.status()["review"]["queue"]["welfare"] == 1

    assert close(spring, note=" ").status_code == 422
    assert close(spring, spring.key("portal", "client")).status_code == 403
    (closed,) = close(spring).json()
    assert (closed["closed_by"], closed["closing_note"]) == ("owner", "Referred")
    assert (spring.queue(), close(spring).status_code) == ([], 409)


def test_a_closed_concern_is_not_reopened_by_a_rescore_and_its_essay_still_needs_a_score(spring):
    spring.score({"a": outcome(4, "welfare")})
    close(spring)
    spring.post("rescore")
    spring.finish({"a": outcome(4, "welfare")})
    assert spring.queue() == [("a", "flagged")]


def test_raters_given_the_essay_before_its_score_or_second_are_warned_and_get_it_first(spring):
    spring.submit(["other", "a"])
    ann, bob = spring.key("Ann"), spring.key("Bob")
    spring.post("assignments", rater="Ann", essay_ids=["other", "a"])
    assert spring.take(ann)["unscreened"]
    spring.finish({"other": outcome(4), "a": outcome(4, "welfare")})
    handed = spring.take(ann)
    assert (handed["essay_id"], handed["welfare"]) == ("a", True)
    spring.save(ann, "a", 3)
    spring.post("assignments", rater="Bob", essay_ids=["other", "a"])
    assert spring.take(bob)["welfare"]
    assert [row["note"] for row in spring.sheet(rater="Bob")] == ["welfare", ""]


def test_an_urgent_essay_passes_a_raters_others_and_is_never_locked_away(spring, api):
    spring.score({"other": outcome(4, "off_topic")})
    ann, bob = spring.key("Ann"), spring.key("Bob")
    assert spring.take(ann)["essay_id"] == "other"
    spring.score({"a": outcome(4, "welfare")})
    assert (spring.take(ann)["essay_id"], spring.take(bob)) == ("a", None)
    api.post("/v1/assignments/stop", headers=ann)

    spring.post("assignments", rater="Ann", count=2)
    api.post("/v1/assignments/stop", headers=ann)
    assert spring.holds() == {"Ann": 1}
    spring.post("assignments", rater="Ann", count=1)
    spring.let_time_pass(hours=1)
    assert spring.take(bob)["essay_id"] == "a"
    assert spring.holds() == {"Ann": 1, "Bob": 1}


def test_a_rater_raises_a_concern_even_after_losing_the_essay_but_about_no_other(spring, api):
    spring.score({"a": outcome(4), "b": outcome(4)})
    spring.policy(kind="confirmatory")
    ann = spring.key("Ann")
    spring.take(ann)
    api.delete(f"{SPRING}/assignments/Ann")
    assert spring.post("concerns", ann, essay_id="b").status_code == 403
    for _ in range(2):
        spring.post("concerns", ann, essay_id="a", note="Hints at harm").raise_for_status()
    assert spring.queue() == [("a", "welfare"), ("b", "first_rating")]
    assert told(api, "essay.welfare") == [("a", None)]

    spring.post("concerns", essay_id="a", note="Raised after the page was opened")
    remaining = close(spring, through=1).json()
    assert [(each["raised_by"], each["closed_by"]) for each in remaining] == [
        *(("owner", None), ("Ann", "owner"))
    ]
    assert spring.queue()[0] == ("a", "welfare")


def test_a_rater_whose_rating_was_voided_can_still_raise_a_concern_but_not_rate(spring):
    spring.score({"a": outcome(4, "off_topic")})
    ann = spring.key("Ann")
    spring.take(ann)
    spring.save(ann, "a", 3)
    spring.post("ratings/void", essay_id="a", rater="Ann", reason="Her pupil")
    assert spring.post("concerns", ann, essay_id="a", note="Call home").status_code == 201
    assert spring.save(ann, "a", 4).status_code == 403
    assert spring.post("ratings/correct", ann, essay_id="a", score=4).status_code == 403
