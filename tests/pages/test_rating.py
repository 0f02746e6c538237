"""A rater's day in Chromium, with its slips, and an admin putting things right."""

import pytest
from sqlalchemy import func, update

from essaymark_store.tables import sessions
from tests.review.programme import PLACEMENT, outcome

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, score):
    page.wait_for_load_state()
    page.locator(f"[name=score][value='{score}']").check()


def chosen(page):
    page.wait_for_load_state()
    return [radio.get_attribute("value") for radio in page.locator(":checked").all()]


def expect_essay(page, essay_id):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Essay {essay_id}")


@pytest.fixture
def rating(page, site, spring):
    """A rater is at the first of four essays. Returns their key's secret."""
    spring.score({name: outcome(4, "off_topic") for name in "abcd"}, prompts=[PLACEMENT])
    secret = spring.key("Ann")["Authorization"].split()[1]
    page.goto(site)
    page.get_by_label("API key").fill(secret)
    press(page, "Sign in")
    press(page, "Rate spring")
    expect_essay(page, "a")
    return secret


def test_back_after_save_shows_the_same_essay_and_the_correction_lands_on_it(
    page, spring, rating, check_accessibility
):
    choose(page, 2)
    press(page, "Save and go to the next")
    expect_essay(page, "b")
    expect(page.get_by_role("status")).to_contain_text("essay a, 2, is saved")
    assert chosen(page) == []

    page.go_back()
    expect_essay(page, "a")
    expect(page.get_by_text("You have rated this essay: 2")).to_be_visible()
    assert chosen(page) == ["2"]
    choose(page, 5)
    press(page, "Save the correction")
    expect(page.get_by_role("status")).to_contain_text("essay a, 5, is saved as a correction")
    assert [spring.final(name)[0] for name in "ab"] == [5, None]

    choose(page, 3)
    page.reload()
    expect_essay(page, "b")
    assert chosen(page) == ["3"]
    # The first of two clicks, whose reply the browser never shows.
    page.evaluate("""async () => {
        const form = document.querySelector("[data-draft]");
        await fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))});
    }""")
    press(page, "Save and go to the next")
    expect(page.get_by_role("status")).to_contain_text("essay b, 3, is saved")

    press(page, "Stop for now")
    expect(page.get_by_role("row", name="a spring")).to_contain_text("5")
    assert spring.holds() == {}
    check_accessibility(page)


def test_an_ended_session_or_hold_loses_no_score_and_a_new_text_takes_none(
    page, spring, rating, call
):
    choose(page, 2)
    spring.let_time_pass(hours=2)
    call(lambda connection: connection.execute(update(sessions).values(expires_at=func.now())))
    press(page, "Save and go to the next")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved yet")
    page.get_by_label("API key").fill(rating)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("Your score of 2 is not saved")
    assert (chosen(page), spring.final("a")[0]) == (["2"], None)
    press(page, "Save and go to the next")
    expect(page.get_by_role("status")).to_contain_text("no longer held for you, but your rating")

    choose(page, 3)
    page.locator("[data-draft] [name=token]").evaluate("field => field.value = 'of an old session'")
    press(page, "Save and go to the next")
    expect(page.get_by_role("alert")).to_contain_text("opened in an earlier session")
    press(page, "Save and go to the next")

    expect_essay(page, "c")
    choose(page, 6)
    spring.submit("c", text="Rewritten", prompts=[PLACEMENT], replace=True)
    press(page, "Save and go to the next")
    expect(page.get_by_role("alert")).to_contain_text("Your score of 6 is not saved")
    assert (chosen(page), spring.history("c")["ratings"]) == ([], [])
    assert [spring.final(name)[0] for name in "ab"] == [2, 3]


def test_a_warning_reaches_a_rater_who_is_already_reading(page, spring, rating):
    spring.submit(["new"], prompts=[PLACEMENT])
    spring.post("assignments", rater="Ann", essay_ids=["new"])
    page.goto(page.url.removesuffix("a") + "new")
    choose(page, 2)
    expect(page.get_by_text("has not been screened yet")).to_be_visible()
    spring.finish({"new": outcome(4, "welfare")})
    expect(page.get_by_text("This writer may be at risk")).to_be_visible()
    assert chosen(page) == ["2"]


def test_a_rater_skips_marks_and_worries_and_an_admin_settles_each(
    page, spring, rating, sign_in, check_accessibility
):
    for button, following in (("Skip it", "b"), ("Mark it unscorable", "c")):
        page.get_by_text("I cannot rate this essay").click()
        press(page, button)
        expect_essay(page, following)
    page.get_by_text("I am worried about this writer").click()
    page.get_by_label("What worries you").fill("The last line")
    choose(page, 3)
    check_accessibility(page)
    press(page, "Save and go to the next")
    expect(page.get_by_text("Your concern is raised")).to_be_visible()
    assert spring.queue()[:3] == [("c", "welfare"), ("b", "unscorable"), ("a", "flagged")]
    press(page, "Sign out")

    sign_in("admin", "/administrations")
    page.get_by_role("link", name="the queue of spring").click()
    page.get_by_role("link", name="c", exact=True).click()
    page.get_by_label("What was done").fill("Referred")
    press(page, "Close")
    expect(page.get_by_role("status")).to_contain_text("The concern is closed")
    page.get_by_text("Correct or void a rating").click()
    page.get_by_label("Corrected score").fill("B2")
    page.get_by_label("Why").fill("Moderated")
    check_accessibility(page)
    press(page, "Correct")
    expect(page.locator("#history .lead")).to_contain_text("5 (rater), level B2")

    page.get_by_text("Override the final score").click()
    page.get_by_label("Final score").fill("6")
    page.get_by_label("Reason").fill("Appeal")
    spring.score({"c": outcome(2)}, text="Rewritten", prompts=[PLACEMENT], replace=True)
    press(page, "Override")
    expect(page.get_by_role("alert")).to_contain_text("meant for revision 1")
    expect(page.get_by_label("Final score")).to_be_empty()
    assert spring.final("c") == (2, "machine")
