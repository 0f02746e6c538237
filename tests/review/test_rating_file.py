import io

import pytest

from essaymark.errors import InputError
from essaymark.files import Source
from essaymark.review.documents import NewRating
from essaymark.review.rating_file import RatingReading, read_ratings


def read(text, **reading):
    entries = read_ratings(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading(**reading))
    return [
        (each.essay_id, each.rater, each.score) if isinstance(each, NewRating) else each.reason
        for each in entries
    ]


def test_a_row_for_each_rating_with_decimal_commas():
    assert read("Essay ID;Rater;Score\n007;r1;3,5\n8;r2;0\n") == [
        ("007", "r1", 3.5),
        ("8", "r2", 0),
    ]


def test_a_column_for_each_rater_passes_over_the_resolved_score_and_empty_cells():
    assert read("essay_id,score,rater1,Rater 2\na,7,3,4\nb,2,2,\n") == [
        *(("a", "rater1", 3), ("a", "Rater 2", 4), ("b", "rater1", 2))
    ]


def test_codes_and_empty_rows_are_rejected_with_their_reasons():
    assert read("essay_id,score\na,OT\nb,\nc,2\n", rater_name="r1") == [
        "'OT' in column 'score' is not a number",
        "the row has no score",
        ("c", "r1", 2),
    ]


def test_ids_are_joined_as_they_were_at_submission():
    text = "student,prompt,first\ns1,p1,3\n"
    assert read(text, id=("student", "prompt"), score=("first",)) == [("s1:p1", "first", 3)]


def test_traits_need_no_overall_score():
    source = Source(io.BytesIO(b"essay_id,rater,Voice\na,r1,2\n"), "r.csv")
    (rating,) = read_ratings(source, RatingReading(trait=("voice",)))
    assert (rating.score, rating.traits) == (None, {"voice": 2})


def test_a_row_that_names_a_trait_is_no_overall_score():
    source = Source(io.BytesIO(b"essay_id,rater,trait,score\na,r1,voice,2\na,r1,,4\n"), "r.csv")
    ratings = read_ratings(source, RatingReading())
    assert [(each.score, each.traits) for each in ratings] == [(None, {"voice": 2}), (4, {})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("essay_id,score\na,3\n", "who rated"),
        ("name,rater,score\na,r1,3\n", "essay IDs"),
        ("essay_id,rater,machine_score\na,r1,3\n", "column of scores"),
    ],
)
def test_a_file_that_leaves_something_out_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
