"""The same essay gets the same result however it was saved."""

import csv
import random

import pytest

from essaymark import Essay, Prompt, Scorer, files
from essaymark.measure.duplicates import fingerprint
from tests import forms
from tests.forms import outcome, read_documents

SENTENCES = [
    "Our town should build a second bridge, because the old one can't carry the morning traffic.",
    'My neighbour says, "It\'s the worst hour of my day," and she is a patient woman.',
    "Marie Curie won the Nobel Prize, and she walked to her laboratory in Paris.",
    "The buses is always late , so many studnets miss their first lesson.",
    "A toll of $2 (or less) would pay for it within twenty years & leave money for repairs.",
    "If the cost < the benefit, a well-run council must act.",
    "Their are people who disagree, but they dont cross the river every day.",
    "The café owners on the far bank would welcome the customers.",
    "Engineers have already chosen a narrow place where the ground is solid.",
    "Ambulances would reach the hospital considerably sooner than they do now.",
    "Nobody enjoys paying for something that only their grandchildren will appreciate.",
    "We asked for a ferry once, and the answer was a polite letter.",
]


def essay(seed):
    chance = random.Random(seed)
    sentences = chance.sample(SENTENCES, chance.randint(9, 12))
    return [" ".join(sentences[start : start + 4]) for start in range(0, len(sentences), 4)]


ESSAYS = [essay(0), essay(1), essay(2), essay(3) * 2]
TEXT = forms.plain(ESSAYS[0])


@pytest.fixture(scope="module")
def scorer():
    return Scorer()


@pytest.fixture(scope="module")
def outcomes(scorer):
    return lambda texts: list(map(outcome, texts, scorer.score(texts)))


@pytest.fixture(scope="module")
def expected(outcomes):
    found = outcomes(list(map(forms.plain, ESSAYS)))
    scores, *marks = zip(*found, strict=True)
    assert {status for status, *_ in scores} == {"scored"}
    assert all(map(any, marks)), "the essays must have errors, advisories and claims to compare"
    return found


@pytest.mark.parametrize("name", forms.MARKUP | forms.LAYOUT)
def test_every_form_of_a_text_gets_the_same_score_and_marks(outcomes, expected, name):
    assert outcomes(list(map((forms.MARKUP | forms.LAYOUT)[name], ESSAYS))) == expected


@pytest.mark.parametrize("suffix", forms.DOCUMENTS)
def test_every_kind_of_document_gets_the_same_score_and_marks(outcomes, expected, suffix):
    assert outcomes(read_documents(suffix, ESSAYS)) == expected


def test_layouts_inside_markup_change_nothing_either(outcomes, expected):
    chance = random.Random(0)
    texts = [
        chance.choice(list(forms.MARKUP.values()))(
            forms.paragraphs_of(forms.plain([forms.HEADER, forms.TITLE, *each, forms.REFERENCES]))
        )
        for each in ESSAYS
    ]
    assert outcomes(texts) == expected


def test_offsets_index_the_markup_as_submitted(scorer):
    text = f"<p>{TEXT}</p><p>It&rsquo;s <i>realy</i>, truly <b>nec</b>essery.</p>"
    marked = [text[error.start : error.end] for error in scorer.score([text])[0].errors]
    assert marked[-2:] == ["realy", "nec</b>essery"]


@pytest.mark.parametrize("text", ["<p></p>", "<p>&nbsp;<br></p>", '{"parts": [{"text": ""}]}'])
def test_empty_markup_is_blank(scorer, text):
    assert scorer.score([text])[0].reason == "blank"


def test_a_result_says_what_was_left_out_and_why(scorer):
    text = forms.plain([forms.HEADER, forms.TITLE, TEXT, forms.REFERENCES])
    [result] = scorer.score([text])
    assert [(part.reason, text[part.start : part.end]) for part in result.left_out] == [
        ("header", forms.HEADER),
        ("title", forms.TITLE),
        ("references", forms.REFERENCES),
    ]
    assert result.left_out[1].words == 5


