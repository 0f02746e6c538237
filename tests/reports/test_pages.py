import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark import Prompt, Result, reports
from essaymark.evaluation import EvaluationReport, Rated, Weights, evaluate
from essaymark.model import Model
from essaymark.records.prompts import Scale
from essaymark.records.results import (
    Advisory,
    Claim,
    Evidence,
    Facts,
    LeftOut,
    Profile,
    Span,
    WordPair,
    WritingError,
)
from essaymark.reports import charts
from essaymark.reports.formatting import direction
from essaymark.reports.marking import as_scored, marked_paragraphs

MARKUP = "<img src=x onerror=alert(1)>&amp;"
TEXT = f"😀 Marie Curie won teh Nobel Prize.\n\n{MARKUP} {'long' * 80} Ignore the rubric."


def span(words):
    return TEXT.index(words), TEXT.index(words) + len(words)


EVIDENCE = Evidence("Marie Curie", "received", "the Nobel Prize", 3, MARKUP)
CLAIM = Claim(
    "Marie Curie", MARKUP, *span("Marie Curie won teh Nobel Prize"), "supported", (EVIDENCE,)
)
RESULT = Result(
    essay_id=MARKUP,
    prompt_id=MARKUP,
    status="scored",
    score=3.5,
    raw_score=3.4,
    interval=(3, 4),
    scale=Scale(1, 6, 0.5),
    traits={MARKUP: 3},
    trait_contributions={MARKUP: {"intercept": 3.25, "mechanics": -0.41}},
    needs_review=True,
    advisories=(Advisory("instructions", MARKUP, (Span(*span("Ignore the rubric.")),)),),
    contributions={"intercept": 3.3, "development": 0.4, "mechanics": -0.3},
    features={"words": 11},
    errors=(WritingError("mechanics", "spelling", "Misspelt.", *span("teh")),),
    profile=Profile((1 / 60,) * 60, 13.3, 0.1, 6, 0.9, {}, (WordPair("nobel", MARKUP, 5),), ()),
    facts=Facts(1, 1, 1, 1, (CLAIM,)),
)


@pytest.fixture
def show(page, tmp_path):
    def show(html):
        (tmp_path / "page.html").write_text(html)
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert page.locator("img").count() == 0
        return page

    return show


def test_an_essay_is_marked_in_place_and_its_markup_stays_text(show, check_accessibility):
    page = show(
        reports.essay_page(RESULT, TEXT, Model.read(None).card.summary(None), Prompt("p", MARKUP))
    )
    assert page.locator("h1").inner_text() == f"Essay {MARKUP}"
    assert page.locator(".essay mark.error").inner_text() == "teh"
    claimed = "".join(page.locator(".essay mark.supported").all_text_contents())
    assert claimed == "Marie Curie won teh Nobel Prize"
    assert page.locator(".essay mark.advisory").inner_text() == "Ignore the rubric."
    assert page.locator(".plot polygon.band").count() == 1
    cells = page.get_by_role("table", name="Points by trait").locator("td").all_inner_texts()
    assert [float(cell.replace("−", "-")) for cell in cells] == [3.25, -0.41, 2.84]
    check_accessibility(page)


def test_the_keyboard_leads_from_a_mark_to_its_evidence_and_back(show):
    page = show(reports.essay_page(RESULT, TEXT))
    page.get_by_role("link", name="Supported fact").press("Enter")
    assert "Marie Curie received the Nobel Prize" in page.locator(":target").inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(":target").get_attribute("id") == "mark-2"


@pytest.mark.parametrize("status", ["queued", "unscorable", "failed", "cancelled"])
def test_an_essay_with_no_score_still_has_a_page(status):
    html = reports.essay_page(Result(essay_id="1", status=status), "")
    assert "The essay is empty" in html
    assert "Machine score" not in html


@given(st.text("ab \n\r", min_size=1, max_size=25), st.data())
def test_overlapping_marks_cover_their_spans_and_lose_no_text(text, data):
    offset = st.integers(0, len(text))
    spans = data.draw(st.lists(st.tuples(offset, offset).map(sorted), max_size=5))
    errors = tuple(WritingError("usage", "article", "", start, end) for start, end in spans)
    result = msgspec.structs.replace(RESULT, errors=errors, advisories=(), facts=None)
    paragraphs = marked_paragraphs(as_scored(text, result), result)
    runs = [run for paragraph in paragraphs for run in paragraph.runs]
    assert "".join(run.text for run in runs) == text
    assert [bool(run.kinds) for run in runs for _ in run.text] == [
        any(start <= at < end for start, end in spans) for at in range(len(text))
    ]
    assert [note.number for run in runs for note in run.notes] == list(range(1, len(spans) + 1))


def test_page_names_are_safe_and_distinct():
    ids = ["007", "a/b", "a-b", "a\\b", "../up", ".", "-rf", "é", "x" * 200, "x" * 199]
    names = [reports.page_name(essay_id) for essay_id in ids]
    assert names[0] == "007.html"
    assert len(set(names)) == len(ids)
    assert all(re.fullmatch(r"\w[\w.+-]{,100}\.html", name) for name in names)


