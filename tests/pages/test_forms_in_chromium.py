"""Each form with wrong input, reload, Back and a double click."""

import pytest
from sqlalchemy import delete

from essaymark_store import keys
from essaymark_store.tables import sessions
from essaymark_store.tenants import DEFAULT
from tests.review.programme import outcome

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

HOME = "/administrations/spring"


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def choose_file(page, content):
    file = {"name": "Y8.csv", "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("Essays", exact=True).set_input_files(file)


def test_an_upload_is_checked_mended_and_added_to(page, sign_in, spring, check_accessibility):
    rows = "Hall 2\nid,text,<img src=x>\n1,One.,Zoë\n{},Two.,Jo\n"
    sign_in("admin", "/submit")
    choose_file(page, rows.format(1))
    press(page, "Upload and check")
    expect(page.locator("#outcome dd")).to_have_text(["1", "0", "1"])
    assert page.locator("main img, main script").count() == 0
    check_accessibility(page)

    name = page.get_by_label("Administration", exact=True)
    name.fill("Year 8")
    page.reload()
    expect(name).to_have_value("Year 8")
    wrong = {"name": "p.json", "mimeType": "application/json", "buffer": b"{"}
    page.get_by_label("Prompts from a file").set_input_files(wrong)
    press(page, "Score the essays")
    expect(page.get_by_role("alert")).to_contain_text("JSON")
    page.reload()
    expect(name).to_have_value("Year 8")
    page.get_by_role("button", name="Score the essays").dblclick()
    expect(page.locator("#receipt")).to_contain_text("Rows above the header, not read: 1")
    check_accessibility(page)
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("no longer waiting")

    page.go_forward()
    page.get_by_role("link", name="add the file to Year 8 again").click()
    choose_file(page, rows.format(2))
    check_accessibility(page)
    press(page, "Upload and check")
    press(page, "Score the essays")
    expect(page.locator("#receipt dd")).to_have_text(["1", "1", "0"])
    listed = spring.api.get("/v1/administrations").json()["administrations"]
    assert [(each["name"], each["total"]) for each in listed] == [("Year 8", 2)]
    page.get_by_role("link", name="All receipts").click()
    expect(page.get_by_role("link", name="Receipt 2")).to_be_visible()
    check_accessibility(page)


def test_a_paste_outlasts_a_refusal_a_reload_and_its_session(page, sign_in, call):
    sign_in("client", "/submit")
    box, text = page.get_by_label("Essay text"), "Été " * 300_000
    box.evaluate("(box, text) => box.value = text", text)
    press(page, "Score this essay")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 100,000")
    page.reload()
    assert box.input_value() == text

    box.evaluate("box => box.value = ''")
    box.fill("A shorter one.")
    call(lambda connection: connection.execute(delete(sessions)))
    press(page, "Score this essay")
    page.get_by_label("API key").fill(call(keys.create, DEFAULT, "late", "client"))
    press(page, "Sign in")
    expect(box).to_have_value("A shorter one.")
    press(page, "Score this essay")
    expect(page.locator("#standing")).to_contain_text("Waiting to be scored")


def test_the_policy_and_an_override_keep_what_was_typed(page, sign_in, spring, check_accessibility):
    spring.score({"a": outcome(status="unscorable", reason="empty")})
    sign_in("admin", f"{HOME}/raters")
    page.get_by_label("Share to review").fill("10")
    page.locator("[name=sample_percent]").fill("20")
    press(page, "Save the policy")
    expect(page.get_by_role("alert")).to_contain_text("20% of the essays")
    check_accessibility(page)
    page.reload()
    page.get_by_role("link", name="Overview").click()
    page.go_back()
    expect(page.locator("[name=sample_percent]")).to_have_value("20")
    assert spring.status()["policy"]["review_share"] == 0

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="a", exact=True).click()
    page.get_by_role("link", name="Decide its score").click()
    page.get_by_label("Final score").fill("9")
    page.get_by_label("Reason").fill("Left blank")
    press(page, "Override")
    page.reload()
    expect(page.get_by_label("Reason")).to_have_value("Left blank")
    page.get_by_label("Final score").fill("0")
    page.get_by_role("button", name="Override", exact=True).dblclick()
    expect(page.locator("#standing")).to_contain_text("Final score: 0")
    page.reload()
    expect(page.locator("#history q")).to_have_text(["Left blank"])


def test_cancelling_asks_first_and_the_list_keeps_its_filter(
    page, sign_in, spring, check_accessibility
):
    spring.submit([f"e{n}" for n in range(300)])
    sign_in("admin", HOME)
    press(page, "Cancel the rest")
    check_accessibility(page)
    page.reload()
    assert spring.status()["counts"]["cancelled"] == 0
    for _ in ("asked", "confirmed"):
        press(page, "Cancel the rest")
    page.reload()
    expect(page.locator("#progress .badge")).to_have_text("Cancelled")

    page.get_by_label("ID, name or other column").fill(" E ")
    press(page, "Filter")
    page.get_by_label("Go to page").fill("6")
    press(page, "Go")
    expect(page.locator("#essays tbody th").first).to_have_text("e250")
    check_accessibility(page)
    page.get_by_role("link", name="e299").click()
    page.go_back()
    expect(page.locator("#matches")).to_contain_text("300 of 300 essays match")


def test_a_refused_file_of_ratings_keeps_its_fields_and_no_form_acts_twice(page, sign_in, spring):
    spring.score({name: outcome(4, "off_topic") for name in "ab"})
    spring.key("Bea")
    sign_in("admin", f"{HOME}/raters")
    file = {"name": "r.csv", "mimeType": "text/csv", "buffer": b"essay_id,Mine,Yours\na,2,3\n"}
    page.get_by_label("Ratings", exact=True).set_input_files(file)
    page.get_by_label("Rater, where").fill("Ann")
    press(page, "Add ratings")
    expect(page.get_by_role("alert")).to_contain_text("“Column of scores”")
    page.reload()
    page.get_by_label("Ratings", exact=True).set_input_files(file)
    page.locator("details:has(#column-score)").evaluate("each => each.open = true")
    page.get_by_label("Column of scores").fill("Mine")
    press(page, "Add ratings")
    page.reload()
    expect(page.get_by_role("row", name="r.csv")).to_have_count(1)
    assert [(each["rater"], each["score"]) for each in spring.history("a")["ratings"]] == [
        ("Ann", 2)
    ]

    page.get_by_label("How many").fill("100")
    press(page, "Give")
    expect(page.get_by_role("status")).to_contain_text("1 essay of the 100")
    page.reload()
    page.go_back()
    assert spring.holds() == {"Bea": 1}

    page.get_by_text("Void an upload").click()
    page.get_by_label("Reason").fill("Wrong class")
    for number, role, said in (("7", "alert", "no upload 7"), ("1", "main", "1 rating in r.csv")):
        page.get_by_label("Its number").fill(number)
        press(page, "Void its ratings")
        expect(page.get_by_role(role)).to_contain_text(said)
    page.go_back()
    page.go_forward()
    assert not spring.history("a")["ratings"][0]["ended"]
    for _ in ("the form", "its confirmation"):
        press(page, "Void its ratings")
    expect(page.get_by_role("status")).to_contain_text("Voided 1 rating")
