"""What an administrator's forms do, in a browser without scripts."""

import io
import re

import openpyxl
import pytest
import turbohtml
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from sqlalchemy import func, update

from essaymark.model import Model
from essaymark.records.prompts import Level, Prompt, Scale
from essaymark_api.pages import prompt_form, rendering
from essaymark_store import keys, knowledge, sessions
from essaymark_store.tenants import DEFAULT
from tests.review.programme import PLACEMENT, SPRING, outcome, table, token_on
from tests.service import model_file

HOME = "/administrations/spring"
ALERT, SAID = "[role=alert]", "[role=status]"


def of(prompt_id, **typed):
    key = prompt_form.key_of(None if prompt_id is None else Prompt(prompt_id))
    return {f"{key}.{name.replace('_', '.')}": value for name, value in typed.items()}


@given(
    st.text(min_size=1).filter(lambda text: text.isprintable() and text.strip()),
    st.integers(-3, 3),
    st.sampled_from([0.25, 0.5, 1, 2]),
)
def test_a_prompt_comes_back_from_its_form_unchanged(text, low, step):
    levels = (Level("A", low), Level("B", low + 2))
    traits, rubric = {"voice": Scale(0, 4, step)}, {"B": text.strip(), str(low): "Two\nlines"}
    prompts = {
        text: Prompt(text, f"\n{text}", text, low, low + 4, step, traits, levels, rubric),
        "": Prompt(""),
    }
    fields = rendering._environment.get_template("prompt_fields.html").module.prompts
    form = turbohtml.parse(f"<form>{fields(list(prompts.values()))}</form>").select_one("form")
    sent = {name: value.replace("\r\n", "\n") for name, value in form.form_data() if value}
    assert prompt_form.read(sent) == prompts


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"min": "x"}, "“Lowest score” must be a number"),
        ({"max": "1"}, "“Highest score” must be above"),
        ({"step": "0.7"}, "“Step” must lead from 1 to 6"),
        ({"level_4_name": "C1"}, "“Cut score of level 4” needs a value"),
        ({"level_4_name": "C1", "level_4_from": "9"}, "“Name of level 4” cannot be used: no point"),
        ({"trait_1_name": "voice"}, "“Lowest of trait 1” needs a value"),
        ({"descriptor_1_score": "Z", "descriptor_1_text": "Odd"}, "neither one of the prompt's"),
    ],
)
def test_a_prompts_fault_is_shown_at_its_field(programme, tab, typed, said):
    programme.submit("a", prompts=[PLACEMENT])
    tab.open(f"{HOME}/prompts").press("Save the prompts", **of("arts", text="Why?", **typed))
    assert said in tab.text(ALERT)
    assert tab.value(*of("arts", text="")) == "Why?"


def test_only_a_prompt_that_essays_answer_needs_a_rescore(programme, tab, api):
    essays = [{"essay_id": name, "text": "Words.", "prompt_id": name} for name in ("p", "q")]
    programme.post("essays", essays=essays)
    programme.finish(dict.fromkeys("pq", outcome(4)))
    assert "Nothing was changed" in tab.open(f"{HOME}/prompts").press("Save the prompts").text(SAID)
    assert "prompt above" in tab.press("Save the prompts", **of(None, id=" P")).text(ALERT)
    tab.press("Save the prompts", **of(None, id="r", text="Why?"))
    assert ("none is rescored" in tab.text(SAID), programme.status()["run"]) == (True, 1)
    tab.press("Save the prompts", **of("p", level_1_name="Pass", level_1_from="4"))
    assert (tab.text("h1"), programme.status()["run"]) == (
        "Save the prompts and rescore 2 essays?",
        1,
    )
    tab.press("Save and rescore")
    programme.finish(dict.fromkeys("pq", outcome(4)))
    assert [api.get(f"/v1/essays/{name}").json()["level"] for name in "pq"] == ["Pass", None]
    assert "none → to Pass" in tab.open(f"{HOME}/runs").text().replace("→to", "→ to")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"text": "Why not?"}, "keeps the text"),
        ({"min": "0", "max": "20"}, "keeps the scale"),
        ({"passage": "It had none."}, "Save the prompts and rescore"),
    ],
)
def test_a_change_that_a_trained_model_would_pass_over_is_refused(programme, tab, api, typed, said):
    model = Model.from_bytes(model_file(prompt_id="arts"))
    model = replace(model, prompts={"arts": Prompt("arts", "Why?")})
    api.post("/v1/models", params={"name": "ours"}, content=model.to_bytes()).raise_for_status()
    programme.submit("a", model="ours")
    tab.open(f"{HOME}/prompts").press("Save the prompts", **of("arts", **typed))
    assert said in tab.text()


