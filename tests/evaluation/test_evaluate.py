import json
import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.errors import InputError
from essaymark.evaluation import Agreement, Rated, evaluate, qwk, wording
from essaymark.evaluation.verdict import with_traits
from essaymark.records.prompts import Scale

SIX = {None: Scale(1, 6)}


def essays(count, prompt_id=None, *, noise=0.3, shift=0.0, stretch=1, seed=0, **groups):
    generator = random.Random(seed)
    for _ in range(count):
        truth = generator.gauss(3.5, 1.1)
        first, second = (Scale(1, 6).nearest(generator.gauss(truth, 0.4)) for _ in range(2))
        machine = generator.gauss(truth + shift, noise)
        yield Rated(prompt_id, machine * stretch, first * stretch, (second * stretch,), groups)


def test_qwk_of_rounded_scores_is_cohens_weighted_kappa():
    # Observed disagreement is 1/4, and that expected from the marginals is 20/16.
    assert qwk([0, 1, 2, 2], [0, 1, 1, 2]) == pytest.approx(1 - (1 / 4) / (20 / 16))
    assert qwk([3, 3], [3, 3]) is None


def test_knowing_only_each_prompts_mean_earns_no_agreement():
    rows = [Rated("short", 1.5, score) for score in range(4)] * 20
    rows += [Rated("long", 30, score) for score in range(61)]
    evaluation = evaluate(rows)
    assert [prompt.qwk for prompt in evaluation.prompts] == [0, 0]
    assert (evaluation.qwk, evaluation.r, evaluation.verdict) == (0, None, "fail")
    assert "same score" in evaluation.undefined["r"]


def test_half_points_are_scale_points():
    evaluation = evaluate([Rated(None, half / 2 + 0.1, half / 2) for half in range(2, 11)])
    assert evaluation.prompts[0].scale == Scale(1, 5, 0.5)
    assert evaluation.prompts[0].confusion == np.eye(9).tolist()
    assert evaluation.exact == 100


def test_zero_is_a_score_unless_the_stated_scale_starts_at_one():
    rows = [Rated(None, score, score) for score in (0, 1, 2, 3)]
    assert evaluate(rows).n == 4
    stated = evaluate(rows, SIX)
    assert (stated.n, stated.rows) == (3, 4)
    assert stated.left_out == {"the human score is outside the scale of 1 to 6": 1}


def test_machine_scores_are_trimmed_only_to_a_stated_scale():
    rows = [Rated(None, 9, 6), Rated(None, 1, 1)]
    assert evaluate(rows, SIX).spreads["machine"].max == pytest.approx(6.4998)
    assert evaluate(rows).spreads["machine"].max == 9


def test_a_subgroup_of_one_is_null_with_a_reason_and_an_empty_label_is_no_group():
    rows = [*essays(60, l1="common"), *essays(1, l1="rare"), *essays(5, l1=" ")]
    column = evaluate(rows, SIX).subgroups[0]
    assert ([group.name for group in column.groups], column.unstated) == (["common", "rare"], 5)
    rare = column.groups[1]
    assert (rare.n, rare.dsm, rare.qwk) == (1, None, None)
    assert rare.undefined["dsm"] == rare.undefined["qwk"] == "there is only one essay"


def test_labels_that_differ_only_in_case_or_spacing_are_one_group():
    spellings = {"Non ELL": 30, "non  ell": 5, "NonELL ": 5, "ELL": 20}
    rows = [row for label, count in spellings.items() for row in essays(count, l1=label)]
    evaluation = evaluate(rows, SIX)
    groups = [(group.name, group.n) for group in evaluation.subgroups[0].groups]
    assert groups == [("Non ELL", 40), ("ELL", 20)]
    assert any("'non  ell' as 'Non ELL'" in note for note in evaluation.notes)


def test_without_a_usable_second_rating_there_is_no_prmse_and_the_report_says_why():
    evaluation = evaluate(msgspec.structs.replace(row, others=(None,)) for row in essays(100))
    assert (evaluation.prmse, evaluation.verdict) == (None, "pass")
    assert evaluation.undefined["prmse"] == "no essay has a usable second rating"


def test_a_figure_that_only_some_prompts_have_is_not_passed_off_as_everyones():
    single = [msgspec.structs.replace(row, others=()) for row in essays(50, "b", l1="x")]
    evaluation = evaluate([*essays(50, "a", l1="x"), *single])
    assert evaluation.prmse == evaluation.prompts[0].prmse
    assert "The mean PRMSE covers the 1 of 2 prompts that have one." in evaluation.notes
    assert evaluation.subgroups[0].groups[0].prmse is None


def test_one_rating_is_not_compared_with_a_sum_of_two():
    rows = [Rated(None, 2 * r.machine, r.human + r.others[0], r.others) for r in essays(100)]
    evaluation = evaluate(rows, {None: Scale(2, 12)})
    assert evaluation.rater_qwk is None
    assert "different scales" in evaluation.notes[0]


