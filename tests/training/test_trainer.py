import random
import re
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from essaymark import Essay, Prompt, Scorer
from essaymark.errors import InputError, ModelError
from essaymark.measure.features import feature_columns
from essaymark.model import Model
from essaymark.records.prompts import Scale
from essaymark.training import design
from essaymark.training.data import RatedEssay, RatedFile, Recipe
from essaymark.training.report import report_on
from essaymark.training.trainer import Trainer
from tests.rated_essays import rated_essays, trained, two_prompts


def with_ratings(examples, ratings):
    return [
        example._replace(rated=replace(example.rated, ratings=each))
        for example, each in zip(examples, ratings, strict=True)
    ]


@cache
def measured_at_any_length():
    return list(Trainer(Recipe()).measure(rated_essays(60, any_length=True)))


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
        assert tuple(result.contributions) == tuple(
            g for g in model.card.groups if g != "source_use"
        )
        assert result.interval[0] <= result.score <= result.interval[1]


@pytest.mark.parametrize("choices", [{}, {"kind": "transparent"}, {"generic": True}])
def test_a_model_learns_what_length_cannot_tell(choices):
    model = Trainer(Recipe(**choices)).fit(measured_at_any_length()).model
    rated = rated_essays(40, seed=1, any_length=True)
    results, levels = Scorer(model).score([each.essay for each in rated]), np.arange(40) % 5
    assert abs(np.corrcoef([result.words for result in results], levels)[0, 1]) < 0.3
    assert np.corrcoef([result.raw_score for result in results], levels)[0, 1] > 0.75


@pytest.mark.parametrize("choices", [{}, {"kind": "transparent"}, {"generic": True}])
def test_no_model_pays_for_deleting_paragraph_breaks_though_its_raters_seemed_to(choices):
    def in_paragraphs(text):
        return re.sub(r"((?:[^.]+\.){3}) ", "\\1\n\n", text)

    rated = rated_essays(50, any_length=True)
    for row, each in enumerate(rated):
        if each.ratings["score"] < 3:
            rated[row] = replace(
                each, essay=replace(each.essay, text=in_paragraphs(each.essay.text))
            )
    scorer = Scorer(Trainer(Recipe(**choices)).train(RatedFile(rated, [])).model)
    texts = [each.essay.text for each in rated_essays(10, seed=1, any_length=True)]
    run_on, laid_out = (scorer.score(list(map(form, texts))) for form in (str, in_paragraphs))
    gains = [a.raw_score - b.raw_score for a, b in zip(run_on, laid_out, strict=True)]
    assert np.mean(gains) < 0.05


@pytest.mark.parametrize("choices", [{}, {"kind": "transparent"}, {"generic": True}])
def test_no_model_pays_for_more_errors_of_a_kind_though_its_raters_did(choices):
    examples = two_prompts()
    spelling = feature_columns()["spelling_errors"]
    ratings = [{"score": min(round(e.measurement.values[spelling] / 2), 4)} for e in examples]
    model = Trainer(Recipe(**choices)).fit(with_ratings(examples, ratings)).model
    rates = [column for name, column in feature_columns().items() if name.endswith("_errors")]
    for example, column in product(examples[:10], rates):
        essay, scores = example.measurement, []
        for more in (0, 0.5, 2, 20):
            values = essay.values.copy()
            values[column] += more
            changed = essay._replace(values=values)
            scores.append(model.predict(changed, model.scorer("a"), None, set()).raw_score)
        assert np.diff(scores).max() <= 1e-5


@pytest.mark.parametrize("choices", [{}, {"kind": "transparent"}, {"generic": True}])
def test_errors_cost_something_though_the_raters_paid_for_them(choices):
    examples, column = two_prompts(), feature_columns()["mechanics_errors"]
    ratings = [{"score": min(round(e.measurement.values[column] / 2), 4)} for e in examples]
    model = Trainer(Recipe(**choices)).fit(with_ratings(examples, ratings)).model
    essay, scores = examples[0].measurement, []
    for rate in (0, 1, 2, 3):
        values = np.where(np.arange(len(essay.values)) == column, rate, essay.values)
        changed = essay._replace(values=values)
        scores.append(model.predict(changed, model.scorer("a"), None, set()).raw_score)
    assert np.diff(scores).max() < -0.005