def test_a_rescore_is_done_once_and_its_runs_can_be_fetched(programme, tab, api):
    programme.score(dict.fromkeys("ab", outcome(4)))
    tab.open(f"{HOME}/manage").press("Rescore").press("Rescore")
    assert "Run 2 is being scored" in tab.text()
    tab.request["data"]["once"] = "opened earlier, in another tab"
    assert "has been rescored" in tab.send_again().text(ALERT)
    programme.finish({"a": outcome(5), "b": outcome(4)})
    assert "1 essay moved" in tab.open(f"{HOME}/runs").text()
    assert "two different" in tab.open(f"{HOME}/runs?runs=2&runs=2").text()
    assert {tab.open(f"{HOME}/runs/{n}.csv").status for n in (3, -(2**40), 2**40)} == {404, 422}
    assert [row["score"] for row in table(api.get(f"{HOME}/runs/1.csv"))] == ["4", "4"]
    book = openpyxl.load_workbook(io.BytesIO(api.get(f"{HOME}/moved.xlsx").content))
    assert list(book.active.values)[1][:4] == ("a", None, 4, 5)


def test_particular_essays_are_given_to_a_rater(programme, tab):
    programme.score(dict.fromkeys("ab", outcome(4)))
    programme.key("Ann")
    assert "no essay 'z'" in tab.open(f"{HOME}/raters").press("Give these", essay_ids="z").text(
        ALERT
    )
    tab.press("Give these", essay_ids="a\n\n b ")
    assert programme.holds() == {"Ann": 2}


def test_the_training_form_says_what_it_has_not_counted(programme, tab):
    programme.score({"a": outcome(4)})
    programme.submit("bc")
    programme.rate(("a", "ann", 4), ("b", "ann", 3))
    said = tab.open("/train?administration=spring").text(".notice")
    assert "scored 1 essay of spring, not counting 2 essays with no result yet" in said


def test_a_link_works_once_and_no_get_or_log_has_any_part_in_it(tab, api, call, capsys):
    def invite(button, **typed):
        tab.open("/keys").press(button, **typed)
        return tab.page.select_one("#secret").field_value

    def join(link):
        browser = type(tab.http)(api.app)
        form = {"token": token_on(browser.get(link)), "link": link, "stay": "true"}
        first, second = (browser.post("/join", data=form, follow_redirects=False) for _ in "12")
        assert first.status_code == second.status_code
        return (
            "Max-Age=2592000" in first.headers["set-cookie"]
            and "Ann · rater" in browser.get("/").text
        )

    superseded, link = invite("Add a rater", name="Ann"), invite("New link for Ann")
    assert [join(each) for each in (superseded, link[:-1], link, link)] == [
        False,
        False,
        True,
        False,
    ]
    assert link.partition("#")[2] not in "".join(capsys.readouterr())
    expired = invite("New link for Ann")
    call(lambda c: c.execute(update(sessions.invitations).values(expires_at=func.now())))
    assert (join(expired), "expired" in tab.open("/keys").text()) == (False, True)
    revoked = invite("New link for Ann")
    call(keys.revoke, DEFAULT, "Ann")
    assert not join(revoked)
    assert tab.open("/keys").press("Add a rater", name="owner", again="true").status == 404


def test_only_an_admin_changes_anything(programme, api):
    programme.score({"a": outcome()})
    client = programme.key("sis", "client")
    token = token_on(api.get("/models", headers=client))
    steps = ("prompts", "rescore", "release", "delete", "essays/a/delete", "give-named")
    others = "models train trainings/1/cancel keys keys/link keys/revoke webhooks retention"
    for path in (*(f"{HOME}/{step}" for step in steps), *(f"/{each}" for each in others.split())):
        sent = api.post(path, data={"token": token, "confirmed": True}, headers=client)
        assert sent.status_code == 403, path
    for path in (f"{HOME}/prompts", f"{HOME}/manage", f"{HOME}/runs", "/models/starter"):
        page = api.get(path, headers=client).raise_for_status()
        assert re.findall('method="post" action="(.*?)"', page.text) == ["/sign-out"]
    assert api.get(SPRING).json()["run"] == 1


def test_a_rubric_is_saved_without_a_rescore_and_bars_no_later_wave(programme, tab):
    programme.submit("a", prompts=[PLACEMENT])
    rubric = of("arts", descriptor_1_score="4", descriptor_1_text="Clear reasons.")
    tab.open(f"{HOME}/prompts").press("Save the prompts", **rubric)
    assert "none is rescored" in tab.text(SAID)
    programme.submit("b", prompts=[PLACEMENT])
    assert (programme.status()["run"], programme.status()["total"]) == (1, 2)
    assert tab.open(f"{HOME}/rate/b").text(".facts-list").endswith("Clear reasons.")


def test_knowledge_can_be_chosen_where_several_versions_are_loaded(programme, tab, monkeypatch):
    def with_other_facts(connection):
        pairs, facts = versions(connection)
        return [pairs, facts, replace(facts, version="other")]

    versions = knowledge.versions
    monkeypatch.setattr(knowledge, "versions", with_other_facts)
    programme.score({"a": outcome(4)})
    assert "other, loaded" in tab.open(f"{HOME}/manage").text("[name=extractions]")
    assert not tab.page.select("[name=pairs]")