def test_bias_is_found_in_a_group_spread_thinly_over_prompts_on_different_scales():
    rows = []
    for prompt in range(1, 13):
        rows += essays(150, str(prompt), stretch=prompt, seed=prompt, group="many")
        rows += essays(10, str(prompt), stretch=prompt, seed=100 + prompt, shift=-0.5, group="few")
    evaluation = evaluate(rows)
    assert [prompt.prompt_id for prompt in evaluation.prompts] == [str(n) for n in range(1, 13)]
    many, few = evaluation.subgroups[0].groups
    assert few.dsm == pytest.approx(-0.4, abs=0.08)
    assert many.n * many.dsm + few.n * few.dsm == pytest.approx(0)
    assert [check.group for check in evaluation.checks if check.outcome == "fail"] == ["few"]
    assert evaluation.subgroups[0].regressions[2].p < 0.001
    assert (evaluation.rmse, few.kappa) == (None, None)


def test_a_group_with_two_essays_on_each_prompt_agrees_as_well_as_the_rest():
    rows = []
    for prompt in range(60):
        rows += essays(40, str(prompt), seed=prompt, group="many")
        rows += essays(2, str(prompt), seed=100 + prompt, group="few")
    many, few = evaluate(rows).subgroups[0].groups
    assert (few.qwk, few.prmse) == pytest.approx((many.qwk, many.prmse), abs=0.05)


@pytest.mark.parametrize(
    ("rows", "verdict", "failed"),
    [
        (essays(400), "pass", set()),
        (essays(400, shift=0.3), "fail", {"smd"}),
        (essays(400, noise=1.5), "fail", {"qwk", "qwk_rounded", "r", "drop_qwk", "drop_r"}),
        (essays(12), "inconclusive", set()),
    ],
)
def test_the_verdict_follows_the_limits(rows, verdict, failed):
    evaluation = evaluate(rows, SIX)
    assert evaluation.verdict == verdict
    assert {check.statistic for check in evaluation.checks if check.outcome == "fail"} == failed


def test_a_rounded_score_under_the_limit_fails_though_the_raw_score_meets_it():
    machine = [1.45, 1.55, 1.55, 1.45, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0]
    human = [1, 2, 1, 2, 1, 1, 1, 2, 2, 2]
    rows = [Rated(None, *pair) for pair in zip(machine, human, strict=True)] * 20
    failed = [check for check in evaluate(rows, SIX).checks if check.outcome == "fail"]
    assert [check.statistic for check in failed] == ["qwk_rounded"]


def test_the_verdict_covers_the_traits_and_counts_no_check_that_passes_by_construction():
    good, poor = (evaluate(essays(400, noise=x), SIX, mean_is_fitted=True) for x in (0.3, 1.5))
    assert good.verdict == "pass"
    whole = with_traits(good, {"voice": poor, "ideas": None})
    assert whole.verdict == "fail"
    assert wording.tally(whole).startswith("5 of 10 checks passed. Not checked: the mean score")
    assert "ideas" in wording.tally(whole)
    assert "for trait voice" in wording.concerns(whole)[0]


@pytest.mark.parametrize("count", [300, 6000])
def test_intervals_are_as_wide_as_theory_says(count):
    evaluation = evaluate(essays(count), SIX)
    low, high = evaluation.intervals["exact"]
    standard_error = (evaluation.exact * (100 - evaluation.exact) / count) ** 0.5
    assert (high - low) / 2 == pytest.approx(1.96 * standard_error, rel=0.15)


def test_the_order_of_rows_changes_neither_figures_nor_intervals():
    rows = list(essays(700))
    forwards, backwards = evaluate(rows, SIX), evaluate(rows[::-1], SIX)
    assert forwards.intervals["qwk"] == pytest.approx(backwards.intervals["qwk"], abs=1e-12)


def test_no_usable_row_is_an_error_that_gives_the_reasons():
    with pytest.raises(InputError, match="In 3, the human score is empty"):
        evaluate([], left_out={"the human score is empty": 3})


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.builds(
            Rated,
            st.sampled_from([None, "a"]),
            st.sampled_from([-2, 0.1, 1, 1, 3.3]),
            st.integers(0, 2),
            st.tuples(st.none() | st.integers(0, 2)),
            st.fixed_dictionaries({"group": st.sampled_from(["x", "y", "z", ""])}),
        ),
        min_size=1,
        max_size=14,
    )
)
def test_every_figure_is_finite_or_null_with_a_reason(rows):
    evaluation = evaluate(rows)
    json.dumps(msgspec.to_builtins(evaluation), allow_nan=False)
    for figures in (evaluation, *evaluation.prompts, *evaluation.subgroups[0].groups):
        nulls = {name for name in Agreement.__struct_fields__ if getattr(figures, name) is None}
        assert nulls <= set(figures.undefined)
