"""Finding the header and the essays' column."""

import json
import random

import pytest

from essaymark import files
from essaymark.errors import ChoiceError, InputError
from tests.files.tables import QUESTION, delimited, essay, workbook

FORMS = [delimited, lambda rows: delimited(rows, ";"), lambda rows: delimited(rows, "\t")]
FORMS.append(lambda rows: workbook(Sheet=rows))

TITLES = [
    [],
    [["Essay"]],
    [["Essay", "Spring 2027"], []],
    [["Prompt:", "Should the pool close?"], []],
    [["Prompt:", QUESTION]],
    [["Year 9 writing, hall 2"], ["Class:", "9B", "Teacher:", "Ms T"], []],
    [[QUESTION], []],
]
OTHER_COLUMNS = {
    "Pupil": lambda n: f"P{n}",
    "Name": lambda n: ["Al", "Jo", "Kim", "Lee", "Max", "Noor"][n],
    "Assignment type": lambda n: "Essay",
    "Essay #": lambda n: str(n + 1),
    "Timestamp": lambda n: f"2027/03/0{n + 1} 10:00",
    "Question 1": lambda n: QUESTION,
    "Teacher comments": lambda n: essay(n + 50),
    "Email Address": lambda n: f"{'abcdef'[n]}@example.org",
}
ESSAY_NAMES = ["Essay", "text", "Writing", "Submission", "Response 1", "Q2", "Aufsatz", QUESTION]


@pytest.mark.parametrize("seed", range(8))
def test_any_layout_gives_every_essay_or_a_question(read, seed):
    chance, asked = random.Random(seed), 0
    for _ in range(25):
        count = chance.randint(1, 6)
        essays = [essay(n) for n in range(count)]
        if count > 2:
            essays[chance.randrange(count)] = chance.choice(["", "idk", "I do not know."])
        names = chance.sample(sorted(OTHER_COLUMNS), chance.randint(1, 4))
        columns = [[name, *map(OTHER_COLUMNS[name], range(count))] for name in names]
        columns.insert(chance.randint(0, len(names)), [chance.choice(ESSAY_NAMES), *essays])
        rows = [*chance.choice(TITLES), *map(list, zip(*columns, strict=True))]
        try:
            found = read(chance.choice(FORMS)(rows))
        except ChoiceError:
            asked += 1
        else:
            assert [row.essay.text for row in found] == essays, rows
    assert asked <= 3


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("codes", [True, False])
@pytest.mark.parametrize("text", [None, "Q2", "4", "Your town may"])
def test_the_further_header_rows_of_qualtrics_are_not_essays(opened, form, codes, text):
    rows = [
        ["StartDate", "ResponseId", "Q1", "Q2"],
        ["Start Date", "Response ID", "Student number", QUESTION],
        *[[json.dumps({"ImportId": name}) for name in "abcd"]] * codes,
        *(["2027-03-01", f"R_{n}", f"00{n}", essay(n)] for n in range(2)),
    ]
    file = opened(form(rows), text=text)
    assert [(row.essay.essay_id, row.essay.text) for row in file] == [
        ("R_0", essay(0)),
        ("R_1", essay(1)),
    ]
    assert file.report().notes[0].startswith(f"Further rows of the header: {1 + codes} (row")


def test_the_second_header_row_of_surveymonkey_is_not_an_essay(read):
    rows = [["Respondent ID", QUESTION], ["", "Open-Ended Response"], ["118", essay(0)]]
    assert [row.essay.text for row in read(delimited(rows))] == [essay(0)]


