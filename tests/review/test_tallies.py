import random
from collections import Counter

import pytest
from sqlalchemy import event, func, select

from essaymark.model import Model
from essaymark.records.prompts import Scale
from essaymark.service.review.overview import drift
from essaymark.service.review.tally import Tally
from essaymark_store import tables
from essaymark_store.review.ledger import Ledger
from tests.review.programme import SPRING, outcome


@pytest.mark.parametrize("seed", range(3))
def test_the_running_totals_match_a_recount_whatever_has_happened(spring, api, seed):
    rng = random.Random(seed)
    feature = next(iter(Model.read().card.summary(None).features))

    def outcomes(names):
        return {
            name: outcome(
                rng.uniform(1, 6),
                *rng.choice([(), (), (), ("welfare",), ("off_topic",)]),
                status=rng.choice(["scored"] * 6 + ["unscorable", "failed"]),
                features={feature: rng.random()},
            )
            for name in names
        }

    names = [f"e{n}" for n in range(40)]
    spring.score(outcomes(names))
    for step in range(8):
        kind = rng.choice(["machine", "confirmatory", "contributory"])
        spring.policy(kind=kind, review_share=1, sample_share=rng.random(), seed=step)
        spring.rate(*((name, f"r{step}", rng.randint(1, 6)) for name in rng.sample(names, 6)))
        api.post(f"/v1/essays/{rng.choice(names)}/override", json={"score": 3, "reason": "Appeal"})
        api.delete(
            f"/v1/essays/{names.pop(rng.randrange(len(names)))}?force=true"
        ).raise_for_status()
        spring.submit(rng.sample(names, 2), text=f"Draft {step}", replace=True)
        api.post(f"{SPRING}/retry").raise_for_status()
        spring.finish(outcomes(names))
    spring.policy(kind="contributory", review_share=1, sample_share=1)

    status, results = spring.status(), api.get(f"{SPRING}/results").json()["results"]
    scored = [result for result in results if result["status"] == "scored"]
    assert Counter(status["distribution"][0]["scores"]) == Counter(str(r["score"]) for r in scored)
    assert status["review"]["final_bases"] == Counter(r["final_basis"] for r in results)
    assert Counter(status["review"]["queue"]) == Counter(reason for _, reason in spring.queue())
    (moved,) = status["drift"]
    mean = sum(result["features"][feature] for result in scored) / len(scored)
    assert moved["features"][feature]["mean"] == pytest.approx(mean)
    assert moved["advisory_rate"]["mean"] == sum(bool(r["advisories"]) for r in scored) / len(
        scored
    )
    report = api.get(f"{SPRING}/evaluation").json()
    if status["agreement"][0]["source"] == "sample":
        report = api.get(f"{SPRING}/evaluation", params={"sample": True}).json()
    assert status["agreement"][0]["qwk"] == pytest.approx(report["qwk"])


def test_status_reads_no_table_that_grows_with_the_essays(spring, engine, call):
    spring.score({"a": outcome()})
    run, statements = call.run("spring"), []
    event.listen(engine, "before_cursor_execute", lambda *sent: statements.append(sent[2]))
    assert call(lambda connection: Ledger(connection, run).overview()).distribution[0].essays == 1
    for name in ("essays", "results", "standings", "ratings"):
        assert not any(f" {name}." in statement for statement in statements)


@pytest.mark.parametrize("path", ["/v1/essays/a", SPRING])
def test_deleting_leaves_nothing_of_the_review(spring, api, call, path):
    spring.score({"a": outcome(4, "welfare")})
    spring.sheet()
    spring.rate(("a", "r1", 2))
    spring.post("ratings/correct", essay_id="a", rater="r1", score=3, reason="Misread")
    spring.key("r2")
    api.post(f"{SPRING}/assignments", json={"rater": "r2", "essay_ids": ["a"]})

    def counts(connection):
        kept = (
            *(tables.standings, tables.ratings, tables.former_ratings, tables.changes),
            *(tables.assignments, tables.handouts, tables.concerns),
        )
        return {connection.scalar(select(func.count()).select_from(table)) for table in kept}

    assert call(counts) == {1, 2}
    api.delete(path, params={"force": True}).raise_for_status()
    assert call(counts) == {0}


def test_essays_like_the_training_essays_have_not_drifted_even_on_a_stretched_scale():
    training = Model.read().card.summary(None)
    doubled = {f"{2 * float(score):g}": count for score, count in training.score_counts.items()}
    tally = Tally(scored=sum(doubled.values()), scores=doubled)
    found = drift(None, Scale(2, 12), tally, training)
    assert found.score.smd == pytest.approx(0, abs=1e-3)
    assert found.warnings == ()


@pytest.mark.parametrize(("essays", "warnings"), [(29, 0), (200, 3)])
def test_scores_features_and_advisories_drift_once_there_are_enough_essays(essays, warnings):
    training = Model.read().card.summary(None)
    name, (mean, spread) = next(each for each in training.features.items() if each[1][1])
    tally = Tally(
        scored=essays,
        advised=essays // 4,
        scores={"1": essays},
        feature_counts={name: essays},
        feature_sums={name: essays * (mean + spread)},
    )
    found = drift(None, training.scale, tally, training)
    assert found.features[name].smd == pytest.approx(1)
    assert len(found.warnings) == warnings
