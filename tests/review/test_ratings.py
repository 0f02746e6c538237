import pytest
from msgspec.structs import replace

from essaymark.analysis.pretrained.weights import REMEDY
from essaymark.model import Model
from tests.review.programme import SPRING, outcome, table
from tests.service import model_file

ARTS = {"prompt_id": "arts", "min_score": 0, "max_score": 4}


@pytest.mark.parametrize("kind", ["machine", "confirmatory", "contributory"])
def test_odd_essays_have_no_final_score_until_a_person_gives_one(spring, kind):
    odd = {
        "flagged": outcome(4, "off_topic"),
        "blank": outcome(status="unscorable"),
        "lost": outcome(status="failed"),
    }
    spring.score(odd)
    spring.policy(kind=kind)
    assert {spring.final(name) for name in odd} == {(None, "awaiting_rater")}
    spring.rate(*((name, "r1", 1) for name in odd))
    assert {spring.final(name) for name in odd} == {(1, "rater")}
    assert spring.queue() == []


def test_the_history_shows_every_change_and_the_machine_score_stays(spring, api):
    spring.score({"a/b": outcome(4)})
    spring.policy(kind="contributory")
    spring.rate(("a/b", "r1", 1))
    assert spring.queue() == [("a/b", "discrepancy")]
    spring.rate(("a/b", "r2", 5))
    api.post("/v1/essays/a%2Fb/override", json={"score": 0, "reason": "Copied"})
    api.post("/v1/essays/a%2Fb/override", json={"score": None, "reason": "Cleared"})

    history = api.get("/v1/essays/a%2Fb/history").json()
    assert [
        (e["cause"], e["by"], e["final_score"], e["final_basis"]) for e in history["events"]
    ] == [
        ("policy", "owner", None, "awaiting_rater"),
        ("rating", "r1", None, "awaiting_second_rater"),
        ("rating", "r2", 4.5, "adjudicated"),
        ("override", "owner", 0, "override"),
        ("override", "owner", 4.5, "adjudicated"),
    ]
    assert [rating["score"] for rating in history["ratings"]] == [1, 5]
    (row,) = table(api.get(f"{SPRING}/results", params={"format": "csv"}))
    assert (row["score"], row["final_score"]) == ("4", "4.5")


def test_an_override_needs_an_admin_a_reason_and_a_possible_score(spring, api):
    spring.score({"a": outcome()})

    def attempt(headers=None, **body):
        return api.post("/v1/essays/a/override", json=body, headers=headers).status_code

    assert attempt(spring.key("portal", "client"), score=2, reason="Why not") == 403
    assert attempt(score=2, reason=" ") == attempt(score=7, reason="Superb") == 422
    assert attempt(score=3.14159, reason="Pi") == 422
    assert attempt(score=2, reason="Of another text", revision=2) == 409
    assert attempt(score=None, reason="Nothing to withdraw") == 409
    assert spring.final("a") == (4, "machine")


def test_every_rating_is_accounted_for_and_nobody_rates_twice(spring):
    spring.score({"a": outcome(), "7": outcome()})
    receipt = spring.rate(
        *(("a", "r1", 3), ("a", "r1", 3), ("a", "r1", 4), ("a", "r2", 3.5), ("a", "r2", "OT")),
        *(("a\0", "r1", 3), ("a", "", 3), ("a", "r3", None), (7, 12, 2)),
    )
    assert (receipt["accepted"], receipt["duplicate"]) == (2, 1)
    causes = ["twice", "not on the scale", "score", "no essay", "no rater", "no score"]
    for row, (rejected, cause) in enumerate(zip(receipt["rejected"], causes, strict=True), 3):
        assert rejected["row"] == row
        assert cause in rejected["reason"]


def test_a_new_revision_reopens_the_ratings(spring, api):
    spring.score({"a": outcome(4, "off_topic")})
    spring.rate(("a", "r1", 2))
    api.post("/v1/essays/a/override", json={"score": 3, "reason": "Appeal"})
    spring.score({"a": outcome(5, "off_topic")}, text="Rewritten", replace=True)
    assert spring.final("a") == (None, "awaiting_rater")

    stale = api.post("/v1/essays/a/ratings", json={"rater": "r1", "score": 2, "revision": 1})
    assert stale.status_code == 409
    assert spring.rate(("a", "r1", 5))["accepted"] == 1
    ratings = table(api.get(f"{SPRING}/ratings", params={"format": "csv"}))
    assert [(row["revision"], row["score"]) for row in ratings] == [("1", "2"), ("2", "5")]