def test_the_learners_of_one_open_edx_problem_share_a_prompt(read):
    rows = [["Submission ID", "Problem Name", "Item ID", "Anonymized Student ID", "Response"]]
    rows += [[f"s{n}", "Pool", 70 + n, f"a{n}", essay(n)] for n in range(2)]
    assert [row.essay.prompt_id for row in read(delimited(rows))] == ["Pool", "Pool"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("header", [["Name", QUESTION], ["Pupil", "Work"]])
@pytest.mark.parametrize(
    "title",
    [[["Essay task", "Teacher Ms T"]], [["Class", "9B"], ["Question", QUESTION]]],
)
def test_a_title_as_wide_as_the_table_is_not_its_header(read, form, header, title):
    rows = [*title, header, ["Al", essay(0)], ["Jo", essay(1)]]
    assert [row.essay.text for row in read(form(rows))] == [essay(0), essay(1)]


def test_a_joined_file_may_have_its_columns_in_another_order(read):
    rows = [
        ["id", "class", "text"],
        [1, "9A", essay(0)],
        ["id", "text", "class"],
        [2, essay(1), "9B"],
    ]
    assert [(row.essay.text, row.columns) for row in read(delimited(rows))] == [
        (essay(0), {"class": "9A"}),
        (essay(1), {"class": "9B"}),
    ]


def test_a_moodle_quiz_is_read_with_second_attempts_and_without_its_average(opened):
    rows = [
        ["Last name", "ID number", "Grade/6.00", "Question 1", "Response 1"],
        ["A", "001", "Not yet graded", QUESTION, essay(0)],
        ["B", "002", "Not yet graded", QUESTION, "-"],
        ["A", "001", "Not yet graded", QUESTION, essay(1)],
        ["Overall average", "", "-", "", ""],
    ]
    file = opened(delimited(rows))
    first, second, again, average = file
    assert (first.essay.essay_id, second.essay.essay_id) == ("001", "002")
    assert again.essay.essay_id.endswith("-4")
    assert again.columns["ID number"] == "001"
    assert average.reason == "the row sums up the table"
    assert file.report().notes == (
        "Rows with no ID of their own, which were given one: 2 (rows 4, 5).",
    )


def test_two_columns_of_essays_are_a_question_whose_answer_can_be_typed(opened):
    rows = [["Timestamp", QUESTION, f"Now {QUESTION}"], ["1/3", essay(0), essay(1)]]
    with pytest.raises(ChoiceError, match=r"'Now Your town may cl…' \(column 3\)") as question:
        opened(delimited(rows))
    assert (question.value.option, len(question.value.choices)) == ("text", 2)
    for answer in ("3", "Now Your town may cl…", "now", question.value.choices[1], rows[0][2]):
        file = opened(delimited(rows), text=answer)
        (later,) = file
        assert later.essay.text == essay(1)
    assert "not scored: 'Your town may close …'" in file.report().notes[0]
    (earlier,) = opened(delimited(rows), text="2")
    assert earlier.essay.essay_id != later.essay.essay_id


def test_a_usual_name_over_short_answers_is_not_passed_over_for_other_prose(read):
    rows = [["id", "answer", "Draft"], *([n, "It is too cold.", essay(n)] for n in range(3))]
    with pytest.raises(ChoiceError, match=r"'answer'.* or 'Draft'"):
        read(delimited(rows))
    rows[0][2] = "Reading passage"
    assert read(delimited(rows))[0].essay.text == "It is too cold."


def test_the_start_of_a_name_never_finds_the_ids(read):
    with pytest.raises(InputError, match="no column 'essay'"):
        read(delimited([["essay_id", "Writing"], ["1", essay(0)]]), text="essay")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("others", [("S0", "S1"), ("Al", "Jo")])
@pytest.mark.parametrize("kind", [[], ["Essay"]])
def test_a_file_with_no_header_does_not_lose_its_first_essay(read, form, others, kind):
    with pytest.raises(InputError, match=r"header") as refusal:
        read(form([[other, *kind, essay(n)] for n, other in enumerate(others)]))
    assert "reasons" not in str(refusal.value)


def test_the_report_says_what_was_used_and_what_was_not_read(opened):
    header = ["Student ID", "prompt_id", "Writing", "class"]
    rows = [["Spring sitting"], header, ["1", "pool", essay(0), "é"], header, ["2", "pool", "", ""]]
    file = opened(delimited(rows).encode("cp1252"))
    assert len(list(file)) == 2
    report = file.report()
    assert (report.header_row, report.id, report.text) == (2, ("Student ID",), "Writing")
    assert report.notes == (
        "The file is not UTF-8, and was read as Windows-1252.",
        "Rows above the header, not read: 1 (row 1).",
        "Repeats of the header, not read: 1 (row 4).",
    )


def test_a_second_table_under_the_first_keeps_the_essays_of_both(texts):
    rows = [
        ["Student No", "Essay"],
        ["A1", essay(0)],
        [],
        ["Student ID", "Essay"],
        ["B1", essay(1)],
    ]
    assert texts(delimited(rows)) == [
        ("A1", essay(0)),
        "the row is another header",
        ("B1", essay(1)),
    ]


def test_an_essay_that_a_spreadsheet_took_for_a_formula_is_rejected(texts):
    assert "spreadsheet error #NAME?" in texts("id,text\n1,#NAME?\n2,Fine.\n")[0]


@pytest.mark.parametrize(
    "top",
    ["A. Writer\tPeriod 3", "Name:\tA. Writer\nDate:\t3 May\nEssay\tPools", "Essay, response"],
)
@pytest.mark.parametrize("indent", ["", "\t"])
def test_a_txt_essay_with_a_tab_in_its_heading_is_not_a_table(texts, top, indent):
    text = f"{top}\n\n" + "\n".join(indent + line for line in essay(0).split("\n\n")) + "\n"
    assert texts(text, "mine.txt") == [("mine", text)]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("header", [("id", "text"), ("Pupil", "Essay"), ("Pupil", "Writing")])
def test_a_txt_table_is_a_table(read, separator, header):
    rows = [header, *((f"P{n}", essay(n)) for n in range(3))]
    assert [row.essay.text for row in read(delimited(rows, separator), "a.txt")] == [
        row[1] for row in rows[1:]
    ]


@pytest.mark.parametrize(
    ("name", "count", "column"),
    [
        ("type-essay.csv", 3, "Submission"),
        ("title.xlsx", 2, "Writing"),
        ("title2.xlsx", 2, "Essay"),
        ("essaynum.xlsx", 2, "Writing"),
        ("qualtrics.csv", 2, "Q2"),
        ("google-forms.csv", 2, "Some schools"),
        ("moodle-quiz.csv", 2, "Response 1"),
        ("../saved/library-open-edx.csv", 1, "Response"),
        ("../saved/name-tab-date.txt", 1, "a document"),
    ],
)
def test_exports_that_the_first_release_misread(shared, name, count, column):
    with files.open_source(shared / "faults" / "rows" / name) as source:
        file = files.read_essays(source)
        assert [type(row) for row in file] == [files.EssayRow] * count
    assert (file.report().text or "a document").startswith(column)
