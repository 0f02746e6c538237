import pytest
from sqlalchemy import func, update

from essaymark.records.essays import Essay
from essaymark_store import deletion, intake, near_duplicates, status
from essaymark_store.tables import fingerprints
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.measure.texts import COHORT, ESSAY, UNRELATED


@pytest.fixture
def send(call, work):
    def send_and_score(prompt_id, **texts):
        for essay_id, text in texts.items():
            essay = Essay(essay_id, text, prompt_id)
            call(intake.submit_one, DEFAULT, essay, "a", Terms(replace=True))
        work()
        return call(status.of, call.run("a")).far_from_cohort

    return send_and_score


def test_an_essay_on_another_subject_is_listed_only_among_enough_of_its_own_prompt(call, send):
    assert send("keeper", stray=UNRELATED, few=ESSAY) == ()
    assert send("plants", elsewhere=UNRELATED) == ()
    assert send("keeper", **COHORT) == ("stray",)
    for essay_id in ("few", "e0", "e1"):
        call(deletion.delete_essay, call.run("a"), essay_id)
    assert send("keeper") == ()


def test_the_list_is_paged_and_follows_revisions(call, send):
    assert send("keeper", one=UNRELATED, **COHORT, two=UNRELATED[40:]) == ("one", "two")
    holder = call.run("a").administration_id
    first = call(near_duplicates.far_page, holder, limit=1)
    rest = call(near_duplicates.far_page, holder, after=int(first.next_cursor), limit=1)
    assert (first.essay_ids, rest.essay_ids, rest.next_cursor) == (("one",), ("two",), None)
    assert send("keeper", one=ESSAY) == ("two",)


def test_essays_that_an_earlier_release_stored_join_their_cohort(call, send):
    send("keeper", **COHORT)
    released = func.substr(fingerprints.c.fingerprint, 1, 256)
    call(lambda c: c.execute(update(fingerprints).values(rules=0, fingerprint=released)))
    assert send("keeper", stray=UNRELATED) == ("stray",)
