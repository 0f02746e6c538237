"""What an administration's pages say of it and its essays, and its essay list."""

import random

import pytest
from sqlalchemy import select

from essaymark.records.prompts import Scale
from essaymark_store.review import listing
from essaymark_store.tables import listed_essays
from tests.measure.texts import COHORT, UNRELATED
from tests.review.programme import SPRING, outcome, table

HOME = "/administrations/spring"


def standing(tab, essay_id):
    return tab.open(f"{HOME}/essays/{essay_id}").text("#standing")


def listed(tab, query):
    return tab.open(f"{HOME}?{query}").text("#essays tbody th a").split()


def test_a_cancelled_administration_says_so_and_so_does_sending_it_again(tab, programme):
    file = ("a.csv", b"id,text\na,One\nb,Two\nc,Three\n")
    programme.api.post(f"{SPRING}/essays", files={"file": file})
    programme.finish({"a": outcome()}, most=1)
    assert "2 essays will be left without" in tab.open(HOME).press("Cancel the rest").text()
    assert programme.status()["counts"]["cancelled"] == 0
    assert tab.press("Cancel the rest").text("[role=status]") == "Cancelled 2 essays."
    assert tab.text("#progress .badge") == "Cancelled"
    assert tab.page.select_one("progress").attr("aria-label").startswith("1 of 3 essays finished")
    assert tab.open("/administrations").text(".badge") == "Cancelled"

    assert "scoring was cancelled" in standing(tab, "b")
    assert "Waiting to be scored" in tab.press("Retry scoring").text("#standing")
    tab.open(f"{HOME}/add").press("Upload and check", file).press("Score the essays")
    assert "Cancelled essays that were queued again: 1." in tab.text("#receipt")


def test_an_essay_says_where_it_stands_and_what_comes_next(tab, programme):
    blank = outcome(status="unscorable", reason="empty")
    programme.score({"blank": blank, "odd": outcome(4, "off_topic"), "plain": outcome(4)})
    assert "Final score: 4 It is the machine's" in standing(tab, "plain")
    assert all(each in standing(tab, "odd") for each in ("No final score yet", "Rate it"))
    programme.rate(("odd", "Ann", 2))
    assert standing(tab, "odd") == "Final score: 2 A rater gave it. No rating is awaited."
    assert tab.text(".score-card .badge") == "Decided by a person"
    tab.open(f"{HOME}/essays/blank").press("Override", score="0", reason="Blank")
    assert "Final score: 0" in tab.text("#standing")
    download = programme.api.get(f"{HOME}/essays/blank?download=true").text
    for shown in (tab.text(), download):
        assert ("a final score of 0." in shown, "should decide" in shown) == (True, False)
    tab.press("Withdraw the override", reason="Slip")
    assert tab.text("[role=status]") == "The override is withdrawn."

    programme.score({"checked": outcome(4)})
    programme.rate(("checked", "Ann", 2))
    assert "rated, but only as a check" in standing(tab, "checked")

    programme.policy(kind="confirmatory")
    assert "No final score yet It waits for a rater because the conf" in standing(tab, "plain")
    assert (tab.text(".score-card h2"), tab.text(".good")) == ("Machine score, not final", "")
    programme.rate(("plain", "Ann", 1))
    assert "a second rater" in standing(tab, "plain")
    programme.score({"plain": outcome(3)}, text="Rewritten", replace=True)
    assert "See the earlier revision" in standing(tab, "plain")
    assert "an earlier result" in standing(tab, "plain?result=0")
    programme.post("release", force=True).raise_for_status()
    assert "Withheld" in standing(tab, "plain")


def test_a_score_beyond_its_scale_says_why_it_was_not_just_rounded(tab, programme):
    programme.score({"low": outcome(0.25, score=1, scale=Scale(1, 6))})
    assert "so it gets the lowest score" in tab.open(f"{HOME}/essays/low").text(".score-card")


def test_the_queues_download_is_as_blind_as_its_page(tab, programme):
    programme.score({"a": outcome(5.25, "off_topic", uncertainty=0.321)})
    (row,) = table(programme.api.get(f"{HOME}/queue.csv"))
    assert not {"5", "5.25", "0.321"} & set(row.values())
    assert "There is no page 3" in tab.open(f"{HOME}/queue?page=3").text()


