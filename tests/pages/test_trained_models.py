"""Pages for a model with several prompts and a trait, which the starter has not."""

import pytest
from msgspec.structs import replace

from essaymark.model import Model
from tests.review.programme import SPRING, Programme, outcome, token_on

HOME = "/administrations/spring"


@pytest.fixture
def trained(api, call):
    starter = Model.read()
    (scorer,) = starter.scorers.values()
    scorer = replace(scorer, targets=scorer.targets | {"voice": scorer.targets["score"]})
    model = replace(starter, generic=False, scorers={"p1": scorer, "p2": scorer})
    api.post("/v1/models", params={"name": "ours"}, content=model.to_bytes()).raise_for_status()
    programme = Programme(api, call)
    for prompt_id, scores in (("p1", [2, 3, 4] * 12), ("p2", [6] * 36)):
        outcomes = {
            f"{prompt_id}-{n}": outcome(score, traits={"voice": score})
            for n, score in enumerate(scores)
        }
        programme.score(outcomes, prompts=[{"prompt_id": prompt_id}], model="ours")
    return programme


def test_each_prompt_has_its_own_drift(trained, api):
    assert [bool(each["warnings"]) for each in trained.status()["drift"]] == [False, True]
    assert "Within the limits" in api.get(HOME).text
    assert "The mean score is 6.00" in api.get(HOME, params={"group": 1}).text


def test_a_trait_is_rated_on_the_page_and_evaluated(trained, api):
    names = [f"p1-{n}" for n in range(3)]
    api.post(f"{SPRING}/assignments", json={"rater": "owner", "essay_ids": names})
    for voice, name in enumerate(names, 2):
        page = api.get(f"{HOME}/rate/{name}")
        assert name in page.text
        form = {"token": token_on(page), "revision": 1, "score": 1, "trait:voice": voice}
        assert "is saved" in api.post(f"{HOME}/rate/{name}", data=form).text
    report = api.get(f"{SPRING}/evaluation", params={"trait": "voice"}).json()
    assert (report["n"], report["exact"]) == (3, 100)
    assert api.get(f"{SPRING}/evaluation").json()["exact"] == 0


def test_an_earlier_revision_is_shown_with_its_own_text(trained, api):
    revised = {"p1-0": outcome(5)}
    trained.score(revised, text="Second draft", prompts=[{"prompt_id": "p1"}], replace=True)
    assert "Second draft" in api.get(f"{HOME}/essays/p1-0").text
    earlier = api.get(f"{HOME}/essays/p1-0", params={"result": 0}).text
    assert "an earlier result" in earlier
    assert "Second draft" not in earlier