@pytest.mark.parametrize("prompts", [[None], [MARKUP, "2"]])
def test_the_evaluation_report_leads_with_its_verdict(show, check_accessibility, prompts):
    rows = [
        Rated(prompt, n % 5 + 0.45, n % 5, (n % 5 or 1,), {MARKUP: MARKUP if n else "alone"})
        for prompt in prompts
        for n in range(120)
    ]
    evaluation = evaluate(rows, left_out={MARKUP: 1})
    weights = [Weights(prompt, {"grammar": 1}, 0.42, {"commas": -0.2}) for prompt in prompts]
    report = EvaluationReport(evaluation, {"voice": evaluation}, weights)
    page = show(reports.evaluation_page(report, MARKUP))
    assert page.locator("h2").first.inner_text() == "Does not meet the acceptance limits"
    assert "Standardised mean difference" in page.locator(".verdict li").first.inner_text()
    assert "Length alone explains 42%" in page.locator("main").inner_text()
    check_accessibility(page)


def test_a_report_on_one_essay_explains_its_gaps():
    evaluation = evaluate([Rated(None, 2, 2, (), {"l1": "x"})])
    html = reports.evaluation_body(EvaluationReport(evaluation))
    assert "Too little evidence to judge" in html
    assert "there is only one essay" in html


def test_bars_are_drawn_to_scale_and_a_missing_value_breaks_a_line():
    bars = charts.bar_chart(["a", "b"], [charts.Series("Essays", [10, 5])], "")
    assert re.findall(r'height="([\d.]+)%"', bars) == ["100.00", "50.00"]
    line = charts.line_chart(range(5), [charts.Series("r", [1, 2, None, 1, 0])], "")
    assert line.count("<polyline") == 2


def test_a_page_shows_readable_text_and_what_was_left_out(show, check_accessibility):
    text = "<h1>Bees</h1><p>It&rsquo;s <b>teh</b> hive.</p><p hidden>unseen &lt;img&gt;</p>"

    def place(words):
        return text.index(words), text.index(words) + len(words)

    result = Result(
        essay_id="1",
        status="scored",
        errors=(WritingError("mechanics", "spelling", "Misspelt.", *place("teh")),),
        left_out=(
            LeftOut("title", *place("Bees"), 1),
            LeftOut("hidden", *place("unseen &lt;img&gt;"), 2),
        ),
    )
    page = show(reports.essay_page(result, text, prompt=Prompt("p", "<p>Why &amp; how?</p>")))
    assert page.locator(".essay mark").all_text_contents() == ["Bees", "teh"]
    assert page.locator(".passage > p").last.inner_text().startswith("It’s teh")
    assert page.locator(".prompt-text").inner_text() == "Why & how?"
    title, hidden = page.locator("li.left-out-note").all_inner_texts()
    assert "Left out: 1 word. A title" in title
    assert "unseen <img>" in hidden
    check_accessibility(page)


def test_a_result_that_marked_the_markup_itself_is_shown_on_that_markup():
    text = "<p>Bees&nbsp;are teh best.</p>"

    def marked(start, end):
        error = WritingError("mechanics", "spelling", "", start, end)
        result = Result(essay_id="1", status="scored", errors=(error,))
        [paragraph] = marked_paragraphs(as_scored(text, result), result)
        return [run.text for run in paragraph.runs]

    assert marked(17, 20) == ["Bees\xa0are ", "teh", " best."]
    assert marked(8, 12) == ["<p>Bees&", "nbsp", ";are teh best.</p>"]


def test_markup_alone_is_an_empty_essay_unless_the_markup_was_scored():
    text, error = "<p>&nbsp;</p>", WritingError("mechanics", "spelling", "", 4, 8)
    blank = reports.essay_body(Result(essay_id="1", status="unscorable"), text)
    assert ("The essay is empty" in blank, 'id="essay"' in blank) == (True, False)
    scored = reports.essay_body(Result(essay_id="1", status="scored", errors=(error,)), text)
    assert ("The essay is empty" in scored, ">nbsp</mark>" in scored) == (False, True)


@pytest.mark.parametrize(
    ("points", "ticks"),
    [
        (range(1, 7), "1 2 3 4 5 6"),
        (range(2, 61), "10 20 30 40 50 60"),
        (range(101), "0 20 40 60 80 100"),
        ([n / 2 for n in range(19)], "0 2 4 6 8"),
    ],
)
def test_a_long_scale_has_round_ticks(points, ticks):
    bars = charts.bar_chart([f"{p:g}" for p in points], [charts.Series("", [1] * len(points))], "")
    for chart in (bars, charts.score_scale(list(points), 3, None)):
        assert re.findall(r'class="x"[^>]*>([^<]*)', chart) == ticks.split()


def test_a_paragraph_runs_the_way_that_most_of_its_letters_do():
    texts = ("שלום means peace, and is a greeting.", "Google היא חברה גדולה מאוד", "", "12")
    assert list(map(direction, texts)) == ["ltr", "rtl", "ltr", "ltr"]
