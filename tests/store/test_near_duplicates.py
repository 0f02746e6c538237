import pytest
from sqlalchemy import update

from essaymark.records.essays import Essay
from essaymark_store import control, deletion, intake, near_duplicates, status
from essaymark_store.tables import fingerprints
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.service import unrelated_text

ORIGINAL = unrelated_text(0, 200)


@pytest.fixture
def send(call, work):
    def send_and_score(administration="a", **texts):
        for essay_id, text in texts.items():
            call(
                intake.submit_one,
                DEFAULT,
                Essay(essay_id, text),
                administration,
                Terms(replace=True),
            )
        work()
        return call(status.of, call.run(administration)).near_duplicates

    return send_and_score


def test_copies_are_grouped_within_and_across_batches_but_not_administrations(send):
    assert send(one=ORIGINAL, other=unrelated_text(1), two=f"Well, {ORIGINAL}") == (("one", "two"),)
    assert send(three=ORIGINAL[40:].upper()) == (("one", "two", "three"),)
    assert send("b", four=ORIGINAL) == ()


def test_an_essay_is_no_copy_of_its_own_revision_or_earlier_run(call, send):
    send(one=ORIGINAL)
    assert send(one=f"{ORIGINAL} The end.") == ()
    call(control.rescore, call.run("a"), Terms())
    assert send() == ()


def test_a_replaced_text_is_compared_in_the_place_of_the_old(send):
    assert send(one=ORIGINAL, two=unrelated_text(1)) == ()
    assert send(two=ORIGINAL) == (("one", "two"),)
    assert send(one=unrelated_text(2)) == ()


def test_a_group_outlives_its_first_essay(call, send):
    send(one=ORIGINAL, two=ORIGINAL, three=ORIGINAL)
    call(deletion.delete_essay, call.run("a"), "one")
    assert send() == (("two", "three"),)
    call(deletion.delete_essay, call.run("a"), "two")
    assert send() == ()
    assert send(four=ORIGINAL) == (("three", "four"),)


def test_fingerprints_that_other_rules_made_are_made_again(call, send, monkeypatch):
    monkeypatch.setattr(near_duplicates, "REMADE_PER_COMPARISON", 1)
    send(first=unrelated_text(1), second=unrelated_text(2), one=ORIGINAL)
    call(lambda c: c.execute(update(fingerprints).values(rules=0, fingerprint=bytes(256))))
    send(two=ORIGINAL)
    assert send() == (("one", "two"),)


def test_pages_hold_whole_groups(call, send):
    send(**{f"{group}{n}": unrelated_text(group) for group in "xyz" for n in (1, 2)})
    holder = call.run("a").administration_id
    first = call(near_duplicates.page, holder, limit=5)
    rest = call(near_duplicates.page, holder, after=int(first.next_cursor), limit=5)
    assert first.groups == (("x1", "x2"), ("y1", "y2"))
    assert (rest.groups, rest.next_cursor) == ((("z1", "z2"),), None)
