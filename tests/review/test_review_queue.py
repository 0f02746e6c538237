import csv
import io
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import func, update

from essaymark.review.policy import Policy
from essaymark_store.review.tables import assignments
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


def test_a_rating_given_before_a_welfare_advisory_does_not_clear_it(spring):
    spring.submit("a")
    spring.rate(("a", "r1", 3))
    spring.finish({"a": outcome(4, "welfare")})
    assert spring.queue() == [("a", "welfare")]
    spring.rate(("a", "counsellor", 3))
    assert spring.queue() == []


def test_the_sheet_for_raters_hides_the_machine_and_comes_back_as_ratings(spring, api):
    spring.score({"=1+1": outcome(5, "off_topic"), "007": outcome(5, "repetition")}, text="=cmd()")
    rows = table(api.get(f"{SPRING}/review-queue", params={"format": "csv", "blind": True}))
    assert [list(row.values()) for row in rows] == [
        ["'=1+1", "1", "", "", "'=cmd()", "", ""],
        ["007", "1", "", "", "'=cmd()", "", ""],
    ]
    filled = io.StringIO()
    csv.writer(filled).writerows([rows[0], *((row | {"score": 2}).values() for row in rows)])
    receipt = api.post(
        f"{SPRING}/ratings", files={"file": filled.getvalue().encode()}, data={"rater_name": "r1"}
    )
    assert receipt.json()["accepted"] == 2
    assert spring.queue() == []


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
    assert [rate("a"), rate("a")] == [201, 403]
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


def test_a_discrepancy_goes_to_somebody_else_and_an_abandoned_essay_comes_back(spring, api, call):
    spring.score({"a": outcome(4)})
    spring.policy(kind="confirmatory")
    first, second, third = (spring.key(name) for name in ("r1", "r2", "r3"))
    spring.rate(("a", "r1", 2))
    assert [api.post(NEXT, headers=key).status_code for key in (first, second, third)] == [
        *(204, 200, 204)
    ]
    call(lambda connection: connection.execute(update(assignments).values(expires_at=func.now())))
    assert api.post(NEXT, headers=third).json()["essay_id"] == "a"
    assert api.delete(f"{SPRING}/assignments/r3").json()["essays"] == 1
    assert api.post(f"{SPRING}/assignments", json={"rater": "r2", "count": 5}).json()["essays"] == 1
