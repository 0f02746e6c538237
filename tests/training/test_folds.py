import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.errors import ModelError
from essaymark.measure.duplicates import minhash
from essaymark.training.folds import assign_folds


def texts(count, seed=0):
    generator = random.Random(seed)
    return [[f"w{generator.randrange(3000)}" for _ in range(200)] for _ in range(count)]


def folds_of(words, prompt_ids, generic=False):
    return assign_folds(
        list(map(minhash, words)), prompt_ids, [""] * len(words) if generic else prompt_ids
    )


@given(st.integers(0, 1000), st.booleans())
def test_a_copy_with_a_word_in_ten_changed_shares_its_fold_under_any_prompt(seed, generic):
    words, generator = texts(60, seed), random.Random(seed)
    copy = [word if n % 10 else "changed" for n, word in enumerate(words[0])]
    prompt_ids = [generator.choice("abc") for _ in range(61)]
    folds = folds_of([*words, copy], prompt_ids, generic).numbers
    assert folds[0] == folds[-1]


def test_folds_are_even_within_each_prompt_whatever_the_order_of_the_rows():
    words, prompt_ids = texts(100), ["a"] * 30 + ["b"] * 70
    folds = folds_of(words, prompt_ids).numbers
    assert (set(np.bincount(folds[:30])), set(np.bincount(folds[30:]))) == ({3}, {7})
    assert folds_of(words[::-1], prompt_ids[::-1]).numbers.tolist() == folds[::-1].tolist()


def test_formulaic_answers_do_not_all_fall_into_one_fold():
    frame = texts(1, seed=1)[0]
    folds = folds_of([frame + own[:70] for own in texts(40)], ["a"] * 40)
    assert folds.resemblance > 0.5
    assert len(set(folds.numbers.tolist())) == 10


def test_a_trait_that_is_rated_mostly_on_one_prompt_is_split_by_essay():
    folds = folds_of(texts(100), ["a"] * 50 + ["b"] * 50, generic=True)
    assert folds.among(np.arange(100)).tolist() == [0] * 50 + [1] * 50
    assert folds.among(np.arange(52)).max() == 9


def test_one_text_many_times_over_is_refused():
    with pytest.raises(ModelError, match="same text"):
        folds_of(texts(1) * 30, ["a"] * 30).among(np.arange(30))
