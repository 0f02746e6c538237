import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.analysis.lexicon import adjacency, frequency, is_name, is_spelt_right


@pytest.mark.parametrize(
    "word", ["colour", "color", "organise", "organize", "travelled", "traveled", "texting", "paris"]
)
def test_british_and_american_spellings_are_both_right(word):
    assert is_spelt_right(word)


@pytest.mark.parametrize("word", ["recieve", "alot", "definately", "wich", "untill", ""])
def test_common_slips_are_not_words(word):
    assert not is_spelt_right(word)
    assert frequency(word) == 0


def test_frequencies_are_on_the_zipf_scale():
    assert 8 > frequency("the") > 7 > frequency("school") > 5 > frequency("ubiquitous") > 2


def test_a_name_is_a_word_that_is_never_written_in_lower_case():
    assert is_name("monday")
    assert not is_name("may")


def test_adjacency_tells_word_order():
    forwards, backwards = adjacency(["of", "the", "of"])
    assert forwards > 1
    assert backwards < -5


@given(st.lists(st.sampled_from(["the", "dog", "?", "zzzz", ""]) | st.text(max_size=3)))
def test_adjacency_gives_one_bounded_value_for_each_pair(tokens):
    bits = adjacency(tokens)
    assert len(bits) == max(len(tokens) - 1, 0)
    assert (abs(bits) < 30).all()
