import re

import pytest
from msgspec.structs import replace

from essaymark import Prompt, reports
from essaymark.records.results import Advisory, Span
from tests.model.test_explainer import MISSPELT, PARAGRAPHS, scored, starter

MARKUP = "<img src=x onerror=alert(1)>"
TEXT = f"Why Libraries Matter\n\n{MISSPELT}\n\n{PARAGRAPHS[2]}"
PROMPT = Prompt("p", "Why?", rubric={"1": "Thin", "3": MARKUP, "5": "Strong"})


@pytest.fixture(scope="module")
def result():
    advisory = Advisory("welfare", "Tell a counsellor.", (Span(22, 30),))
    return replace(scored(TEXT), advisories=(advisory,), notes=("Uncalibrated.",))


def numbers(locator):
    return [round(100 * float(x.replace("−", "-"))) for x in locator.all_inner_texts()]


def test_the_figures_on_the_staff_page_add_up(page, check_accessibility, result):
    page.set_content(reports.essay_page(result, TEXT, starter().model.card.summary(None)))
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    *parts, total = numbers(page.locator(".part b"))
    assert sum(parts) == total == round(100 * result.raw_score)
    for group in page.locator(".parts details").all():
        if measures := numbers(group.locator(".measures b")):
            assert [sum(measures)] == numbers(group.locator("summary b"))
        else:
            assert re.search("cannot be|not broken down", group.inner_text())
    written, counted, *left_out = map(int, re.findall(r"\d+", page.inner_text(".word-count")))
    assert (counted, sorted(left_out)) == (result.features["words"], [3, 16])
    assert written == counted + 19
    assert "5 marks: spelling 5" in page.inner_text(".parts")
    assert "Tag certainty" not in page.inner_text("main")
    check_accessibility(page)


def test_a_result_stored_without_an_explanation_says_what_it_lacks(result):
    old = replace(result, explanation={}, places={}, feedback=None, left_out=())
    html = reports.essay_page(old, TEXT)
    assert "stored without their points" in html
    assert "repeated or copied 16" in html
    assert "Marked grammar errors" in html


def test_the_writer_sees_feedback_and_the_rubric_and_nothing_for_staff(
    page, check_accessibility, result
):
    decided = replace(result, final_score=4, final_basis="override")
    page.set_content(reports.writer_page(decided, TEXT, PROMPT))
    shown = page.inner_text("body")
    assert page.inner_text(".score").startswith("4 ")
    assert MARKUP in page.inner_text(".rubric [aria-current]")
    assert "Aim for this next Strong" in " ".join(shown.split())
    assert all(step.message in shown for step in result.feedback.next_steps)
    assert "libary" in page.locator(".excerpts em").all_inner_texts()
    assert 'Misspelt: perhaps "library".' in page.locator(".excerpts small").all_inner_texts()
    assert not re.search("(?i)counsellor|welfare|advisor|uncalibrated|review", shown)
    assert page.locator("img, form, mark.advisory").count() == 0
    for link in page.locator("main a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    check_accessibility(page)


@pytest.mark.parametrize(
    ("basis", "said"), [("awaiting_rater", "is not ready"), ("unscorable", "has no score")]
)
def test_the_writer_never_sees_a_machine_score_that_does_not_stand(result, basis, said):
    html = reports.writer_page(replace(result, final_basis=basis), TEXT, PROMPT).split("<body")[1]
    assert said in html
    assert not re.search('class="score"|You are here', html)