def test_the_list_finds_essays_of_any_status_by_id_or_name(tab, programme, call):
    names = {"e10": "José Núñez", "E2": "Ann 100%", "e1": "Jo Ann"}
    columns = {essay_id: {"Name": name} for essay_id, name in names.items()}
    programme.submit(["e10", "E2"], columns=columns, prompts=[{"prompt_id": "10"}])
    programme.submit(["e1"], columns=columns, prompts=[{"prompt_id": "9"}])
    programme.finish({"e10": outcome()}, most=1)
    assert listed(tab, "sort=essay_id") == ["e1", "E2", "e10"]
    assert tab.text("#prompt option") == "Any 9 10"
    assert listed(tab, "search=+nunez+JOSÉ+") == ["e10"]
    assert "Name: José Núñez" in tab.text("#essays")
    assert listed(tab, "search=ann&sort=score") == ["E2", "e1"]
    assert tab.text("#matches").startswith("2 of 3 essays match")
    assert (listed(tab, "search=%25"), listed(tab, "prompt=9+")) == (["E2"], ["e1"])
    assert "There is no page 2" in tab.open(f"{HOME}?page=2").text()

    renamed = {"e1": {"Name": "Bea"}, "E2": {"Name": "Cy"}}
    assert listed(tab, "search=ann") == ["E2", "e1"]
    programme.submit(["e1"], columns=renamed, prompts=[{"prompt_id": "9"}], replace=True)
    assert listed(tab, "search=ann") == ["E2"]
    programme.submit(["E2"], "New", renamed, [{"prompt_id": "10"}], replace=True)
    programme.api.delete("/v1/essays/e10").raise_for_status()
    assert sorted(call(lambda c: c.scalars(select(listed_essays.c.search)).all())) == [
        "e1 bea",
        "e2 cy",
    ]


@pytest.mark.parametrize("few", [2, 1000])
def test_any_view_is_the_plain_sort_of_its_matches(programme, call, monkeypatch, few):
    monkeypatch.setattr(listing, "PAGE_SIZE", 7)
    monkeypatch.setattr(listing, "FEW_MATCHES", few)
    chance = random.Random(few)
    ids = [str(n) for n in chance.sample(range(200), 30)]
    scores = {each: chance.uniform(1, 6) for each in ids[:18]}
    programme.submit(ids)
    blank = dict.fromkeys(ids[18:22], outcome(status="unscorable"))
    programme.finish({each: outcome(score) for each, score in scores.items()} | blank, most=22)
    shows = {"all": ids, "flagged": ids[18:22], "unfinished": ids[22:], "cancelled": []}
    for _ in range(25):
        search, show = chance.choice(["", "1", "7"]), chance.choice(["all", "all", *shows])
        sort, down = chance.choice(["arrival", "essay_id", "score"]), chance.random() < 0.5
        expected = [each for each in shows[show] if search in each][:: -1 if down else 1]
        if sort == "essay_id":
            expected.sort(key=int, reverse=down)
        elif sort == "score":
            sign = -1 if down else 1
            expected.sort(key=lambda e: sign * scores[e] if e in scores else 7 + (e not in blank))
        views = (listing.View(search, "", show, "", None, sort, down, n) for n in range(1, 7))
        pages = [call(listing.page, call.run("spring"), view) for view in views]
        assert [row.essay_id for page in pages for row in page.essays] == expected
        assert {page.matches for page in pages} == {len(expected)}


def test_an_essay_far_from_its_cohort_is_listed(tab, programme, work):
    essays = [{"essay_id": key, "text": text} for key, text in (COHORT | {"x": UNRELATED}).items()]
    programme.api.post(f"{SPRING}/essays", json=essays)
    work()
    listed = programme.api.get(f"{SPRING}/far-from-cohort").json()
    assert listed == {"essay_ids": ["x"], "next_cursor": None}
    assert programme.status()["far_from_cohort"] == ["x"]
    assert "under their prompt ID. This changes no score. x" in tab.open(HOME).text()
