import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.errors import InputError
from essaymark.records.prompts import Scale
from essaymark.service.review.final_scores import Final, final_score, is_possible
from essaymark.service.review.policy import KINDS, Policy

SCALE = Scale(0, 6)


@pytest.mark.parametrize(
    ("kind", "machine", "ratings", "expected"),
    [
        ("machine", 4, [], Final(4, "machine")),
        ("machine", 4, [1], Final(4, "machine")),
        ("confirmatory", 4, [], Final(None, "awaiting_rater")),
        ("confirmatory", 4, [4], Final(4, "confirmed")),
        ("confirmatory", 4, [3], Final(None, "awaiting_second_rater")),
        ("confirmatory", 4, [3, 2], Final(2.5, "raters")),
        ("confirmatory", 4, [0, 5, 4], Final(4, "raters")),
        ("contributory", 4, [], Final(None, "awaiting_rater")),
        ("contributory", 4, [3], Final(3.5, "combined")),
        ("contributory", 4, [2], Final(None, "awaiting_second_rater")),
        ("contributory", 4, [2, 1], Final(1.5, "adjudicated")),
        ("contributory", 4, [2, 5], Final(4.5, "adjudicated")),
        ("contributory", 4, [2, 3], Final(3, "adjudicated")),
        ("contributory", 0, [0], Final(0, "combined")),
    ],
)
def test_each_policy_reaches_its_score(kind, machine, ratings, expected):
    assert final_score(Policy(kind=kind), SCALE, machine, ratings) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_machine_score_a_person_decides_under_every_policy(kind):
    assert final_score(Policy(kind=kind), SCALE, None, []) == Final(None, "awaiting_rater")
    assert final_score(Policy(kind=kind), SCALE, None, [0]) == Final(0, "rater")


@pytest.mark.parametrize("kind", KINDS)
def test_an_override_of_zero_beats_everything(kind):
    assert final_score(Policy(kind=kind), SCALE, 4, [4], override=0) == Final(0, "override")


@pytest.mark.parametrize("scale", [Scale(1, 6), Scale(1, 5, 0.5), Scale(0.2, 1, 0.1)])
def test_the_possible_final_scores_are_the_means_of_two_points_and_zero(scale):
    means = {round((a + b) / 2, 6) for a in scale.points for b in scale.points}
    tried = (round(n / 40, 6) for n in range(-40, 280))
    assert {score for score in tried if is_possible(score, scale)} == means | {0}


def test_a_gap_that_is_met_but_not_passed_calls_nobody():
    policy = Policy(kind="confirmatory", gap=0.1)
    assert final_score(policy, Scale(0, 1, 0.1), 0.8, [0.7]) == Final(0.7, "confirmed")


def test_the_default_gap_follows_the_step_of_the_scale():
    policy, halves = Policy(kind="contributory"), Scale(1, 9, 0.5)
    assert final_score(policy, halves, 6, [6.5]).basis == "combined"
    assert final_score(policy, halves, 6, [7]).basis == "awaiting_second_rater"


@given(st.sampled_from(KINDS), st.integers(0, 6), st.lists(st.integers(0, 6), max_size=4))
def test_a_final_score_lies_among_its_sources_and_two_raters_settle_it(kind, machine, ratings):
    final = final_score(Policy(kind=kind), SCALE, machine, ratings)
    if final.score is None:
        assert len(ratings) < 2
    else:
        assert min([machine, *ratings]) <= final.score <= max([machine, *ratings])


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"gap": -1}, "gap"),
        ({"gap": float("nan")}, "gap"),
        ({"review_share": 10}, "review share"),
        ({"review_share": 0.1, "sample_share": 0.2}, "sample is 20% of"),
        ({"seed": -1}, "seed"),
    ],
)
def test_an_impossible_policy_is_refused_by_name(settings, named):
    with pytest.raises(InputError, match=named):
        Policy(**settings)
