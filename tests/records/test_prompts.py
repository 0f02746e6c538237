import pytest

from essaymark.errors import InputError
from essaymark.records.prompts import EXAMPLE, Scale, match_prompt, parse_prompts


def test_unknown_keys_are_refused_by_name_with_an_example_that_works():
    with pytest.raises(InputError, match=r"Entry 2 .* 'question', 'max'\.") as refusal:
        parse_prompts('[{"prompt_id": 1}, {"prompt_id": 2, "question": "Why?", "max": 4}]')
    assert EXAMPLE in str(refusal.value)
    assert parse_prompts(EXAMPLE)["arts"].scale == Scale(0, 20)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Late Start", "late start"),
        (" LATE\xa0 start", "late start"),
        ("latestart", "late start"),
        ("Ab", "Ab"),
        ("aB", "aB"),
        ("ab", None),
        ("late", None),
        ("", None),
        (None, None),
    ],
)
def test_case_and_spacing_are_forgiven_unless_that_is_ambiguous(written, meant):
    assert match_prompt(written, ["late start", "Ab", "aB"]) == meant


def test_a_rubric_is_ordered_by_its_scores_and_levels():
    rubric = '"rubric": {"5": "Strong", "b1": "Fair", "1.5": "Weak"}'
    [prompt] = parse_prompts(
        f'[{{"prompt_id": "p", "levels": [{{"name": "B1", "from": 3}}], {rubric}}}]'
    ).values()
    assert prompt.descriptors() == [(1.5, "1.5", "Weak"), (3, "B1", "Fair"), (5, "5", "Strong")]
    with pytest.raises(InputError, match=r"'1\.5' is neither .* on 1 to 6"):
        prompt.check_levels(Scale(1, 6))


@pytest.mark.parametrize("rubric", ['{"Top": "x"}', '{"nan": "x"}', '{"2": "x", "2.0": "y"}'])
def test_a_rubric_must_name_each_score_or_level_once(rubric):
    with pytest.raises(InputError, match="the rubric"):
        parse_prompts(f'[{{"prompt_id": "p", "rubric": {rubric}}}]')
