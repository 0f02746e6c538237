import csv
import html
import io

import pytest

from tests.review.programme import outcome
from tests.service import EXAMPLES, example_texts

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)>\"'/?#%2F</title><script>x()</script>"


def essay_ids(page):
    return page.locator("#essays tbody th").all_inner_texts()


def test_an_upload_is_followed_live_then_sorted_filtered_and_downloaded(
    page, sign_in, work, check_accessibility
):
    sign_in("client", "/submit")
    check_accessibility(page)
    page.get_by_label("Essays", exact=True).set_input_files(EXAMPLES)
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_label("Prompts from a file").set_input_files(EXAMPLES.with_name("prompts.json"))
    page.get_by_role("button", name="Score the essays").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0")
    page.get_by_role("link", name="A02").focus()

    scored = work()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", str(scored))
    expect(page.get_by_role("heading", name="Drift")).to_be_visible()
    expect(page.get_by_role("link", name="A02")).to_be_focused()
    check_accessibility(page)

    for direction in ("ascending", "descending"):
        page.get_by_role("link", name="Words").press("Enter")
        expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", direction)
    words = [int(cell) for cell in page.locator("#essays td:last-child").all_inner_texts()]
    assert words == sorted(words, reverse=True)
    page.get_by_label("Show").select_option("Unscorable")
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()
    assert essay_ids(page) == ["C04"]

    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert len(list(csv.DictReader(io.StringIO(download.value.path().read_text())))) == scored
    page.get_by_role("link", name="Administrations").click()
    expect(page.get_by_text("Finished")).to_be_visible()
    check_accessibility(page)


def test_markup_in_a_pasted_essay_its_id_and_an_override_stays_text(
    page, sign_in, work, check_accessibility
):
    sign_in("admin", "/submit")
    page.get_by_label("Essay text").fill(f"{example_texts()[1]}\n\n{MARKUP}")
    page.get_by_label("Essay ID (optional)").fill(MARKUP)
    page.get_by_role("button", name="Score this essay").click()
    expect(page.get_by_text("no result yet")).to_be_visible()
    work()
    expect(page.get_by_role("heading", name="Machine score")).to_be_visible()

    page.get_by_text("Override the final score").press("Enter")
    page.get_by_label("Final score").fill("9")
    page.get_by_label("Reason").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("within the scale")
    page.get_by_label("Final score").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#history q")).to_have_text(MARKUP)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Essay {MARKUP}")
    expect(page.locator("main")).to_contain_text("onerror")
    assert page.locator("main img, main script").count() == 0
    check_accessibility(page)

    page.locator(".eyebrow a").click()
    page.get_by_role("link", name=MARKUP).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one file").click()
    assert "<script" not in download.value.path().read_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the writer's page").click()
    assert "Feedback on your essay" in download.value.path().read_text()


def test_a_rater_works_through_the_queue_by_keyboard_and_sees_no_machine_score(
    page, sign_in, spring, check_accessibility
):
    spring.score(
        {"b": outcome(5.25, "off_topic"), MARKUP: outcome(5.25, "welfare")},
        text=f"<p>{html.escape(MARKUP)}</p>",
    )
    sign_in("rater")
    check_accessibility(page)
    page.get_by_role("button", name="Rate spring").press("Enter")
    expect(page.get_by_text("may be at risk")).to_be_visible()
    expect(page.locator(".script")).to_have_text(MARKUP)
    check_accessibility(page)

    for essay_id in (MARKUP, "b"):
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Essay {essay_id}")
        page.wait_for_load_state()
        assert not any(secret in page.content().lower() for secret in ("5.25", "topic", "machine"))
        page.get_by_role("radio").first.focus()
        for key in ("ArrowRight", "Enter"):
            page.keyboard.press(key)
    expect(page.get_by_text("Nothing to rate")).to_be_visible()
    assert spring.final("b") == (2, "rater")


def test_an_admin_sets_the_policy_uploads_ratings_and_reads_the_evaluation(
    page, sign_in, spring, check_accessibility
):
    names = [f"e{n}" for n in range(60)]
    spring.score(
        {name: outcome(1 + n % 6) for n, name in enumerate(names)},
        columns={name: {MARKUP: "NS"[n // 30]} for n, name in enumerate(names)},
    )
    spring.key("r9")
    sign_in("admin", "/administrations/spring/evaluation")
    page.get_by_role("link", name="upload ratings").click()
    page.get_by_label("Confirmatory").check()
    page.get_by_role("button", name="Save the policy").click()
    expect(page.get_by_text("The policy is saved")).to_be_visible()
    check_accessibility(page)
    page.get_by_role("button", name="Give").click()
    expect(page.get_by_role("cell", name="r9")).to_have_count(20)
    check_accessibility(page)

    rows = "".join(
        f"{name},r1,{min(1 + n % 6 + (n % 7 == 0), 6)}\n" for n, name in enumerate(names)
    )
    content = f"essay_id,rater,score\n{rows}e0,r2,OT\n".encode()
    file = {"name": "ratings.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_role("link", name="Raters", exact=True).click()
    page.get_by_label("Ratings", exact=True).set_input_files(file)
    page.get_by_role("button", name="Add ratings").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("60 ratings added")
    expect(page.locator(".stats dd")).to_have_text(["60", "0", "0", "1"])
    check_accessibility(page)

    page.get_by_role("link", name="Continue").click()
    expect(page.get_by_role("row", name="ratings.csv")).to_contain_text("60")
    spring.post("assignments", rater="r9", essay_ids=["e0"])
    page.reload()
    check_accessibility(page)
    page.get_by_role("button", name="Take back from r9").click()
    expect(page.get_by_text("Taken back from r9: 3 essays")).to_be_visible()
    assert spring.holds() == {}
    page.get_by_role("link", name="Evaluation").click()
    page.get_by_text("Subgroups, traits and the sample").click()
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Update the report").click()
    expect(page.get_by_role("heading", name=MARKUP).first).to_be_visible()
    check_accessibility(page)

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("cell", name="Every essay")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#essays tbody th")).to_have_text(names[50:])
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    check_accessibility(page)
