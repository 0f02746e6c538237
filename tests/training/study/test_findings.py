import csv

import msgspec
import numpy as np
import pytest
from scipy import stats

from essaymark.association import HAT
from essaymark.association.bands import histogram
from essaymark.records.results import Profile
from essaymark.training.study.findings import conduct_study
from essaymark.training.study.observations import FactCounts, StudiedEssay
from essaymark.training.study.report import write_study


def observe(prompt_id, count, scale=1):
    """Essays whose score is their base score plus an effect of tight pairs."""
    rng = np.random.default_rng(list(prompt_id.encode()))
    essays = []
    for number in range(count):
        base, tight, names = rng.normal(3, 1), rng.integers(20, 200), int(rng.integers(9))
        pmi = np.concatenate([rng.normal(0.9, 0.66, 2000), rng.uniform(2.34, 3.66, tight)])
        bins = histogram(pmi)
        hat = float(HAT.percentage(bins))
        essays.append(
            StudiedEssay(
                essay_id=f"{prompt_id}{number}",
                prompt_id=prompt_id,
                score=scale * (base + tight / 100 + rng.normal(0, 0.3)),
                base_score=scale * base,
                words=int(rng.integers(100, 500)),
                profile=Profile(tuple(bins.tolist()), hat, float(pmi.mean()), 9, 0.9, {}, (), ()),
                facts=FactCounts(names, {"entities": names, "queries": 4}, {"↑": 1, "↑↓": 3}),
            )
        )
    return essays


def test_a_planted_effect_of_hat_is_found_in_every_table():
    essays = observe("a", 100) + observe("b", 100) + observe("c", 100)
    study = conduct_study(essays, {})
    assert study.shape.normal_mean == pytest.approx(0.9, abs=0.03)
    assert np.all(np.less_equal(study.shape.low, study.shape.high))
    first = study.correlations[0]
    columns = zip(*((each.score, each.profile.hat) for each in essays[:100]), strict=True)
    assert first.hat == pytest.approx(stats.pearsonr(*columns).statistic)
    assert (first.chosen[0].first, first.chosen[0].last) == (HAT.first, HAT.last)
    outcome = study.augmentation.outcomes[0]
    assert (outcome.feature, outcome.trials, outcome.significantly_improved) == ("hat", 6, 6)
    assert (outcome.w, outcome.n) == (21, 6)


def test_a_trial_is_fitted_to_one_prompt_and_tested_on_another():
    train, test = observe("a", 40), observe("b", 40)

    def design(essays):
        return np.array([[1, each.base_score, each.profile.hat] for each in essays])

    weights = np.linalg.lstsq(design(train), [each.score for each in train])[0]
    expected = stats.pearsonr([each.score for each in test], design(test) @ weights).statistic
    trial = conduct_study(train + test, {}).augmentation.trials[0]
    assert (trial.train, trial.test, trial.augmented) == ("a", "b", pytest.approx(expected))


def test_prompts_on_different_scales_still_share_a_regression():
    augmentation = conduct_study(observe("a", 100) + observe("b", 100, scale=20), {}).augmentation
    assert augmentation.outcomes[0].significantly_improved == 2
    assert "differ in scale" in augmentation.notes[0]


def test_a_single_prompt_is_split_in_two():
    trials = conduct_study(observe("a", 41), {}).augmentation.trials
    assert [(trial.test, trial.essays) for trial in trials[:2]] == [
        ("a, half 2", 20),
        ("a, half 1", 21),
    ]


def test_fact_tables_count_paths_and_correlate_logarithms():
    essays = observe("a", 30)
    facts = conduct_study(essays, {}).facts
    assert {row.path: row.percent for row in facts.paths if row.queries} == {"↑": 25, "↑↓": 75}
    logs = np.log1p([each.facts.names for each in essays])
    expected = stats.pearsonr([each.score for each in essays], logs).statistic
    assert facts.prompts[0].pearson["entities"] == pytest.approx(expected)
    assert facts.average.pearson["queries"] is None


@pytest.mark.parametrize(
    "change", [{}, {"profile": None}, {"base_score": None}, {"score": 3.0}], ids=str
)
@pytest.mark.parametrize("count", [1, 25])
def test_a_study_with_little_to_go_on_is_still_written_without_nan(tmp_path, change, count):
    essays = [msgspec.structs.replace(each, **change) for each in observe("a", count)]
    page = write_study(tmp_path, conduct_study(essays, {"none": []}), essays, [], "few", {})
    for path in tmp_path.iterdir():
        assert not {"nan", "inf", "None"} & set(path.read_text().replace(",", " ").split())
    assert "No text in none has a profile" in page.read_text()


def test_the_page_shows_a_prompts_name_as_text_and_is_accessible(
    tmp_path, page, check_accessibility
):
    name = "=<b>bold</b>"
    essays = [each for prompt in (name, *"bcde") for each in observe(prompt, 12)]
    study = conduct_study(essays, {"news": [each.profile for each in essays[:5]]})
    page.goto(write_study(tmp_path, study, essays, [], "essays.csv", {}).as_uri())
    assert page.get_by_role("rowheader", name=name).first.is_visible()
    assert page.get_by_role("img", name="other collections").is_visible()
    check_accessibility(page)
    with (tmp_path / "figure2_correlations.csv").open() as lines:
        rows = list(csv.DictReader(lines))
    assert (len(rows), rows[0]["prompt_id"]) == (5 * 60, f"'{name}")
