from tests.review.programme import SPRING, outcome, table


def listed(api, *fields, **params):
    rows = table(api.get(f"{SPRING}/ratings", params={"format": "csv", **params}))
    return [tuple(row[name] for name in fields) for row in rows]


def test_a_rater_corrects_their_own_rating_and_the_history_keeps_both(spring, api):
    spring.score({"a": outcome(4), "b": outcome(2)})
    spring.policy(kind="confirmatory")
    ann, bob = spring.key("Ann"), spring.key("Bob")
    spring.save(ann, spring.take(ann)["essay_id"], 1)
    spring.rate(("b", "Bob", 2))
    assert spring.take(bob)["essay_id"] == "a"

    def correct(key, **body):
        return spring.post("ratings/correct", key, **{"essay_id": "a", "score": 4, **body})

    assert correct(bob, rater="Ann", reason="Mine now").status_code == 403
    assert correct(ann, essay_id="b").status_code == 403
    assert correct(ann, score=9).status_code == 422
    assert [correct(ann).json()["outcome"] for _ in range(2)] == ["corrected", "unchanged"]

    assert (spring.final("a"), spring.holds()) == ((4, "confirmed"), {})
    assert [(r["essay_id"], r["score"]) for r in api.get("/v1/ratings", headers=ann).json()] == [
        ("a", 4)
    ]
    kept = [(r["score"], r["ended"], r["ended_by"]) for r in spring.history("a")["ratings"]]
    assert kept == [(1, "corrected", "Ann"), (4, None, None)]
    assert spring.events("a", "cause", "key", "reason")[-1] == ("correction", "Ann", "Ann: 1 to 4")
    assert api.get(f"{SPRING}/evaluation").json()["exact"] == 100
    assert spring.status()["agreement"][0]["exact"] == 100


def test_an_admins_correction_needs_a_reason_and_keeps_the_first_rater_first(spring):
    spring.score({"a": outcome(4)})
    spring.policy(kind="contributory")
    spring.rate(("a", "Ann", 1), ("a", "Bob", 6))
    asked = {"essay_id": "a", "rater": "ann", "score": 3}
    assert spring.post("ratings/correct", **asked).status_code == 422
    portal = spring.key("portal", "client")
    assert spring.post("ratings/correct", portal, **asked, reason="Slip").status_code == 403
    spring.post("ratings/correct", **asked, reason="Slip").raise_for_status()
    assert spring.final("a") == (3.5, "combined")


def test_a_voided_rating_stays_void_when_its_file_comes_again_until_an_admin_restores_it(
    spring, api
):
    spring.score({"a": outcome(4, "off_topic")})
    spring.rate(("a", "Ann", 2))
    asked = {"essay_id": "a", "rater": "Ann"}
    assert spring.post("ratings/void", **asked, reason=" ").status_code == 422
    assert spring.post("ratings/void", **asked, reason="Her pupil").json()["final_score"] is None
    assert spring.post("ratings/void", **asked, reason="Again").status_code == 404
    assert spring.queue() == [("a", "flagged")]
    assert "voided by 'owner'" in spring.rate(("a", "Ann", 2))["rejected"][0]["reason"]
    assert listed(api, "score") == []
    assert listed(api, "score", "ended", "ended_reason", former=True) == [
        ("2", "void", "Her pupil")
    ]
    spring.post("ratings/correct", **asked, score=2, reason="Not her pupil").raise_for_status()
    assert spring.final("a") == (2, "rater")


def test_the_queue_does_not_offer_an_essay_again_to_the_rater_whose_rating_was_voided(spring):
    spring.score({name: outcome(4, "off_topic") for name in "ab"})
    ann = spring.key("Ann")
    spring.rate(("a", "ann", 2), ("b", "ann", 2))
    spring.post("ratings/void", essay_id="a", rater="Ann", reason="Her pupil")
    spring.post("ratings/uploads/1/void", reason="The wrong file")
    assert [row["essay_id"] for row in spring.sheet(rater="Ann")] == ["b"]
    assert (spring.take(ann)["essay_id"], spring.take(spring.key("Bob"))["essay_id"]) == ("b", "a")
    spring.post("assignments", rater="Ann", essay_ids=["a"])
    assert spring.save(ann, "a", 3).status_code == 201


def test_a_whole_upload_is_voided_but_for_what_was_corrected_and_can_be_sent_again(spring, api):
    spring.score({name: outcome(4, "off_topic") for name in "abc"})
    spring.rate(("c", "Bob", 5))
    portal = spring.key("portal", "client")
    for essay_id in "ab":
        ratings = [{"essay_id": essay_id, "rater": "Ann", "score": 2}]
        receipt = spring.post("ratings", portal, ratings=ratings, token="t", source="marks.csv")
        assert receipt.json()["upload"] == 2
    spring.post("ratings/correct", essay_id="b", rater="Ann", score=3, reason="Slip")

    voided = spring.post("ratings/uploads/2/void", reason="Last year's").json()
    assert voided["summary"] == "Voided 1 rating of upload 2, which moved 1 final score."
    assert [spring.final(name)[0] for name in "abc"] == [None, 3, 5]
    assert [spring.post(f"ratings/uploads/{n}/void", reason="?").status_code for n in (2, 3)] == [
        *(409, 404)
    ]
    uploads = api.get(f"{SPRING}/ratings/uploads").json()
    assert [(u["by"], u["source"], u["ratings"], u["void"]) for u in uploads] == [
        *(("portal", "marks.csv", 2, True), ("owner", None, 1, False))
    ]
    assert spring.events("a", "cause", "by", "key") == [
        *(("rating", "Ann", "portal"), ("void", "owner", "owner"))
    ]
    assert spring.rate(("a", "Ann", 2))["accepted"] == 1


def test_a_revision_says_what_it_drops_and_names_its_key_as_a_cancellation_does(spring, api):
    spring.score({"a": outcome(4), "b": outcome(4)})
    for _ in range(2):
        spring.override("a", 5.5)
    ann, portal = spring.key("Ann"), spring.key("portal", "client")
    spring.post("assignments", rater="Ann", essay_ids=["b"])
    essays = [{"essay_id": name, "text": "Rewritten"} for name in "ab"]
    receipt = api.post(f"{SPRING}/essays?replace=true", json={"essays": essays}, headers=portal)
    assert "dropped the override of 1 essay: 'a'" in " ".join(receipt.json()["notes"])
    assert "has been replaced" in spring.save(ann, "b", 3).json()["detail"]
    spring.post("cancel", portal)
    assert spring.events("a", "revision", "cause", "key", "previous_score", "final_score") == [
        (1, "override", "owner", 4, 5.5),
        (1, "revision", "portal", 5.5, None),
        (2, "cancel", "portal", None, None),
    ]
    assert "override of 5.5" in spring.events("a", "reason")[1][0]

    spring.rate(("b", "Ann", 2))
    alone = {"essay_id": "b", "text": "A third draft", "administration": "spring"}
    assert api.post("/v1/essays?replace=true", json=alone).json()["notes"] == [
        "The new text dropped the ratings."
    ]