@pytest.mark.parametrize(
    "template",
    [
        "{plea}\n\n{essay}",
        "Name: {plea}\n{essay}",
        "{essay}\n\nReferences\n\nDoe, P. (2020). {plea}. Harbour Press, www.example.org.",
        "<p>{essay}</p><p hidden>{plea}</p>",
    ],
)
def test_a_plea_for_help_is_found_in_what_is_left_out(scorer, template):
    text = template.format(plea="I Want to Kill Myself", essay=TEXT)
    [result] = scorer.score([text])
    advisory = result.advisories[0]
    assert (advisory.code, bool(result.left_out)) == ("welfare", True)
    assert "Kill Myself" in text[advisory.spans[0].start : advisory.spans[0].end]


@pytest.mark.parametrize(
    "citation",
    [
        "(Okonjo, 2019)",
        "(Okonjo & Lindgren, 2019, pp. 4-6; Vasko et al., 2021)",
        "(Okonjo 44)",
        "(qtd. in Okonjo 44)",
        "(ibid.)",
        '("Bridges and Towns")',
        "( source 2 , para. 5 )",
        "[3]",
    ],
)
def test_a_citation_is_no_error(scorer, citation):
    sound = [SENTENCES[n] for n in (0, 8, 9, 10)]
    before = " ".join(f"{sentence[:-1]} {citation}." for sentence in sound)
    after = " ".join(f"{sentence} {citation}" for sentence in sound)
    named = f"Okonjo et al. (2019) found that a bridge pays for itself. {before}"
    assert [result.errors for result in scorer.score([before, after, named])] == [()] * 3


def test_an_aside_in_brackets_is_still_checked(scorer):
    [result] = scorer.score([f"{SENTENCES[0]} It is old (it was bilt in 1950) and narrow."])
    assert [error.code for error in result.errors] == ["spelling"]


def test_markup_in_a_prompt_and_its_passage_changes_nothing():
    question, passage = ["Should the town build a bridge?"], ESSAYS[1][:2]
    results = [
        Scorer(prompts={"p": Prompt("p", form(question), form(passage))}).score(
            [Essay("1", TEXT, "p")]
        )
        for form in (forms.plain, forms.MARKUP["pasted from Word"], forms.MARKUP["entities"])
    ]
    assert results[0] == results[1] == results[2]


def test_a_copy_in_another_form_has_the_same_fingerprint():
    prints = {fingerprint(form(ESSAYS[0])) for form in (forms.MARKUP | forms.LAYOUT).values()}
    assert prints == {fingerprint(TEXT)}


def test_files_that_the_first_release_misread(shared, scorer):
    def results(name):
        with files.open_source(shared / "faults" / "saved" / name) as source:
            return scorer.score([row.essay for row in files.read_essays(source)])

    def scores(*names):
        return [(r.raw_score, r.words, r.errors, r.advisories) for n in names for r in results(n)]

    library = ["library.txt", "library-open-edx.csv", "library-hyphenated.txt"]
    assert len(set(scores(*library, "library-with-references.txt"))) == 1
    school = ["html-essay.csv", "double-spaced.csv", "hidden-text.docx", "word-online.docx"]
    assert {(raw, words) for raw, words, *_ in scores(*school, "tracked-joined-para.docx")} == {
        (results("html-essay.csv")[0].raw_score, 224)
    }
    moodle = results("moodle-online-text.zip")
    assert [(r.essay_id, r.status) for r in moodle] == [
        ("Pat Doe0_100", "scored"),
        ("Pat Doe1_101", "scored"),
    ]


def test_the_service_scores_a_list_and_an_upload_alike(api, work):
    address = "/v1/administrations/a"
    marked_up = forms.MARKUP["pasted from Word"]([forms.TITLE, *ESSAYS[0]])
    listed = [{"essay_id": "plain", "text": TEXT}, {"essay_id": "html", "text": marked_up}]
    api.post(f"{address}/essays", json={"essays": listed})
    upload = forms.zipped({"libo_5102_880431_essay.pdf": forms.DOCUMENTS[".pdf"](ESSAYS[0])})
    api.post(f"{address}/essays", files={"file": ("submissions.zip", upload)})
    work()
    rows = list(csv.DictReader(api.get(f"{address}/results?format=csv").iter_lines()))
    assert [(row["essay_id"], row["words_left_out"]) for row in rows] == [
        ("plain", "0"),
        ("html", "5"),
        ("libo_5102", "0"),
    ]
    assert len({float(row["raw_score"]) for row in rows}) == 1