def test_ratings_may_come_first_and_outlast_a_rescore(spring, api):
    spring.submit("ab")
    spring.policy(kind="contributory")
    spring.rate(("a", "r1", 3))
    spring.finish({"a": outcome(4), "b": outcome(4)})
    assert spring.final("a") == (3.5, "combined")
    api.post("/v1/essays/b/override", json={"score": 6, "reason": "Appeal"})

    api.post("/v1/models", params={"name": "new"}, content=model_file())
    api.post(f"{SPRING}/rescore", json={"model": "new"}).raise_for_status()
    spring.finish({"a": outcome(2), "b": outcome(2)})
    assert [spring.final("a"), spring.final("b")] == [(2.5, "combined"), (6, "override")]


def test_one_person_cannot_settle_their_own_discrepancy_by_another_spelling(spring, api):
    spring.score({"a": outcome(2)})
    spring.policy(kind="confirmatory")
    receipt = spring.rate(("a", "Pat Doe", 6), ("a", "pat  DOE ", 6), ("a", "PAT DOE", 5))
    assert (receipt["accepted"], receipt["duplicate"], len(receipt["rejected"])) == (1, 1, 1)
    assert spring.final("a") == (None, "awaiting_second_rater")
    assert spring.take(spring.key("pat doe")) is None
    assert api.post("/v1/keys", json={"name": "Pat Doe", "role": "rater"}).status_code == 409


def test_an_uploads_receipt_counts_every_row_and_names_the_columns(spring):
    spring.score({name: outcome(3) for name in "abcd"})
    spring.rate(("b", "Pat", 2))
    header = "essay_id,score,raw_score,rater,Teacher mark\n"
    rows = "a,3,3.1,Pat,6\nb,3,3.1,Pat,2\nc,3,3.1,Pat,\nd,3,3.1,Pat,OT\n"
    receipt = spring.upload(header + rows).json()
    counts = [receipt[name] for name in ("rows", "accepted", "duplicate", "unfilled", "upload")]
    assert counts == [4, 1, 1, 1, 2]
    assert [rejected["row"] for rejected in receipt["rejected"]] == [5]
    assert receipt["unused_columns"] == ["score", "raw_score"]
    assert spring.history("a")["ratings"][0]["score"] == 6


def test_files_that_were_once_misread_give_the_persons_scores(spring, shared):
    spring.score({"S1": outcome(3), "S2": outcome(2)})
    expected = {
        "results-with-teacher-marks": [("Pat", 6), ("Pat", 5)],
        "rater-ids": [("1", 5), ("2", 5), ("2", 4), ("3", 4)],
        "rater-case": [("Pat Doe", 6)],
    }
    for name, ratings in expected.items():
        number = spring.upload((shared / f"faults/ratings/{name}.csv").read_text()).json()["upload"]
        stored = table(spring.api.get(f"{SPRING}/ratings", params={"format": "csv"}))
        assert [
            (r["rater"], int(r["score"])) for r in stored if r["upload"] == str(number)
        ] == ratings


def test_a_policy_refuses_a_model_trained_on_sums_of_ratings(spring, api):
    starter = Model.read()
    scorers = {
        key: replace(scorer, summary=replace(scorer.summary, single_rater_scale=False))
        for key, scorer in starter.scorers.items()
    }
    content = replace(starter, scorers=scorers).to_bytes()
    api.post("/v1/models", params={"name": "sums"}, content=content)
    spring.submit("a", model="sums")
    refusal = api.put(f"{SPRING}/policy", json={"kind": "confirmatory"})
    assert refusal.status_code == 409
    assert "sum of ratings" in refusal.json()["detail"]
    spring.policy(review_share=0.1)


def test_traits_are_rated_on_their_own_scales(spring, api):
    prompt = ARTS | {"traits": {"voice": {"min_score": 1, "max_score": 3}}}
    spring.score({"a": outcome(2)}, prompts=[prompt])

    def attempt(**body):
        return api.post("/v1/essays/a/ratings", json={"rater": "r1", **body}).status_code

    assert attempt(score=2, traits={"voice": 4}) == attempt(traits={"tone": 1}) == 422
    assert [attempt(score=2), attempt(traits={"voice": 3}), attempt(score=2)] == [201, 201, 409]
    ratings = api.get("/v1/essays/a/history").json()["ratings"]
    assert [(each["trait"], each["score"]) for each in ratings] == [(None, 2), ("voice", 3)]


