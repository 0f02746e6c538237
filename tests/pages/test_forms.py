"""What holds for every form and every address, with scripts off."""

import pytest
from sqlalchemy import delete

from essaymark_store.tables import sessions
from tests.review.programme import outcome

RATERS = "/administrations/spring/raters"
ALERT = "[role=alert]"


@pytest.fixture(autouse=True)
def essays(programme):
    programme.score({name: outcome(4, "off_topic") for name in ("a", "b", "c/#%2F")})


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"review_percent": "150"}, "“Share to review (%)” must be 100 or less."),
        ({"review_percent": "ten"}, "“Share to review (%)” must be a number."),
        ({"seed": ""}, "“Seed of the sample” needs a value."),
        ({"review_percent": "10", "sample_percent": "20"}, "20% of the essays"),
    ],
)
def test_a_refused_form_comes_back_as_it_was_sent(tab, typed, said):
    tab.open(RATERS).press(
        "Save the policy", kind="contributory", self_serve=None, gap="2", **typed
    )
    assert (tab.status, said in tab.text(ALERT)) == (422, True)
    assert {name: tab.value(name) or "" for name in typed} == typed
    assert [each.field_value for each in tab.page.select("input:checked")] == ["contributory"]
    assert tab.value("gap") == "2"


def test_of_several_forms_with_one_address_the_one_that_was_sent_comes_back(tab):
    tab.open("/administrations/spring/essays/c%2F%23%252F")
    tab.press("Override", score="9", reason="<b>Appeal")
    (form,) = tab.page.select("details[open] form[data-refused]")
    assert dict(form.form_data()).items() >= {"score": "9", "reason": "<b>Appeal"}.items()
    assert "is saved" in tab.press("Override", score="2").text("[role=status]")
    assert tab.open(tab.reply.url).text("[role=status]") == ""


def test_a_paste_of_over_a_megabyte_comes_back(tab):
    text = "\nÉté\x0b </textarea>\n" * 70_000
    tab.open("/submit").press("Score this essay", text=text)
    assert "the limit is 100,000" in tab.text(ALERT)
    assert tab.page.select_one("textarea").text == text


def test_a_form_outlasts_its_session_and_a_mistyped_key(tab, call, programme):
    tab.open(RATERS)
    call(lambda connection: connection.execute(delete(sessions)))
    tab.press("Save the policy", review_percent="30").press("Sign in", key="slip")
    tab.press("Sign in", key=tab.secret)
    assert "was not sent" in tab.text(ALERT)
    assert programme.status()["policy"]["review_share"] == 0
    tab.press("Save the policy")
    assert programme.status()["policy"]["review_share"] == 0.3


def test_a_form_that_is_no_longer_on_its_page_shows_what_was_entered(tab, programme):
    tab.open("/administrations/spring/essays/a")
    programme.api.delete("/v1/essays/a").raise_for_status()
    tab.press("Override", score="3", reason="A long appeal")
    assert (tab.status, "A long appeal" in tab.text("textarea")) == (404, True)


def test_a_double_click_gives_essays_once_and_each_reply_has_its_count(tab, programme):
    programme.key("Ann")
    tab.open(RATERS).press("Give", count="2").send_again()
    assert (tab.text(".notice.good"), programme.holds()) == ("Given to Ann: 2 essays.", {"Ann": 2})
    assert "1 essay of the 100" in tab.open(RATERS).press("Give", count="100").text(".notice.warn")
    assert "None was free" in tab.open(RATERS).press("Give").text(".notice.warn")


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/administration", 404),
        ("/administrations/spring/rate", 404),
        ("/administrations/spring/results.pdf", 422),
        ("/administrations/spring/queue?page=x", 422),
        ("/administrations/spring/essays/%00", 422),
        ("/administrations/spring?score=nan", 422),
        ("/administrations/spring/policy", 200),
        ("/sign-out", 200),
        ("/assets/none.css", 404),
        ("/v1/administrations", 401),
    ],
)
def test_no_address_shows_json_or_loses_the_navigation(tab, address, status):
    assert tab.open(address).status == status
    assert "Administrations" in tab.text("nav")


def test_a_program_that_asks_for_html_still_gets_json(api):
    assert api.get("/v1/none", headers={"Accept": "text/html"}).json()["status"] == 404
