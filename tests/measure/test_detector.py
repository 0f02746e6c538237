import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.knowledge import Knowledge
from essaymark.measure.measurer import Measurer
from essaymark.model.groups import GROUPS

OPENING = "Schools matter to every family in the town. "


@pytest.fixture(scope="module")
def marks(encoder, analyser):
    def find(text, deep=True):
        (found,) = Measurer(Knowledge(None, None), deep).measure(analyser.analyse([text]), [None])
        return [(text[error.start : error.end], error) for error in found.errors]

    return find


def test_errors_that_the_rules_miss_get_their_kind_and_advice(marks):
    text = (
        "Many young people are interested for sport. It is very importance to read every day. "
        "One of my friend lives in the city. Last year we visited the museum and see the "
        "paintings. I am sure, that reading helps them. He wants to work in big company."
    )
    expected = {
        "for": ("preposition", "preposition"),
        "importance": ("word_form", "another form"),
        "friend": ("number", '"friends"'),
        "see": ("tense", "tense"),
        ",": ("punctuation", "No comma"),
        "big": ("article", '"a"'),
    }
    detected = set(marks(text)) - set(marks(text, deep=False))
    assert len(detected) >= 3
    for word, error in detected:
        code, advice = expected[word]
        assert error.code == code
        assert advice in error.message


def test_sound_prose_is_left_alone(marks):
    text = (
        "Last year we visited the museum and saw the paintings. Our success depends on the "
        "teachers, who work long hours. There are many reasons for this change, and I am sure that "
        "reading is one of the most important."
    )
    assert marks(text) == []


def test_a_quotation_from_writing_is_not_the_writers_error(marks):
    words = "one of my friend is very importance to me"
    assert marks(f"{OPENING}I know that {words}.")
    assert marks(f'{OPENING}In her diary she wrote, "{words}."') == []


def test_the_rules_marks_stay_and_are_not_doubled(marks):
    text = OPENING + "The students is late becuase they walks to the libary."
    fast, deep = marks(text, deep=False), marks(text)
    assert len(fast) >= 3
    assert set(fast) <= set(deep)
    starts = [error.start for _, error in deep]
    assert starts == sorted(set(starts))


def test_marks_find_their_words_through_markup_and_keep_off_masks(marks):
    text = "<p>Our <b>teacher</b> &amp; @PERSON1 is sure, that one of my friend knows.</p>"
    assert {"friend", ","} & {word for word, _ in marks(text)}
    assert {"&amp;", "@PERSON1", "is"}.isdisjoint(word for word, _ in marks(text))


@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "an",
                "the",
                "of",
                "is",
                "go",
                "cats",
                ",",
                ".",
                "'s",
                '"',
                "7",
                "é",
                "😀",
                "-",
                "I",
                "Paris",
            ]
        )
    )
)
def test_every_mark_lies_in_the_text_and_has_a_whole_message(marks, words):
    for marked, error in marks(OPENING + " ".join(words[:12])):
        assert marked and marked == marked.strip()
        assert error.group in GROUPS
        assert "{" not in error.message and '""' not in error.message


def test_a_word_that_only_sounds_right_is_no_wrong_pronoun(marks):
    text = (
        "The first two weeks teachers understand if your late to class. "
        "Sport keeps you away from drugs because you body is active."
    )
    codes = {word: error.code for word, error in marks(text)}
    assert (codes["your"], codes["you"]) == ("confused_word", "pronoun")


def test_no_singular_is_suggested_where_another_mend_is_as_likely(marks):
    text = "Homework are important in a students life. By this things we need to do what we can."
    messages = [error.message for word, error in marks(text) if word in ("students", "things")]
    assert messages and not any('"student"' in each or '"thing"' in each for each in messages)