def test_the_evaluation_and_running_agreement_give_the_same_figures(spring, api):
    machine = {f"e{n}": 0.2 + n * 37 % 65 / 10 for n in range(60)}
    spring.score(
        {name: outcome(raw, score=min(max(round(raw), 1), 6)) for name, raw in machine.items()},
        columns={name: {"School": "NS"[n % 2]} for n, name in enumerate(machine)},
    )
    assert api.get(f"{SPRING}/evaluation").status_code == 409
    for rater, offset in (("r1", 0), ("r2", 1)):
        spring.rate(
            *(
                (name, rater, min(max(int(raw) + (n + offset) % 3 - 1, 1), 6))
                for n, (name, raw) in enumerate(machine.items())
            )
        )

    report = api.get(f"{SPRING}/evaluation", params={"by": "school"}).json()
    (running,) = spring.status()["agreement"]
    assert running["source"] == "all"
    for figure in ("n", "qwk", "r", "smd", "exact", "adjacent"):
        assert running[figure] == pytest.approx(report[figure])
    assert report["prmse"] is not None
    assert [group["n"] for group in report["subgroups"][0]["groups"]] == [30, 30]
    assert "School" in api.get(f"{SPRING}/evaluation", params={"by": "sex"}).json()["detail"]


def test_a_scale_that_training_only_guessed_turns_no_rating_away(spring, api):
    starter = Model.read()
    scorers = {
        key: replace(scorer, summary=replace(scorer.summary, guessed_scales=("score",)))
        for key, scorer in starter.scorers.items()
    }
    api.post("/v1/models?name=guess", content=replace(starter, scorers=scorers).to_bytes())
    spring.score({name: outcome(4, "off_topic") for name in "ab"}, model="guess")
    assert spring.take(None)["scale_guessed"]
    receipt = spring.rate(("a", "Ann", 7), ("b", "Ann", 6), ("b", "Bob", 60))
    assert (receipt["accepted"], receipt["beyond"], spring.final("a")) == (2, 1, (7, "rater"))
    assert spring.post("rescore", model="starter").status_code == 409
    spring.post("ratings/void", essay_id="a", rater="Ann", reason="No such score")
    spring.post("rescore", model="starter").raise_for_status()


def test_a_rating_that_names_an_impossible_row_is_rejected_under_its_place(spring):
    spring.score({"a": outcome(4)})
    rating = {"essay_id": "a", "rater": "Ann", "score": 3, "row": -7}
    assert [
        each["row"] for each in spring.post("ratings", ratings=[rating]).json()["rejected"]
    ] == [1]


def test_a_file_of_ratings_may_have_the_id_columns_that_the_essays_had(spring, api):
    essays = b"Centre,Seat,text\nK,7,An essay.\nK,8,Another essay.\n"
    api.post(f"{SPRING}/essays?id=Centre&id=Seat", content=essays).raise_for_status()
    ratings = b"id,seat,centre,rater,score\n1,8,K,Pat,4\n"
    receipt = api.post(f"{SPRING}/ratings", content=ratings).json()
    assert (receipt["accepted"], receipt["unused_columns"]) == (1, ["id"])
    assert "'Centre' and 'Seat', as in the file of essays" in receipt["notes"][0]
    (rating,) = table(api.get(f"{SPRING}/ratings?format=csv"))
    ours = f"essay_id,Centre,Seat,rater,score\n{rating['essay_id']},,,Pat,4\n".encode()
    assert api.post(f"{SPRING}/ratings", content=ours).json()["duplicate"] == 1


def test_a_writers_number_names_no_essay_once_a_writer_has_two(spring, api):
    essays = b"Student No,text\n7,An essay.\n7,A second essay.\n"
    api.post(f"{SPRING}/essays", content=essays).raise_for_status()
    api.post(f"{SPRING}/essays", content=b"Student No,text\n8,A late essay.\n").raise_for_status()
    reply = api.post(f"{SPRING}/ratings", content=b"Student No,rater,score\n7,Pat,4\n7,Sam,1\n")
    assert reply.status_code == 422 and "no column of essay IDs" in reply.json()["detail"]


def test_a_failed_essays_page_names_no_command(spring, api):
    note = f"A deep model needs weights. {REMEDY} It is kept: `essaymark retry` then scores it."
    spring.score({"lost": outcome(status="failed", notes=(note,))})
    page = api.get("/administrations/spring/essays/lost").text
    assert "Ask whoever runs this service" in page and "“Retry” then scores it" in page
    assert "`essaymark" not in page
