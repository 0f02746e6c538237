"""From an administration's ratings to a model, and back to its evaluation."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from essaymark.errors import InputError
from essaymark.model import Model
from essaymark.records.prompts import Prompt, Scale
from essaymark.service.review.documents import RatedText
from essaymark.training import administration
from essaymark.training.data import RatedFile, Recipe
from essaymark.training.report import report_on
from essaymark.training.trainer import Trainer
from tests.rated_essays import rated_essays

A = "/v1/administrations/a"


def send(api, essays, **terms):
    listed = [{"essay_id": e.essay_id, "text": e.text, "prompt_id": e.prompt_id} for e in essays]
    reply = api.post(f"{A}/essays", json={"essays": listed, **terms}, params={"replace": True})
    assert not reply.raise_for_status().json()["rejected"]


def rate(api, rater, scores, **more):
    ratings = [{"essay_id": key, "rater": rater, "score": score, **more} for key, score in scores]
    receipt = api.post(f"{A}/ratings", json={"ratings": ratings}).raise_for_status().json()
    assert receipt["accepted"] == len(ratings), receipt


def test_training_takes_peoples_scores_of_the_latest_texts_and_never_the_machines(api, work):
    essays = [each.essay for each in rated_essays(10, "p")][2:8]
    prompt = {"prompt_id": "p", "text": "Why?", "min_score": 0, "max_score": 10}
    send(api, essays, prompts=[prompt | {"traits": {"voice": {"min_score": 1, "max_score": 3}}}])
    work()
    rate(api, "ann", [("p2", 4), ("p3", 5), ("p5", 7)], traits={"voice": 2})
    rate(api, "ann", [("p4", "unscorable")])
    rate(api, "bo", [("p2", 6), ("p3", 5)], traits={"voice": 3})
    for essay_id in ("p3", "p6"):
        override = {"score": 9, "reason": "Appeal."}
        api.post(f"/v1/essays/{essay_id}/override", json=override).raise_for_status()
    send(api, [replace(essays[3], text="Another text, which nobody has rated.")])

    lines = api.get(f"{A}/rated-essays").content.splitlines()
    texts = [msgspec.json.decode(line, type=RatedText) for line in lines]
    file = administration.rated_file(texts, ["Voice"], [], Recipe())
    assert [(each.essay.essay_id, each.ratings, each.second_rating) for each in file.essays] == [
        ("p2", {"score": 4, "voice": 2}, 6),
        ("p3", {"score": 9, "voice": 2}, None),
        ("p6", {"score": 9}, None),
    ]
    assert [(each.essay_id, "unscorable" in each.reason) for each in file.left_out] == [
        ("p4", True)
    ]
    assert "voice (2). Name" in list(administration.cautions(texts, [], Recipe()))[-1]
    calibration = Recipe(calibrate=Model.read())
    assert "cannot add" in list(administration.cautions(texts, [], calibration))[-1]
    with pytest.raises(InputError, match="no column 'school'"):
        administration.rated_file(texts, [], ["school"], Recipe())
    assert msgspec.json.decode(api.get(f"{A}/prompts").content, type=list[Prompt]) == [
        Prompt("p", "Why?", None, 0, 10, traits={"voice": Scale(1, 3)})
    ]


def test_a_model_is_not_evaluated_on_the_scores_that_it_gives_its_own_training_essays(api, work):
    generator, rated = random.Random(0), []
    for each in rated_essays(50, "p"):
        slip = generator.choice((-2, -1, 0, 1, 2))
        score = min(max(each.ratings["score"] + slip, 2), 5)
        rated.append(replace(each, ratings={"score": score, "ideas": generator.randrange(3)}))
    rated[0] = replace(rated[0], ratings={"score": 2})
    training = Trainer(Recipe()).train(RatedFile(rated, []))
    api.post("/v1/models?name=ours", content=training.model.to_bytes()).raise_for_status()
    send(api, [each.essay for each in rated], model="ours")
    work()
    for each in rated:
        traits = {"ideas": each.ratings.get("ideas", 1)}
        rate(api, "ann", [(each.essay.essay_id, each.ratings["score"])], traits=traits)

    evaluation, honest = api.get(f"{A}/evaluation").json(), report_on(training).evaluation
    assert {(c["trait"], c["statistic"]): c["value"] for c in evaluation["checks"]} == (
        pytest.approx({(c.trait, c.statistic): c.value for c in honest.checks}, abs=1e-4)
    )
    assert "trained on 50 of these" in evaluation["notes"][0]
    assert "smd" not in {check["statistic"] for check in evaluation["checks"]}
    assert "fail" in {c["outcome"] for c in evaluation["checks"] if c["trait"] == "ideas"}
    assert api.get(A).json()["agreement"][0]["qwk"] == pytest.approx(honest.qwk, abs=1e-4)
    assert "trained on 49 of these" in api.get(f"{A}/evaluation?trait=ideas").text

    # The scale of 2 to 5 was only guessed, so it binds neither a rater nor the next model.
    rate(api, "bo", [("p0", 1), ("p4", 6)])
    assert api.get(f"{A}/prompts").json() == [{"prompt_id": "p"}]
