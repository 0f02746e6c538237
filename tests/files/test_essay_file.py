import io
import tracemalloc

import pytest

from essaymark import Essay, files
from essaymark.errors import InputError


def source(content, name="essays.csv"):
    return files.Source(io.BytesIO(content.encode()), name)


def test_usual_column_names_are_found_and_the_others_pass_through():
    essays = files.read_essays(source("Essay_Set,essay,essay_id,domain1_score\n2,Hi., 9 ,4\n"))
    assert essays.score_column(None) == "domain1_score"
    assert list(essays) == [files.EssayRow(2, Essay("9", "Hi.", "2"), {"domain1_score": "4"})]


def test_named_columns_win_over_usual_ones(read):
    content = 'id,Pupil,text,Draft 2,task,engine\n1,P7,Old.,New.,arts,"3,5"\n'
    (row,) = read(content, id=("pupil",), text="draft_2", prompt="task", base_score="engine")
    assert row.essay == Essay("P7", "New.", "arts", 3.5)


@pytest.mark.parametrize("names", [("student", "prompt_id"), ("student,prompt_id",)])
def test_several_columns_make_one_id(read, names):
    (row,) = read("student,prompt_id,text\nS1,arts,Hi.\n", id=names)
    assert (row.essay.essay_id, row.columns) == ("S1:arts", {"student": "S1"})


def test_made_up_ids_and_the_default_administration_follow_the_contents(texts):
    first, second = source("text\nOne.\n", "Year 9 (é).csv.gz"), source("text\nTwo.\n")
    assert first.administration == f"Year-9-e-{first.digest}"
    assert first.digest != second.digest
    assert texts("text\nOne.\n") == [(f"{first.digest}-2", "One.")]


def test_making_up_an_id_midway_does_not_disturb_the_reading(texts):
    rows = [f"{'' if number == 700 else number},{'word ' * 100}" for number in range(1500)]
    found = [essay_id for essay_id, _ in texts("\n".join(["id,text", *rows]))]
    assert found.pop(700).endswith("-702")
    assert found == [str(number) for number in range(1500) if number != 700]


def test_a_prompt_column_that_holds_the_whole_question_is_not_an_id(read):
    assert read("id,prompt,text\n1,arts,Hi.\n")[0].essay.prompt_id == "arts"
    assert read(f"id,prompt,text\n1,{'Why? ' * 50},Hi.\n")[0].essay.prompt_id is None
    assert read("id,text\n1,Hi.\n", prompt_id="arts")[0].essay.prompt_id == "arts"


@pytest.mark.parametrize(
    ("content", "reading", "message"),
    [
        ("id,body\n1,Hi.\n", {}, r"--text\. Its columns are 'id', 'body'"),
        ("essay,response\nHi.,Ho.\n", {}, r"'essay' \(column 1\) or 'response'"),
        ("id,text,text\n1,Hi.,Ho.\n", {"text": "text"}, "number: 2 or 3"),
        ("id,text\n1,Hi.\n", {"id": ("pupil",)}, "no column 'pupil'"),
    ],
)
def test_a_missing_or_ambiguous_column_is_never_guessed(read, content, reading, message):
    with pytest.raises(InputError, match=message):
        read(content, **reading)


def test_a_row_that_cannot_be_stored_is_rejected_but_a_blank_essay_is_not(read):
    rows = read(
        "id,text,base_score,note\n1,,,\n2,a\0b,,\n3,Hi.,high,\n4,Hi.,,x\0\n,,,only a note\n"
    )
    assert rows[0].essay == Essay("1", "")
    reasons = [row.reason for row in rows[1:]]
    for reason, cause in zip(reasons, ["NUL", "'high'", "'note'", "neither"], strict=True):
        assert cause in reason
    assert rows[3].columns["note"] == "x\N{REPLACEMENT CHARACTER}"
    assert rows[1].result().reason.startswith("row 3: ")


def test_an_id_reused_for_another_text_is_rejected_and_an_exact_repeat_is_not(read):
    content = "id,text,name\n1,One.,Al\n1,One.,Al\n1,Two.,Al\n1,One.,Jo\n"
    first, repeat, other_text, other_name = files.reject_reused_ids(read(content))
    assert repeat.essay == first.essay
    assert "row 2 has the same ID with another text" in other_text.reason
    assert "row 2 has the same ID and text but other cells" in other_name.reason
    assert other_name.columns == {"name": "Jo"}


def test_memory_does_not_grow_with_the_file():
    big = source("id,text\n" + "".join(f"{n},{'word ' * 400}\n" for n in range(10_000)))
    tracemalloc.start()
    count = sum(1 for _ in files.read_essays(big))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < big.size / 4


@pytest.mark.parametrize(
    ("cell", "value"),
    [("0", 0), (" 3,5 ", 3.5), ("−1", -1), ("4.", 4), ("1e-2", 0.01)]
    + [(cell, None) for cell in ("", "OT", "nan", "inf", "1e999", "1_0", "1,234.5", "3/4")],
)
def test_numbers_are_read_as_people_write_them(cell, value):
    assert files.parse_number(cell) == value
