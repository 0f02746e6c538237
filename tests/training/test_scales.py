import pytest

from essaymark.errors import EssaymarkError
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt, Scale
from essaymark.training.data import RatedEssay, Recipe, settle_scales, with_prompts


def essays(scores, prompt_id="p"):
    return [
        RatedEssay(Essay(f"e{row}", "", prompt_id), {"score": score}, row)
        for row, score in enumerate(scores)
    ]


@pytest.mark.parametrize(
    ("levels", "scale"),
    [
        ([0, 1, 3], Scale(0, 3)),
        ([1, 2.5, 5], Scale(1, 5, 0.5)),
        ([-2, 0, 1], Scale(-2, 1)),
        ([1.5, 3, 4.5], Scale(1, 5, 0.5)),
    ],
)
def test_an_unstated_scale_is_taken_from_the_ratings(levels, scale):
    assert settle_scales(essays(levels * 10), Recipe()) == {("p", "score"): scale}


def test_a_prompts_own_scale_comes_before_the_one_given_for_all():
    recipe = Recipe(prompts={"p": Prompt("p", min_score=0, max_score=9)}, scale=Scale(1, 4))
    scales = settle_scales(essays([1, 2] * 15) + essays([1, 2] * 15, "q"), recipe)
    assert scales == {("p", "score"): Scale(0, 9), ("q", "score"): Scale(1, 4)}


def test_a_prompt_spelt_two_ways_is_one_and_one_that_is_not_given_is_left_out():
    rated = [*essays([1, 2], "Arts"), *essays([3], "arts "), *essays([4], "cars")]

    def placed(**recipe):
        found = with_prompts(rated, Recipe(**recipe))
        return [
            each.essay.prompt_id if isinstance(each, RatedEssay) else each.reason for each in found
        ]

    given = {"ARTS": Prompt("ARTS", min_score=0, max_score=20)}
    assert placed() == ["Arts"] * 3 + ["cars"]
    assert placed(prompts=given) == ["ARTS"] * 3 + [
        "prompt 'cars' is not among the prompts given: 'ARTS'"
    ]
    assert placed(prompts=given, scale=Scale(1, 6))[3] == "cars"


def test_a_generic_model_does_not_pool_prompts_whose_scales_plainly_differ():
    rated = essays([0, 1, 3] * 10) + essays([10, 35, 60] * 10, "q")
    with pytest.raises(EssaymarkError, match="Give each prompt's scale"):
        settle_scales(rated, Recipe(generic=True))


@pytest.mark.parametrize(
    ("rated", "scale", "message"),
    [
        (essays([1, 2, 3]), None, "Too few essays: 3 .* at least 30"),
        (essays([1, 2] * 15) + essays([1, 2], "q"), None, "on prompt 'q': 2 .*--generic"),
        (essays([3] * 30), None, "the same score, 3.*other score levels"),
        (essays([1, 2] * 15 + [7]), Scale(1, 6), "'e30'.*7, which is off the scale of 1 to 6"),
        (essays([1, 2] * 15 + [2.5]), Scale(1, 6), "2.5, which is off the scale"),
        (essays([1, 2, 3] * 10 + [99]), None, "99, far from all others"),
        (essays([1, 2.137] * 15), None, "no usual steps"),
        (essays([1, 2] * 15) + essays([1], None), None, "has no prompt ID"),
    ],
)
def test_ratings_that_cannot_train_a_model_get_a_remedy(rated, scale, message):
    with pytest.raises(EssaymarkError, match=message):
        settle_scales(rated, Recipe(scale=scale))
