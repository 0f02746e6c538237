from concurrent.futures import ThreadPoolExecutor

import pytest

from essaymark.errors import ConflictError, InputError, NotFoundError
from essaymark.files import EssayRow
from essaymark.records.essays import Essay
from essaymark.records.prompts import Prompt
from essaymark_store import control, essays, intake, models, runs, status
from essaymark_store.tenants import DEFAULT
from essaymark_store.terms import Terms
from tests.service import model_file, rows


def numbered(*listed):
    return [EssayRow(row, essay, {}) for row, essay in enumerate(listed, 1)]


def tally(receipt):
    return receipt.accepted, receipt.duplicate, [rejected.row for rejected in receipt.rejected]


@pytest.fixture(params=[1, 1000], ids=["across chunks", "within a chunk"])
def any_chunking(request, monkeypatch):
    monkeypatch.setattr(intake, "CHUNK_ROWS", request.param)


def test_an_id_may_come_again_only_with_the_same_content(call, any_chunking):
    first = Essay("1", "Text.", "p")
    others = [Essay("1", "Other.", "p"), Essay("1", "Text.", "q"), Essay("1", "Text.", "p", 3)]
    sent = numbered(first, first, *others)
    assert tally(call(intake.submit, DEFAULT, "a", sent, Terms())) == (1, 1, [3, 4, 5])
    assert tally(call(intake.submit, DEFAULT, "a", sent, Terms())) == (0, 2, [3, 4, 5])
    assert call(status.of, call.run("a")).total == 1


def test_a_file_never_replaces_its_own_rows(call, any_chunking):
    call(intake.submit, DEFAULT, "a", numbered(Essay("1", "Old.")), Terms())
    sent = numbered(Essay("1", "New."), Essay("1", "Newer."))
    assert tally(call(intake.submit, DEFAULT, "a", sent, Terms(replace=True))) == (1, 0, [2])
    assert tally(call(intake.submit, DEFAULT, "a", sent, Terms(replace=True))) == (0, 1, [2])
    history = call(essays.history, DEFAULT, "1", "a")
    assert [(r.revision, r.text) for r in history.revisions] == [(1, "Old."), (2, "New.")]
    assert [(r.current, r.result.status) for r in history.results] == [
        (False, "cancelled"),
        (True, "queued"),
    ]
    assert call(status.of, call.run("a")).total == 1


def test_a_file_that_breaks_halfway_stores_nothing(call):
    def breaking():
        yield from rows(1500)
        raise InputError("line 1501 never closes its quote")

    with pytest.raises(InputError):
        call(intake.submit, DEFAULT, "a", breaking(), Terms())
    with pytest.raises(NotFoundError):
        call(status.of, call.run("a"))
    assert tally(call(intake.submit, DEFAULT, "a", rows(1500), Terms())) == (1500, 0, [])


def test_the_same_file_sent_twice_at_once_is_stored_once(call):
    with ThreadPoolExecutor() as pool:
        receipts = pool.map(
            lambda _: call(intake.submit, DEFAULT, "a", rows(300), Terms()), range(3)
        )
    assert sorted(map(tally, receipts)) == [(0, 300, []), (0, 300, []), (300, 0, [])]


def test_sending_cancelled_essays_again_queues_them(call):
    call(intake.submit, DEFAULT, "a", rows(3), Terms())
    assert call(control.cancel, call.run("a"), "owner").essays == 3
    assert tally(call(intake.submit, DEFAULT, "a", rows(2), Terms())) == (0, 2, [])
    counts = call(status.of, call.run("a")).counts
    assert (counts["queued"], counts["cancelled"]) == (2, 1)


def test_the_starter_is_the_default_only_until_a_model_is_registered(call):
    call(intake.submit, DEFAULT, "old", rows(1), Terms())
    call(models.add, DEFAULT, "ours", model_file())
    with pytest.raises(InputError, match="'ours', 'starter'"):
        call(intake.submit, DEFAULT, "new", rows(1), Terms())
    with pytest.raises(InputError, match="Name the model"):
        call(intake.submit_one, DEFAULT, Essay("1", "Text."), None, Terms())
    assert call(intake.submit, DEFAULT, "old", rows(2), Terms()).accepted == 1
    with pytest.raises(ConflictError, match="rescore"):
        call(intake.submit, DEFAULT, "old", rows(3), Terms(model="ours"))


def test_a_run_keeps_its_model_when_the_name_moves_on(call):
    first = call(models.add, DEFAULT, "ours", model_file("first"))
    call(intake.submit, DEFAULT, "a", rows(1), Terms(model="ours"))
    assert call(models.add, DEFAULT, "ours", model_file("first")) == first
    with pytest.raises(ConflictError):
        call(models.add, DEFAULT, "ours", model_file("second"))
    second = call(models.add, DEFAULT, "ours", model_file("second"), replace=True)
    assert call.run("a").pins.model == first.version
    call(control.rescore, call.run("a"), Terms())
    assert call.run("a").pins.model == first.version
    call(control.rescore, call.run("a"), Terms(model="ours"))
    assert call.run("a").pins.model == second.version


def test_a_model_refuses_prompts_that_it_does_not_know(call):
    call(models.add, DEFAULT, "arts", model_file(prompt_id="arts"))
    sent = numbered(Essay("1", "Text.", "cars"))
    assert (
        "'cars'" in call(intake.submit, DEFAULT, "a", sent, Terms(model="arts")).rejected[0].reason
    )
    # Nothing was accepted, so the administration is not yet tied to that model.
    assert call(intake.submit, DEFAULT, "a", sent, Terms(model="starter")).accepted == 1
    with pytest.raises(ConflictError, match="'cars'"):
        call(control.rescore, call.run("a"), Terms(model="arts"))


def test_knowledge_that_is_not_loaded_is_refused_at_once(call):
    with pytest.raises(ConflictError, match="knowledge load"):
        call(intake.submit, DEFAULT, "a", rows(1), Terms(pairs="0123"))


def test_a_later_wave_may_add_prompts_but_not_change_those_answered(call):
    arts, cars = {"arts": Prompt("arts", "Why art?")}, {"cars": Prompt("cars", "Why cars?")}
    call(intake.submit, DEFAULT, "a", numbered(Essay("1", "Text.", "arts")), Terms(prompts=arts))
    call(
        intake.submit,
        DEFAULT,
        "a",
        numbered(Essay("2", "Text.", "cars")),
        Terms(prompts=arts | cars),
    )
    assert call(runs.load_prompts, call.run("a").pins.prompts) == arts | cars
    assert not call(intake.submit, DEFAULT, "a", [], Terms(prompts={"\0": Prompt("\0")})).rejected
    with pytest.raises(ConflictError, match="'arts'"):
        call(intake.submit, DEFAULT, "a", [], Terms(prompts={"arts": Prompt("arts", "Why not?")}))


def test_a_file_of_nothing_but_bad_rows_is_refused_whole(call, monkeypatch):
    monkeypatch.setattr(intake, "MAX_REJECTED_ROWS", 2)
    with pytest.raises(InputError, match="first is row 2"):
        call(
            intake.submit, DEFAULT, "a", numbered(*(Essay("1", str(n)) for n in range(4))), Terms()
        )
