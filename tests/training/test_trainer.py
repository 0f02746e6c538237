import random

import msgspec
import numpy as np
import pytest

from essaymark import Essay, Prompt, Scorer
from essaymark.errors import InputError, ModelError
from essaymark.prompts import Scale
from essaymark.scoring import Model
from essaymark.training import design
from essaymark.training.examples import Lesson
from essaymark.training.ratings import RatedFile
from essaymark.training.recipe import Recipe
from essaymark.training.report import evaluations
from essaymark.training.trainer import Trainer
from tests.rated_essays import rated_essays, trained, two_prompts


def with_ratings(examples, ratings):
    return [
        example._replace(rated=msgspec.structs.replace(example.rated, ratings=each))
        for example, each in zip(examples, ratings, strict=True)
    ]


def unseen(model, prompt_id="a", count=15, **scale):
    rated = rated_essays(count, prompt_id, seed=1, **scale)
    return Scorer(model).score([each.essay for each in rated]), np.arange(count) % 5


@pytest.mark.parametrize("kind", ["default", "transparent", "base_score"])
def test_every_kind_of_model_ranks_unseen_essays_and_explains_them_exactly(kind):
    model = Model.from_bytes(trained(kind=kind).model.to_bytes())
    results, levels = unseen(model)
    assert np.corrcoef([result.raw_score for result in results], levels)[0, 1] > 0.9
    for result in results:
        assert sum(result.contributions.values()) == pytest.approx(result.raw_score, abs=1e-9)
        assert tuple(result.contributions) == tuple(g for g in model.groups if g != "source_use")
        assert result.interval[0] <= result.score <= result.interval[1]


def test_each_prompt_and_trait_keeps_its_own_scale_with_zeros_and_half_points():
    model = trained().model
    assert {result.score for result in unseen(model, "a")[0]} == {0, 1, 2, 3, 4}
    halves = unseen(model, "b")[0]
    assert {result.score for result in halves} == {1, 1.5, 2, 2.5, 3}
    assert {result.traits["ideas"] for result in halves} == {0, 1, 2}


def test_scores_have_the_raters_mean_and_spread():
    for lesson, _, raw_scores, _ in trained().taught:
        ratings = lesson.ratings("score")
        assert raw_scores["score"].mean() == pytest.approx(ratings.mean(), abs=0.05)
        assert raw_scores["score"].std() == pytest.approx(ratings.std(), rel=0.05)


def test_shuffled_ratings_show_no_agreement_even_when_every_essay_appears_twice():
    examples = two_prompts()[:50]
    ratings = [{"score": example.rated.ratings["score"]} for example in examples]
    random.Random(0).shuffle(ratings)
    training = Trainer(Recipe()).fit(with_ratings(examples, ratings) * 2)
    assert evaluations(training)["score"].qwk < 0.25


def test_a_generic_model_is_validated_on_whole_prompts_and_takes_a_stated_scale():
    prompts = {"a": Prompt("a", None, None, 0, 4), "b": Prompt("b", None, None, 1, 3, 0.5)}
    training = Trainer(Recipe(generic=True, prompts=prompts)).fit(two_prompts())
    assert all(abs(prompt.smd) < 0.4 for prompt in evaluations(training)["score"].prompts)
    lesson: Lesson = training.taught[0].lesson
    assert len(set(zip(lesson.prompt_ids, lesson.folds.tolist(), strict=True))) == 2
    text = rated_essays(5)[3].essay.text
    scorer = Scorer(training.model, prompts={"c": Prompt("c", min_score=0, max_score=40)})
    own, stretched = scorer.score([Essay("1", text, "new"), Essay("2", text, "c")])
    assert (own.scale, stretched.scale) == (Scale(0, 4), Scale(0, 40))
    assert stretched.raw_score == pytest.approx(10 * own.raw_score, abs=1e-3)
    assert "stretched" in stretched.notes[-1]


def test_a_generic_model_of_many_small_prompts_is_evaluated_as_one():
    examples = []
    for number, example in enumerate(two_prompts()[:50]):
        essay = msgspec.structs.replace(example.rated.essay, prompt_id=f"p{number // 2}")
        examples.append(example._replace(rated=msgspec.structs.replace(example.rated, essay=essay)))
    overall = evaluations(Trainer(Recipe(generic=True)).fit(examples))["score"]
    assert (len(overall.prompts), overall.n) == (1, 50)
    assert overall.qwk > 0.7


def test_a_transparent_model_gives_no_weight_to_worse_writing():
    examples = two_prompts()[:50]
    reversed_ratings = [{"score": 4 - example.rated.ratings["score"]} for example in examples]
    training = Trainer(Recipe(kind="transparent")).fit(with_ratings(examples, reversed_ratings))
    weights = training.taught[0].weights.features
    assert min(weights.values()) == weights["words"] == weights["spelling_errors"] == 0
    assert trained(kind="transparent").taught[0].weights.features["words"] > 0


def test_a_group_that_is_left_out_neither_counts_nor_for_the_profile_is_computed():
    model = trained(without=frozenset({"content", "style", "word_association"})).model
    [result], _ = unseen(model, count=1)
    assert not {"content", "style", "word_association"} & result.contributions.keys()
    assert (model.pairs, result.profile, result.notes) == (None, None, ())


def test_past_the_memory_limit_ngrams_are_thinned_and_still_teach(monkeypatch):
    monkeypatch.setattr(design, "MOST_NGRAM_ENTRIES", 3000)
    essays = [example.measurement.ngrams[0] for example in two_prompts()]
    assert 2900 < design.ngram_matrix(essays, design.fit_ngram_scaling(essays)).nnz <= 3000
    assert Trainer(Recipe()).fit(two_prompts()[:50]).model.summary("a").agreement["qwk"] > 0.8


def test_essays_without_a_trait_rating_still_teach_the_score():
    examples = two_prompts()[:50]
    ratings = [example.rated.ratings for example in examples]
    ratings[:10] = [{"score": each["score"]} for each in ratings[:10]]
    found = evaluations(Trainer(Recipe()).fit(with_ratings(examples, ratings)))
    assert (found["score"].n, found["ideas"].n, found["ideas"].rows) == (50, 40, 50)


def test_calibration_moves_the_starter_onto_the_users_scale_and_keeps_its_order():
    model = (
        Trainer(Recipe(calibrate=Model.read()))
        .fit(
            with_ratings(
                two_prompts()[:50],
                [{"score": 10 + 5 * each.rated.ratings["score"]} for each in two_prompts()[:50]],
            )
        )
        .model
    )
    before, after = ([r.raw_score for r in unseen(each)[0]] for each in (Model.read(), model))
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(1)
    assert np.mean(after) == pytest.approx(20, abs=2)
    assert "not calibrated" not in " ".join(model.notes)
    assert "non-commercial" in " ".join(model.notes)


def test_only_a_generic_model_can_be_calibrated():
    with pytest.raises(InputError, match="--generic"):
        Recipe(calibrate=trained().model)


def test_too_few_scorable_essays_is_explained_by_those_left_out():
    blank = [
        msgspec.structs.replace(each, essay=Essay(each.essay.essay_id, " "))
        for each in rated_essays(30)
    ]
    with pytest.raises(ModelError, match=r"Too few essays: 0 .* unscorable \(blank\): 30"):
        Trainer(Recipe()).train(RatedFile(blank, []))
