import random

import msgspec
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from essaymark import Essay, Prompt, Scorer
from essaymark.errors import ModelError
from essaymark.knowledge import open_pack
from essaymark.measure import measurer
from essaymark.model import Model
from essaymark.training.data import RatedFile, Recipe
from essaymark.training.trainer import Trainer
from tests.packs import pairs_file
from tests.rated_essays import rated_essays, text_for, trained, two_prompts
from tests.service import example_texts

TEXT = text_for(3, random.Random(5))


@pytest.fixture
def other_pack(tmp_path):
    paragraphs = [["library", "garden", "students"], ["library", "students"], ["river"]]
    return pairs_file(tmp_path, paragraphs).parent


def test_empty_and_tiny_essays_are_unscorable_beside_a_real_one():
    results = Scorer().score(["", "   ", "...", "Dogs", TEXT])
    assert [result.status for result in results] == ["unscorable"] * 4 + ["scored"]
    assert all(r.reason and r.score is None and r.needs_review for r in results[:4])


def test_a_result_does_not_depend_on_its_neighbours():
    essays, scorer = (
        [rated.essay for rated in rated_essays(8, "a", seed=2)],
        Scorer(trained().model),
    )
    assert scorer.score(essays[::-1])[::-1] == [scorer.score([essay])[0] for essay in essays]


def test_doubling_an_essay_does_not_raise_its_score():
    once, twice = Scorer(trained().model).score(
        [Essay("1", TEXT, "a"), Essay("2", f"{TEXT} {TEXT}", "a")]
    )
    assert twice.raw_score == pytest.approx(once.raw_score, abs=0.05)


def test_an_essay_that_the_model_cannot_take_is_rejected_with_the_reason():
    essays = [Essay("1", TEXT, "z", 1), Essay("2", TEXT, None, 1), Essay("3", TEXT, "a")]
    essays += [Essay("4", "a\0b", "a", 1), Essay("5", TEXT, "a", 1)]
    *refused, scored = Scorer(trained(kind="base_score").model).score(essays)
    causes = ("does not know prompt 'z'", "no prompt ID", "no base score", "NUL")
    assert all(cause in result.reason for cause, result in zip(causes, refused, strict=True))
    assert {result.status for result in refused} == {"rejected"}
    assert scored.status == "scored"


def test_an_essay_is_scored_on_its_prompts_scale_or_rejected_by_name():
    scorer = Scorer(prompts={"arts": Prompt("arts", min_score=0, max_score=20)})
    text = example_texts()[0]
    *known, other = scorer.score(
        [Essay("1", text, each) for each in ("arts", "AR TS", None, "art")]
    )
    assert {(r.prompt_id, r.scale.max_score, r.score) for r in known} == {
        ("arts", 20, known[0].score)
    }
    assert (other.status, "'art' is not among" in other.reason) == ("rejected", True)


def test_a_fault_in_one_essay_fails_it_alone_and_keeps_its_text_out_of_the_log(monkeypatch, caplog):
    scorer, screen = Scorer(), measurer.screen

    def faulty(analyses, prompts):
        for analysis in analyses:
            if "secret" in analysis.text:
                raise KeyError(analysis.text)
        return screen(analyses, prompts)

    monkeypatch.setattr(measurer, "screen", faulty)
    results = scorer.score([TEXT, f"{TEXT} My secret diary.", TEXT])
    assert [result.status for result in results] == ["scored", "failed", "scored"]
    assert "KeyError" in caplog.text
    assert "diary" not in caplog.text


def test_measuring_holds_blas_to_one_thread_and_then_lets_it_go(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    scorer, screen, seen = Scorer(), measurer.screen, []
    monkeypatch.setattr(measurer, "screen", lambda *given: seen.append(threads()) or screen(*given))
    with threadpool_limits(2):
        before = threads()
        scorer.score([TEXT])
        assert threads() == before
    assert seen[0] <= {1}


def test_with_other_knowledge_a_model_scores_without_that_input_and_says_so(other_pack):
    essay = Essay("1", TEXT, "a")
    [result] = Scorer(trained().model, other_pack).score([essay])
    [plain] = Scorer(trained(without=frozenset({"word_association", "facts"})).model).score([essay])
    assert result.contributions == plain.contributions
    assert len(result.notes) == 2
    assert result.versions.pairs == open_pack(other_pack).pairs.version


def test_a_model_finds_the_pack_that_it_was_trained_with_or_says_that_it_is_gone(other_pack):
    model = Trainer(Recipe(kind="transparent", pack=str(other_pack))).fit(two_prompts()).model
    assert Scorer(model).versions.pairs == model.pairs == open_pack(other_pack).pairs.version
    other_pack.rename(other_pack.with_name("moved"))
    with pytest.raises(ModelError, match=r"not there.*--knowledge"):
        Scorer(model)


def test_a_training_essay_is_known_again_however_it_is_saved_and_no_other_is():
    training = trained()
    own, _, targets = training.fitted["a"]
    texts = [example.rated.essay.text for example in own.examples]
    resaved = [f"“{text.replace('. ', '.  ', 2).upper()}”" for text in texts]
    others = [each.essay.text for each in rated_essays(25, "a", seed=7)]
    results = Scorer(training.model).score([Essay("1", t, "a") for t in texts + resaved + others])
    expected = [pytest.approx(raw, abs=1e-5) for raw in targets["score"].raw_scores]
    assert [result.out_of_fold_score for result in results] == expected * 2 + [None] * 25


def test_weights_for_a_prompts_text_do_not_apply_to_a_scorer_that_was_trained_without_it():
    prompts = {key: Prompt(key, "Should students visit the museum or the garden?") for key in "ab"}
    rated = [
        msgspec.structs.replace(each, ratings={"score": each.ratings["score"]})
        for each in rated_essays(30, "a") + rated_essays(30, "b")
    ]
    essays = [each.essay for each in rated_essays(5, "b", seed=3)]
    for choices in ({}, {"kind": "transparent"}, {"calibrate": Model.read()}):
        model = (
            Trainer(Recipe(prompts={"a": prompts["a"]}, **choices))
            .train(RatedFile(rated, []))
            .model
        )
        without, given = (Scorer(model, prompts=each).score(essays) for each in (None, prompts))
        assert [r.contributions for r in given] == [r.contributions for r in without]
