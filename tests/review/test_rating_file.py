import io

import pytest

from essaymark.errors import InputError
from essaymark.files import Source
from essaymark.service.protocol import RatingReceipt
from essaymark.service.review.documents import NewRating
from essaymark.service.review.rating_file import RatingFile, RatingReading


def read(text, **reading):
    entries = RatingFile(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading(**reading))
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


def test_every_row_and_column_is_accounted_for():
    text = f"essay_id,class,score\na,9A,B1\nb,9A,\nc,9B,2\nd,9B,{'Well argued. ' * 5}\n"
    assert read(text, rater_name="r1") == [
        ("a", "r1", "B1"),
        ("c", "r1", 2),
        "'Well argued. Well ar' in column 'score' is not a number",
    ]
    file = RatingFile(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading(rater_name="r1"))
    receipt = file.account(RatingReceipt("spring", len(list(file)), 0, ()))
    assert (receipt.rows, receipt.unfilled) == (4, 1)
    assert (receipt.score_columns, receipt.unused_columns) == (("score",), ("class",))


@pytest.mark.parametrize("column", ["rater_score", "Teacher's mark", "Mark", "rating"])
def test_in_a_file_of_results_the_persons_column_is_read_and_not_the_machines(column):
    text = f"essay_id,score,final_score,level,trait_voice,rater,{column}\na,3,3,B1,2,Pat,6\n"
    (rating,) = RatingFile(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading())
    assert (rating.rater, rating.score, rating.traits) == ("Pat", 6, {})


@pytest.mark.parametrize(
    "header",
    [
        "Rater 1,Score 1,Rater 2,Score 2",
        "rater1_id,rater1_score,rater2_id,rater2_score",
        "Marker A,Mark A,Marker B,Mark B",
        "reader_1,rating_1,reader_2,rating_2",
    ],
)
def test_a_raters_number_beside_their_score_is_their_name(header):
    text = f"essay_id,{header}\na,1,5,2,4\nb,2,3,3,\n"
    expected = [("a", "1", 5), ("a", "2", 4), ("b", "2", 3)]
    assert read(text) == read(text, score=tuple(header.split(",")[1::2])) == expected


@pytest.mark.parametrize(
    "header",
    [
        "Rater 1,Grade 1,Rater 2,Grade 2",
        "Marker 1,Band,Marker 2,Band",
        "Rater 1,R1 score,Rater 2,R2 score",
        "Rater 1,Score,Rater 2,Score",
        "score,final_score,Rater 1,Mark",
    ],
)
def test_columns_that_may_hold_either_raters_numbers_or_scores_are_asked_about(header):
    with pytest.raises(InputError, match="may have its scores in"):
        read(f"essay_id,{header}\na,1,5,2,6\n")


def test_markers_columns_side_by_side_hold_scores_and_a_foreign_scale_column_is_unused():
    text = "essay_id,scale,Marker 1,Marker 2,Grade\na,holistic,3,4,9\n"
    file = RatingFile(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading())
    assert [(each.score, each.scale) for each in file] == [(3, None), (4, None)]
    assert file.account(RatingReceipt("spring", 2, 0, ())).unused_columns == ("scale", "Grade")


def test_the_receipt_lists_the_rows_in_which_a_rater_wrote_a_note():
    text = "essay_id,note,rater,score\na,welfare,Ann,3\nb,,Ann,3\nc,Is she safe at home?,Ann,\n"
    file = RatingFile(Source(io.BytesIO(text.encode()), "r.csv"), RatingReading())
    (note,) = file.account(RatingReceipt("spring", len(list(file)), 0, ())).notes
    assert note.endswith("raise a concern for any that is about welfare: 1 (row 4).")


def test_a_rating_that_was_voided_does_not_come_back_from_an_export():
    text = "essay_id,rater,score,ended\na,r1,2,void\na,r2,3,\n"
    assert read(text) == ["the rating has been corrected or voided", ("a", "r2", 3)]


def test_ids_are_joined_as_they_were_at_submission():
    text = "student,prompt,first\ns1,p1,3\n"
    assert read(text, id=("student", "prompt"), score=("first",)) == [("s1:p1", "first", 3)]


def test_traits_need_no_overall_score():
    source = Source(io.BytesIO(b"essay_id,rater,Voice\na,r1,2\n"), "r.csv")
    (rating,) = RatingFile(source, RatingReading(trait=("voice",)))
    assert (rating.score, rating.traits) == (None, {"voice": 2})


def test_a_row_that_names_a_trait_is_no_overall_score():
    source = Source(io.BytesIO(b"essay_id,rater,trait,score\na,r1,voice,2\na,r1,,4\n"), "r.csv")
    ratings = RatingFile(source, RatingReading())
    assert [(each.score, each.traits) for each in ratings] == [(None, {"voice": 2}), (4, {})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("essay_id,score\na,3\n", "who rated"),
        ("name,rater,score\na,r1,3\n", "essay IDs"),
        ("essay_id,rater,machine_score\na,r1,3\n", "column of scores"),
        ("essay_id,rater,score,raw_score,second opinion\na,r1,3,3.2,5\n", "is the machine's"),
        ("essay_id,rater,score,mark\na,r1,3,5\n", "'score' or 'mark'"),
        ("essay_id,Rater 1,Score\na,2,5\n", "'Rater 1' or 'Score'"),
    ],
)
def test_a_file_that_leaves_something_out_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
