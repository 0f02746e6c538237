import pytest

from essaymark.errors import InputError
from essaymark.prompts import EXAMPLE, Scale, match_prompt, parse_prompts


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
