import json

import pytest

from essaymark import Essay, Scorer
from essaymark.errors import InputError
from essaymark.records.prompts import parse_prompts
from tests.service import example_texts


def prompts(*levels, **scale):
    listed = [{"name": name, "from": cut} for name, cut in levels]
    return parse_prompts(json.dumps([{"prompt_id": "p", "levels": listed, **scale}]))


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        ([("B1", 3), ("b1", 4)], "same name"),
        ([("B1", 3), ("B2", 3)], "same cut"),
        ([("B1", 3.2), ("B2", 3.8)], "is in level 'B1'"),
        ([("C2", 7)], "is in level 'C2'"),
        ([("2", 3)], "read as a score"),
        ([(" ", 3)], "needs a name"),
    ],
)
def test_levels_that_cannot_be_told_apart_or_reached_are_refused(levels, cause):
    with pytest.raises(InputError, match=cause):
        prompts(*levels, min_score=1, max_score=6)


def test_a_result_has_the_level_of_its_score_and_the_chance_of_another():
    every_point = prompts(*((f"L{cut}", cut) for cut in range(6, 0, -1)))
    (result,) = Scorer(prompts=every_point).score([Essay("a", example_texts()[0], "p")])
    assert result.level == f"L{result.score}"
    assert result.level_uncertainty == pytest.approx(result.uncertainty)
    with pytest.raises(InputError, match="1 to 6"):
        Scorer(prompts=prompts(("Pass", 60)))