def test_each_prompt_and_trait_keeps_its_own_scale_with_zeros_and_half_points():
    model = trained().model
    assert {result.score for result in unseen(model, "a")[0]} == {0, 1, 2, 3, 4}
    halves = unseen(model, "b")[0]
    assert {result.score for result in halves} == {1, 1.5, 2, 2.5, 3}
    assert {result.traits["ideas"] for result in halves} == {0, 1, 2}
    sums = [sum(result.trait_contributions["ideas"].values()) for result in halves]
    assert [min(max(round(x), 0), 2) for x in sums] == [each.traits["ideas"] for each in halves]


def test_scores_have_the_raters_mean_and_spread():
    for own, _, targets in trained().fitted.values():
        ratings, raw_scores = own.ratings("score"), targets["score"].raw_scores
        assert raw_scores.mean() == pytest.approx(ratings.mean(), abs=0.05)
        assert raw_scores.std() == pytest.approx(ratings.std(), rel=0.05)


def test_shuffled_ratings_show_no_agreement_even_when_every_essay_appears_twice():
    examples = two_prompts()[:50]
    ratings = [{"score": example.rated.ratings["score"]} for example in examples]
    random.Random(0).shuffle(ratings)
    training = Trainer(Recipe()).fit(with_ratings(examples, ratings) * 2)
    assert report_on(training).evaluation.qwk < 0.25


@pytest.mark.parametrize("generic", [False, True])
def test_random_ratings_show_no_agreement_when_near_copies_stand_under_two_prompts(generic):
    generator, rated = random.Random(0), []
    for each in rated_essays(80, any_length=True):
        ratings, text = {"score": generator.randrange(5)}, each.essay.text
        copy = f"“{text.replace(' ', '  ').replace(' the ', ' a ', 2)}” That is all."
        for prompt_id, words in (("a", text), ("b", copy)):
            rated.append(RatedEssay(Essay(f"{len(rated)}", words, prompt_id), ratings))
    training = Trainer(Recipe(generic=generic)).train(RatedFile(rated, []))
    folds = {}
    for own, _, _ in training.fitted.values():
        ids = (example.rated.essay.essay_id for example in own.examples)
        folds |= dict(zip(ids, own.folds.numbers, strict=True))
    assert all(folds[f"{row}"] == folds[f"{row + 1}"] for row in range(0, len(rated), 2))
    report = report_on(training)
    assert report.evaluation.qwk < 0.25
    assert "near-copies of another: 80." in report.cautions[0]


def test_calibrating_on_a_generic_models_own_essays_goes_by_their_out_of_fold_scores():
    examples, generator = two_prompts()[:50], random.Random(0)
    examples = with_ratings(examples, [{"score": generator.randrange(5)} for _ in examples])
    generic = Trainer(Recipe(generic=True)).fit(examples)
    calibrated = Trainer(Recipe(calibrate=generic.model)).fit(examples[:30])
    before = generic.fitted[""].targets["score"].raw_scores
    after = calibrated.fitted["a"].targets["score"].raw_scores
    assert np.corrcoef(before[:30], after)[0, 1] > 0.9
    [result] = Scorer(calibrated.model).score([examples[44].rated.essay])
    assert result.out_of_fold_score is not None


def test_a_guessed_scale_does_not_bind_raters_and_a_stated_one_does():
    examples = two_prompts()[:50]
    examples = with_ratings(
        examples, [{"score": 2 + e.rated.ratings["score"] // 2} for e in examples]
    )
    guessed = Trainer(Recipe(kind="transparent")).fit(examples).model.card
    assert (guessed.scale("a"), guessed.rating_scale("a")) == (Scale(2, 4), Scale(0, 5))
    assert guessed.rating_scale("a", {"a": Prompt("a", None, None, 1, 4)}) == Scale(1, 4)
    assert guessed.rating_scale("a", {"a": Prompt("a", None, None, 0, 100)}) == Scale(0, 5)
    stated = Trainer(Recipe(kind="transparent", scale=Scale(2, 4))).fit(examples).model.card
    assert stated.rating_scale("a") == Scale(2, 4)


def test_a_generic_model_is_validated_on_whole_prompts_and_takes_a_stated_scale():
    prompts = {"a": Prompt("a", None, None, 0, 4), "b": Prompt("b", None, None, 1, 3, 0.5)}
    training = Trainer(Recipe(generic=True, prompts=prompts)).fit(two_prompts())
    assert all(abs(prompt.smd) < 0.4 for prompt in report_on(training).evaluation.prompts)
    assert training.fitted[""].training_set.folds.numbers.tolist() == [0] * 50 + [1] * 50
    text = rated_essays(5)[3].essay.text
    scorer = Scorer(training.model, prompts={"c": Prompt("c", min_score=0, max_score=40)})
    own, stretched = scorer.score([Essay("1", text, "a"), Essay("2", text, "c")])
    assert (own.scale, stretched.scale) == (Scale(0, 4), Scale(0, 40))
    assert stretched.raw_score == pytest.approx(10 * own.raw_score, abs=1e-3)
    assert "stretched" in stretched.notes[-1]


def test_a_generic_model_of_many_small_prompts_is_evaluated_as_one():
    examples = []
    for number, example in enumerate(two_prompts()[:50]):
        essay = replace(example.rated.essay, prompt_id=f"p{number // 2}")
        examples.append(example._replace(rated=replace(example.rated, essay=essay)))
    overall = report_on(Trainer(Recipe(generic=True)).fit(examples)).evaluation
    assert (len(overall.prompts), overall.n) == (1, 50)
    assert overall.qwk > 0.7


def test_a_transparent_model_gives_no_weight_to_worse_writing():
    examples = two_prompts()[:50]
    reversed_ratings = [{"score": 4 - example.rated.ratings["score"]} for example in examples]
    training = Trainer(Recipe(kind="transparent")).fit(with_ratings(examples, reversed_ratings))
    weights = report_on(training).weights[0].features
    assert min(weights.values()) == weights["words"] == weights["spelling_errors"] == 0
    assert report_on(trained(kind="transparent")).weights[0].features["words"] > 0


def test_the_report_names_the_features_that_a_model_rewards_the_wrong_way():
    examples = two_prompts()[:50]
    reversed_ratings = [{"score": 6 - example.rated.ratings["score"]} for example in examples]
    report = report_on(Trainer(Recipe()).fit(with_ratings(examples, reversed_ratings)))
    assert report.weights[0].wrong_way["words"] < 0
    assert "spelling_errors" not in report.weights[0].wrong_way
    assert "worse writing raises the score" in report.cautions[-1]
    assert "words" not in report_on(Trainer(Recipe()).fit(examples)).weights[0].wrong_way


def test_the_verdict_fails_with_a_trait_and_shows_how_far_traits_overlap():
    examples, generator = two_prompts()[:50], random.Random(0)
    ratings = [
        each | {"voice": each["ideas"] + generator.randrange(4)}
        for each in (example.rated.ratings for example in examples)
    ]
    report = report_on(Trainer(Recipe()).fit(with_ratings(examples, ratings)))
    failed = {check.trait for check in report.evaluation.checks if check.outcome == "fail"}
    assert (report.evaluation.verdict, failed) == ("fail", {"voice"})
    assert "smd" not in {check.statistic for check in report.evaluation.checks}
    raters = np.corrcoef([[each[name] for each in ratings] for name in ("ideas", "voice")])[0, 1]
    assert report.evaluation.trait_overlap.raters == pytest.approx(raters)
    assert report.evaluation.trait_overlap.machine > raters


def test_a_group_that_is_left_out_neither_counts_nor_for_the_profile_is_computed():
    model = trained(without=frozenset({"content", "style", "word_association"})).model
    [result], _ = unseen(model, count=1)
    assert not {"content", "style", "word_association"} & result.contributions.keys()
    assert (model.pairs, result.profile, result.notes) == (None, None, ())


def test_past_the_memory_limit_ngrams_are_thinned_and_still_teach(monkeypatch):
    monkeypatch.setattr(design, "MOST_NGRAM_ENTRIES", 3000)
    essays = [example.measurement.ngrams[0] for example in two_prompts()]
    assert 2900 < design.ngram_matrix(essays, design.fit_ngram_scaling(essays)).nnz <= 3000
    assert Trainer(Recipe()).fit(two_prompts()[:50]).model.card.summary("a").agreement["qwk"] > 0.8


def test_essays_without_a_trait_rating_still_teach_the_score():
    examples = two_prompts()[:50]
    ratings = [example.rated.ratings for example in examples]
    ratings[:10] = [{"score": each["score"]} for each in ratings[:10]]
    found = report_on(Trainer(Recipe()).fit(with_ratings(examples, ratings)))
    assert (found.evaluation.n, found.traits["ideas"].n, found.traits["ideas"].rows) == (50, 40, 50)


@pytest.mark.parametrize("choices", [{}, {"kind": "transparent"}])
def test_a_trait_that_only_the_better_essays_were_rated_on_keeps_its_raters_mean(choices):
    examples = two_prompts()[:50]
    scores = [example.rated.ratings["score"] for example in examples]
    ratings = [{"score": score} | ({"voice": score} if score > 1 else {}) for score in scores]
    model = Trainer(Recipe(**choices)).fit(with_ratings(examples, ratings)).model
    scorer = model.scorer("a")
    voices = [
        model.predict(example.measurement, scorer, None, model.knowledge_groups).traits["voice"]
        for example, score in zip(examples, scores, strict=True)
        if score > 1
    ]
    assert np.mean(voices) == pytest.approx(np.mean([s for s in scores if s > 1]), abs=0.15)


@pytest.mark.parametrize("strays", [1, 5])
def test_a_few_essays_on_another_prompt_do_not_spoil_a_generic_model(strays):
    examples = two_prompts()[:50]
    for row, example in enumerate(examples[:strays]):
        essay = replace(example.rated.essay, prompt_id="stray")
        examples[row] = example._replace(rated=replace(example.rated, essay=essay))
    training = Trainer(Recipe(generic=True)).fit(examples)
    results, levels = unseen(training.model)
    assert np.mean(np.abs([result.score for result in results] - levels)) < 0.5
    assert any("whole prompts left out" in each for each in report_on(training).cautions)


def test_calibrating_a_model_that_does_not_know_its_training_essays_says_so():
    generic = Model.read(Path(__file__).parents[1] / "releases" / "0.1.0" / "generic.model")
    examples = two_prompts()[:50]
    examples = with_ratings(examples, [{"score": e.rated.ratings["score"]} for e in examples])
    training = Trainer(Recipe(calibrate=generic)).fit(examples)
    assert training.model.card.may_hide_training_essays
    assert any("too old" in each for each in report_on(training).cautions)


def test_a_trait_that_cannot_be_calibrated_is_refused_before_any_essay_is_analysed(monkeypatch):
    monkeypatch.delattr(Trainer, "measure")
    with pytest.raises(InputError, match="no trait 'ideas'"):
        Trainer(Recipe(calibrate=Model.read())).train(RatedFile(rated_essays(30), []))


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
    blank = [replace(each, essay=Essay(each.essay.essay_id, " ")) for each in rated_essays(30)]
    with pytest.raises(ModelError, match=r"Too few essays: 0 .* unscorable \(blank\): 30"):
        Trainer(Recipe()).train(RatedFile(blank, []))
